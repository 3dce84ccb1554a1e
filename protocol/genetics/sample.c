#include "protocol/genetics/sample.h"

#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"

static const char *const ALL[] = {"all", NULL};

const param SAMPLE_SIZE_FORMS[] = {
    {PARAM(sample_size, all), .choices = ALL},
    {PARAM(sample_size, chromosomes), .min = 1, .max = MAX_CELLS - 1, .max_is_capacity = true},
    {0},
};

static bool add_axis(const population_model *model, sample_plan *plan, int slot, int deme,
                     const sample_size *size, failure *why)
{
    sample_axis *const axis = &plan->axes[plan->axis_count++];
    *axis = (sample_axis){slot, 1, size->all.origin != ABSENT};
    deme_conditions last;
    failure later; /* a formula's value there is for the run to refuse */
    if (!axis->takes_all) {
        axis->chromosomes = size->chromosomes.value;
    } else if (conditions_at(model, deme, model->generations, &last, &later)) {
        axis->chromosomes = (int64_t)last.chromosomes;
    }
    plan->cells *= axis->chromosomes + 1;
    return plan->cells <= MAX_CELLS ||
           fail(why, FAIL_TOO_LARGE, "sample",
                "the spectrum would have more than 2^24 cells; sample fewer chromosomes or demes");
}

bool sample_resolve(const population_model *model, const map_field *sample, sample_plan *plan, failure *why)
{
    const living_demes living = history_living(model, model->generations);
    const sample_size *const sizes = sample->items;
    const sample_size *by_slot[MAX_LIVING] = {0};
    for (size_t i = 0; i < sample->count && !sample->is_single; i++) {
        const int deme = history_deme_named(model, sample->names[i], "sample", why);
        if (deme < 0) {
            return false;
        }
        const int slot = history_slot(&living, deme);
        if (slot < 0) {
            return fail(why, FAIL_INVALID, "sample",
                        "deme %.60s is not alive at the end, so it cannot be sampled",
                        model->graph.demes[deme].name);
        }
        by_slot[slot] = &sizes[i];
    }
    plan->cells = 1;
    for (int slot = 0; slot < living.count; slot++) {
        const sample_size *const size = sample->is_single ? sizes : by_slot[slot];
        if (size != NULL && !add_axis(model, plan, slot, living.demes[slot], size, why)) {
            return false;
        }
    }
    return plan->axis_count > 0 || fail(why, FAIL_INVALID, "sample", "sample names no deme");
}
