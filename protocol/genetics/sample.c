#include "protocol/genetics/sample.h"

#include "protocol/genetics/quantity.h"

#include <float.h>

static const char *const ALL[] = {"all", NULL};
static const value_range TIME = {.max = DBL_MAX};

#define CHROMOSOMES .min = 1, .max = MAX_CELLS - 1, .max_is_capacity = true

static const param SIZE_FORMS[] = {
    {PARAM(sample_size, all), .choices = ALL},
    {PARAM(sample_size, chromosomes), CHROMOSOMES},
    {0},
};

static const param DATED_PARAMS[] = {
    {PARAM(dated_sample, n), .one_of = SIZE_FORMS, .expected = "a whole number or \"all\"", .required = true,
     .summary = "the chromosomes to sample"},
    {PARAM(dated_sample, time), .summary = "before the end, in the model's units; else the deme's end"},
    {0},
};

const param SAMPLE_FORMS[] = {
    {PARAM_NAMED("all", sample_spec, size.all), .choices = ALL},
    {PARAM_NAMED("chromosomes", sample_spec, size.chromosomes), CHROMOSOMES},
    {PARAM(sample_spec, dated), .members = DATED_PARAMS},
    {0},
};

bool sample_count_cells(sample_plan *plan, failure *why)
{
    plan->cells = 1;
    for (int axis = 0; axis < plan->axis_count; axis++) {
        plan->cells *= plan->axes[axis].chromosomes + 1;
        if (plan->cells > MAX_CELLS) {
            return fail(why, FAIL_TOO_LARGE, "sample",
                        "the spectrum would have more than 2^24 cells; sample fewer chromosomes or demes");
        }
    }
    return true;
}

bool sample_add_axis(sample_plan *plan, sample_axis axis, failure *why)
{
    if (plan->axis_count == MAX_LIVING) {
        return fail(why, FAIL_TOO_LARGE, "sample", "at most %d demes may be sampled", MAX_LIVING);
    }
    int place = plan->axis_count++;
    for (; place > 0 && plan->axes[place - 1].deme > axis.deme; place--) {
        plan->axes[place] = plan->axes[place - 1];
    }
    plan->axes[place] = axis;
    return sample_count_cells(plan, why);
}

static bool add_given(sample_plan *plan, const demes_template *demes, int deme, const sample_spec *given,
                      failure *why)
{
    const sample_size *const size = given->dated.given.origin != ABSENT ? &given->dated.n : &given->size;
    const sample_axis axis = {
        .deme = deme,
        .name = demes->demes[deme].name,
        .chromosomes = size->chromosomes.value,
        .takes_all = size->all.origin != ABSENT,
        .time = given->dated.time.origin != ABSENT ? &given->dated.time : NULL,
        .listed_as = plan->axis_count,
    };
    return sample_add_axis(plan, axis, why);
}

static bool add_lasting(sample_plan *plan, const sample_spec *given, const demes_template *demes,
                        const bool *lasts, failure *why)
{
    for (int deme = 0; deme < demes->deme_count; deme++) {
        if (lasts[deme] && !add_given(plan, demes, deme, given, why)) {
            return false;
        }
    }
    return plan->axis_count > 0 ||
           fail(why, FAIL_UNSUPPORTED, "demes", "no deme lasts until time 0; name those to sample");
}

static bool refuse_name(const char *name, const demes_template *demes, failure *why)
{
    if (strcmp(name, "n") != 0 && strcmp(name, "time") != 0) {
        return blame_within(why, "sample");
    }
    return fail(why, FAIL_INVALID, "sample",
                "sample: n and time go under a deme's name, as in {\"%.60s\": {\"n\": 2, \"time\": 50}}",
                demes->demes[0].name);
}

bool sample_read(sample_plan *plan, const map_field *sample, const demes_template *demes, const bool *lasts,
                 formula_scope scope, failure *why)
{
    sample_spec *const given = sample->items;
    if (sample->is_single) {
        return add_lasting(plan, given, demes, lasts, why);
    }
    for (size_t i = 0; i < sample->count; i++) {
        const int deme = demes_template_find(demes, sample->names[i], why);
        if (deme < 0) {
            return refuse_name(sample->names[i], demes, why);
        }
        if (!quantity_parse(&given[i].dated.time, scope, TIME, why) ||
            !add_given(plan, demes, deme, &given[i], why)) {
            return false;
        }
    }
    return plan->axis_count > 0 || fail(why, FAIL_INVALID, "sample", "sample names no deme");
}

bool sample_times(const sample_plan *plan, const demes_model *graph, const double *point,
                  double times[MAX_LIVING], failure *why)
{
    for (int i = 0; i < plan->axis_count; i++) {
        const sample_axis *const axis = &plan->axes[i];
        const demes_deme *const deme = &graph->demes[axis->deme];
        times[i] = deme->end_time;
        if (axis->time != NULL && !quantity_evaluate(axis->time, point, TIME, &times[i], why)) {
            return false;
        }
        if (times[i] >= deme->start_time || times[i] < deme->end_time) {
            return fail(
                why, FAIL_INVALID, "sample",
                "deme %.60s lives from %.15g to %.15g, so it cannot be sampled at time %.15g; that must "
                "be below its start and no less than its end",
                deme->name, deme->start_time, deme->end_time, times[i]);
        }
    }
    return true;
}
