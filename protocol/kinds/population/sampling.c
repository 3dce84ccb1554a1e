#include "protocol/kinds/population/sampling.h"

#include <inttypes.h>

bool sampling_read(population_spec *spec, formula_scope scope, double times[MAX_LIVING], failure *why)
{
    const demes_model *const graph = &spec->model.graph;
    bool lasts[DEMES_MAX_DEMES];
    bool any_lasts = false;
    for (int deme = 0; deme < graph->deme_count; deme++) {
        lasts[deme] = round(graph->demes[deme].end_time / graph->generation_time) == 0;
        any_lasts |= lasts[deme];
    }
    if (spec->sample.origin == ABSENT) {
        return param_drop(&spec->expected.origin, "expected", "without a sample", why) &&
               param_drop(&spec->folded.origin, "folded", "without a sample", why) &&
               param_drop(&spec->replacement.origin, "replacement", "without a sample", why) &&
               (any_lasts || fail(why, FAIL_UNSUPPORTED, "demes",
                                  "no deme lasts until time 0, and none is sampled before that"));
    }
    if (!sample_read(&spec->sampling, &spec->sample, &spec->model.demography, lasts, scope, why) ||
        !sample_times(&spec->sampling, graph, NULL, times, why)) {
        return false;
    }
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        times[axis] = round(times[axis] / graph->generation_time);
    }
    return true;
}

static bool check_time(const population_spec *spec, const sample_axis *axis, double time, failure *why)
{
    if (time >= spec->model.graph.demes[axis->deme].start_time) {
        return fail(why, FAIL_UNSUPPORTED, "sample",
                    "the sample of deme %.60s falls at its start once times are rounded to whole generations",
                    axis->name);
    }
    return time <= (double)spec->model.generations ||
           fail(why, FAIL_INVALID, "sample",
                "the sample of deme %.60s is %.15g generations before the end, but the run has only %" PRId64
                "; give more generations",
                axis->name, time, spec->model.generations);
}

static bool resolve_size(population_spec *spec, int index, failure *why)
{
    sample_axis *const axis = &spec->sampling.axes[index];
    sampled_generation *const from = &spec->sampled[index];
    deme_conditions deme;
    failure later; /* a formula's value there is for the run to refuse */
    if (!conditions_at(&spec->model, axis->deme, from->generation, &deme, &later)) {
        axis->chromosomes = greater(axis->chromosomes, 1);
        from->chromosomes = axis->chromosomes;
        return true;
    }
    from->chromosomes = (int64_t)deme.chromosomes;
    axis->chromosomes = axis->takes_all ? from->chromosomes : axis->chromosomes;
    return samples_with_replacement(spec) || axis->chromosomes <= from->chromosomes ||
           fail(why, FAIL_INVALID, "sample",
                "deme %.60s has %" PRId64 " chromosomes when it is sampled, so %" PRId64
                " cannot be taken without replacement",
                axis->name, from->chromosomes, axis->chromosomes);
}

bool sampling_resolve(population_spec *spec, const double times[MAX_LIVING], failure *why)
{
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        if (!check_time(spec, &spec->sampling.axes[axis], times[axis], why)) {
            return false;
        }
        spec->sampled[axis].generation = spec->model.generations - (int64_t)times[axis];
        spec->has_earlier_samples |= times[axis] > 0;
        if (!resolve_size(spec, axis, why)) {
            return false;
        }
    }
    return spec->sampling.axis_count == 0 || sample_count_cells(&spec->sampling, why);
}

static int count_sampled_generations(const population_spec *spec)
{
    int count = 0;
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        int first = 0;
        while (spec->sampled[first].generation != spec->sampled[axis].generation) {
            first++;
        }
        count += first == axis;
    }
    return count;
}

double sampling_bytes(const population_spec *spec)
{
    const sample_plan *const plan = &spec->sampling;
    double bytes = 8 * (double)plan->cells;
    double rows = spec->peak_mutations;
    if (spec->has_earlier_samples) {
        /* A table with room to spare, the one that it replaces, and the ids of those that fix in a span. */
        rows *= 1.5 * count_sampled_generations(spec);
        bytes += 2 * rows * (8 + 4 * plan->axis_count) + 8 * spec->peak_mutations;
    }
    if (plan->axis_count > 0 && spec->expected.value) {
        const int lead = largest_sample(spec);
        const double classes = fmin((double)spec->sampled[lead].chromosomes + 1, CLASSES_PER_MUTATION * rows);
        const double other_cells = (double)plan->cells / (double)(plan->axes[lead].chromosomes + 1);
        bytes += 8 * fmin(classes * other_cells, MAX_CELLS);
    }
    return bytes;
}
