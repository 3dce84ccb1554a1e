#include "gpu/genetics/diffusion/dominance_jumps.h"

static const double MIN_JUMP = 1e-3;
static const double LEAST_SELECTION = 1e-3; /* in units; h hardly matters below it */
static const double SCAN_RATIO = 1.25;
static const double TOUCHING = 1e-12;

typedef struct {
    const diffusion_model *model;
    const diffusion_instance *instance;
    double sign;
    jump_list *found;
} jump_search;

typedef struct {
    double magnitude;
    double dominance;
} dominance_at;

/* A sum over the demes, weighted so that their jumps do not cancel. NaN where a formula is out of range. */
static dominance_at evaluate(const jump_search *search, double magnitude)
{
    double sum = 0;
    for (int deme = 0; deme < search->instance->graph.deme_count; deme++) {
        double dominance = 0;
        failure ignored;
        if (!diffusion_dominance(search->model, search->instance, deme, search->sign * magnitude, &dominance,
                                 &ignored)) {
            return (dominance_at){magnitude, NAN};
        }
        sum += dominance * sqrt(1 + deme);
    }
    return (dominance_at){magnitude, sum};
}

static double change(dominance_at one, dominance_at other)
{
    return fabs(one.dominance - other.dominance);
}

/* Bisects towards the greater change, which soon vanishes unless it is a jump. */
static bool close_in_on_jump(const jump_search *search, dominance_at *low, dominance_at *high)
{
    while (change(*low, *high) > MIN_JUMP && high->magnitude - low->magnitude > TOUCHING * high->magnitude) {
        const dominance_at middle = evaluate(search, (low->magnitude + high->magnitude) / 2);
        if (change(*low, middle) > change(middle, *high)) {
            *high = middle;
        } else {
            *low = middle;
        }
    }
    return change(*low, *high) > MIN_JUMP;
}

/* Moves `from` past the first jump before `end`, which it lists, or else to `end`. False for too many. */
static bool pass_first_jump(const jump_search *search, dominance_at *from, dominance_at end)
{
    jump_list *const found = search->found;
    dominance_at next = end;
    int seen = 0;
    for (dominance_at low = *from; close_in_on_jump(search, &low, &end); low = *from) {
        if (found->count + seen++ == MAX_DOMINANCE_JUMPS) {
            return false;
        }
        found->jumps[found->count] = (dominance_jump){low.magnitude, end.magnitude};
        next = end;
        end = low;
    }
    found->count += seen > 0;
    *from = next;
    return true;
}

static bool dominance_varies(const diffusion_instance *instance)
{
    for (int deme = 0; deme < instance->graph.deme_count; deme++) {
        if (isnan(instance->demes[deme].dominance)) {
            return true;
        }
    }
    return false;
}

bool find_dominance_jumps(const diffusion_model *model, const diffusion_instance *instance, double unit,
                          double limit, jump_list *found, failure *why)
{
    found->count = 0;
    if (!dominance_varies(instance)) {
        return true;
    }
    const jump_search search = {model, instance, copysign(1, unit), found};
    dominance_at low = evaluate(&search, fabs(unit) * LEAST_SELECTION);
    while (low.magnitude < limit) {
        const dominance_at high = evaluate(&search, fmin(low.magnitude * SCAN_RATIO, limit));
        if (!pass_first_jump(&search, &low, high)) {
            return fail(why, FAIL_TOO_LARGE, "dominance",
                        "dominance may jump at no more than %d values of s of one sign", MAX_DOMINANCE_JUMPS);
        }
    }
    return true;
}
