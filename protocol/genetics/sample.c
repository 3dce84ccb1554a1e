#include "protocol/genetics/sample.h"

#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"
#include "protocol/job/param.h"

#include <strings.h>

static bool read_axis(const population_model *model, sample_plan *plan, int slot, int deme,
                      const json_t *given, failure *why)
{
    static const param COUNT = {"sample", .least = 1, .most = MAX_CELLS - 1, .most_is_capacity = true};
    sample_axis *const axis = &plan->axes[plan->axis_count++];
    *axis = (sample_axis){slot, 1, json_is_string(given) && strcasecmp(json_string_value(given), "all") == 0};
    deme_conditions last;
    failure later; /* a formula's value there is for the run to refuse */
    if (!axis->takes_all) {
        if (!param_read_integer(&COUNT, given, &axis->chromosomes, why)) {
            return fail(why, why->code, "sample", "%s; or \"all\", or an object of those by deme",
                        why->detail);
        }
    } else if (conditions_at(model, deme, model->generations, &last, &later)) {
        axis->chromosomes = (int64_t)last.chromosomes;
    }
    plan->cells *= axis->chromosomes + 1;
    return plan->cells <= MAX_CELLS ||
           fail(why, FAIL_TOO_LARGE, "sample",
                "the spectrum would have more than 2^24 cells; sample fewer chromosomes or demes");
}

bool sample_read(const population_model *model, json_t *sample, sample_plan *plan, failure *why)
{
    const living_demes living = history_living(model, model->generations);
    for (void *entry = json_object_iter(sample); entry != NULL;
         entry = json_object_iter_next(sample, entry)) {
        const int deme = history_deme_named(model, json_object_iter_key(entry), "sample", why);
        if (deme < 0) {
            return false;
        }
        if (history_slot(&living, deme) < 0) {
            return fail(why, FAIL_INVALID, "sample",
                        "deme %.60s is not alive at the end, so it cannot be sampled",
                        model->graph.demes[deme].name);
        }
    }
    plan->cells = 1;
    for (int slot = 0; slot < living.count; slot++) {
        const int deme = living.demes[slot];
        const json_t *const given =
            json_is_object(sample) ? json_object_get(sample, model->graph.demes[deme].name) : sample;
        if (given != NULL && !json_is_null(given) && !read_axis(model, plan, slot, deme, given, why)) {
            return false;
        }
    }
    return plan->axis_count > 0 || fail(why, FAIL_INVALID, "sample", "sample names no deme");
}
