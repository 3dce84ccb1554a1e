#include "protocol/kinds/fit/resolve.h"

#include "protocol/kinds/fit/bootstraps.h"

static const char KEY[] = "parameters";

/* A batch of spectra has no more than these, unless one search needs more. */
static const double BATCH_SPECTRA = 4096;
static const double BATCH_BYTES = 0x1p28;
static const double BATCH_SECONDS = 2; /* on a GPU; a job can be saved only between two iterations */

/* Of a range's ends, below which its finite differences would be rounding error. */
static const double MIN_RELATIVE_WIDTH = 1e-9;
static const double MIN_MAGNITUDE = 1e-100;

static parameter_range range_of(const range_spec *given)
{
    if (given->pair.origin != ABSENT) {
        const real_field *const ends = given->pair.items;
        return (parameter_range){ends[0].value, ends[1].value, NAN};
    }
    const range_object *const object = &given->object;
    return (parameter_range){object->min.value, object->max.value,
                             object->start.origin != ABSENT ? object->start.value : NAN};
}

static bool check_range(const char *name, const parameter_range *range, failure *why)
{
    if (range->min > range->max) {
        return fail(why, FAIL_INVALID, KEY, "parameters: the min of %s, %.15g, is above its max, %.15g", name,
                    range->min, range->max);
    }
    if (range->max - range->min <= fmax(MIN_RELATIVE_WIDTH * fabs(range->max), MIN_MAGNITUDE)) {
        return fail(
            why, FAIL_INVALID, KEY,
            "parameters: %s has no room between its min and max; to hold it at %.15g, put it in constants",
            name, range->min);
    }
    if (range->min > 0 && range->min < MIN_MAGNITUDE) {
        return fail(why, FAIL_INVALID, KEY, "parameters: the min of %s must be 0 or at least %g, not %g",
                    name, MIN_MAGNITUDE, range->min);
    }
    if (range->start < range->min || range->start > range->max) {
        return fail(why, FAIL_INVALID, KEY, "parameters: the start of %s, %.15g, is outside %.15g to %.15g",
                    name, range->start, range->min, range->max);
    }
    return true;
}

bool fit_check(job_spec *job, failure *why)
{
    fit_spec *const spec = job->own;
    if (spec->expectation.data.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "data", "fit needs data: an observed spectrum in dadi's .fs format");
    }
    const range_spec *const given = spec->parameters.items;
    spec->parameter_count = (int)spec->parameters.count;
    for (int i = 0; i < spec->parameter_count; i++) {
        spec->ranges[i] = range_of(&given[i]);
        if (!check_range(spec->parameters.names[i], &spec->ranges[i], why)) {
            return false;
        }
    }
    return true;
}

static bool check_all_are_used(const fit_spec *spec, failure *why)
{
    for (int i = 0; i < spec->parameter_count; i++) {
        if ((spec->expectation.model.used >> i & 1) == 0) {
            return fail(why, FAIL_INVALID, KEY, "parameters: no formula of the model uses %s",
                        spec->parameters.names[i]);
        }
    }
    return true;
}

static void measure_spectrum(fit_spec *spec)
{
    double values[MAX_PARAMETERS];
    for (int i = 0; i < spec->parameter_count; i++) {
        values[i] = range_value(&spec->ranges[i], range_first_place(&spec->ranges[i]));
    }
    failure only_a_bad_point;
    if (!expectation_measure(&spec->expectation, values, FIRST_LEVEL, &spec->size, &only_a_bad_point)) {
        spec->size = expectation_guess(&spec->expectation);
    }
}

static void plan_batches(fit_spec *spec)
{
    const double bytes_each = sizeof(double) * (double)spec->expectation.model.sample.cells;
    const job_cost full_batch =
        expectation_cost(&spec->expectation, &spec->size, BATCH_SPECTRA, BATCH_SPECTRA);
    const double seconds_each = full_batch.seconds[BACKEND_CUDA] / BATCH_SPECTRA;
    const double spectra = fmin(BATCH_SPECTRA, fmin(BATCH_BYTES / bytes_each, BATCH_SECONDS / seconds_each));
    const int per_search = fit_spectra_per_search(spec);
    spec->searches_at_once = (int)fmax(1, fmin(spectra / per_search, (double)spec->starts.value));

    /* Standard errors need a spectrum on each side of the estimates along each axis. */
    spec->spectra_at_once = (int)fmax(spec->searches_at_once * per_search, 1 + 2 * spec->parameter_count);
}

bool fit_resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    fit_spec *const spec = job->own;
    if (!expectation_resolve(&spec->expectation, job, inputs, why) || !check_all_are_used(spec, why) ||
        (spec->bootstraps.origin != ABSENT && !bootstraps_resolve(spec, inputs, why))) {
        return false;
    }
    measure_spectrum(spec);
    plan_batches(spec);
    param_draw_seed(&spec->seed);
    return true;
}

bool fit_check_files(const job_spec *job, const job_inputs *inputs, failure *why)
{
    const fit_spec *const spec = job->own;
    return spec->replicates > 0 ? bootstraps_check(spec, inputs, why)
                                : expectation_check_files(&spec->expectation, inputs, why);
}

void fit_release(void *spec)
{
    expectation_release(&((fit_spec *)spec)->expectation);
}
