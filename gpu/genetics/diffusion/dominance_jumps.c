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

/* Bisects towards the greater change, which soon vanishes unless it is a jump. False for too many. */
static bool search_between(const jump_search *search, dominance_at first, dominance_at last, int depth)
{
    dominance_at low = first;
    dominance_at high = last;
    while (change(low, high) > MIN_JUMP && high.magnitude - low.magnitude > TOUCHING * high.magnitude) {
        const dominance_at middle = evaluate(search, (low.magnitude + high.magnitude) / 2);
        if (change(low, middle) > change(middle, high)) {
            high = middle;
        } else {
            low = middle;
        }
    }
    const bool is_jump = change(low, high) > MIN_JUMP;
    if (!is_jump) {
        return true;
    }
    jump_list *const found = search->found;
    if (depth == MAX_DOMINANCE_JUMPS || !search_between(search, first, low, depth + 1) ||
        found->count == MAX_DOMINANCE_JUMPS) {
        return false;
    }
    found->jumps[found->count++] = (dominance_jump){low.magnitude, high.magnitude};
    return search_between(search, high, last, depth + 1);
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
        if (!search_between(&search, low, high, 0)) {
            return fail(why, FAIL_TOO_LARGE, "dominance",
                        "dominance may jump at no more than %d values of s of one sign", MAX_DOMINANCE_JUMPS);
        }
        low = high;
    }
    return true;
}
