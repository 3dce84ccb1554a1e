#include "gpu/kinds/fit/trust_region.h"

enum {
    MAX_BISECTIONS = 16
};

/*
 * Less curvature than this means a standard error beyond the whole cube. Without that much damping, the small
 * errors of the gradient would carry a search along such a flat direction to a bound.
 */
static const double MIN_DAMPING = 0.5;

static const double ROUNDING = 1e-14;   /* of the largest curvature */
static const double LONG_ENOUGH = 0.85; /* of the radius */

/* The coordinates that are not held at a bound. */
typedef struct {
    int axes[MAX_PARAMETERS];
    int count;
} free_set;

/* The way from `move` to the damped maximum over the free coordinates. */
static bool find_direction(const quadratic *model, double damping, const free_set *moving, const double *move,
                           double *direction)
{
    const matrix *const information = model->information;
    matrix reduced;
    reduced.size = moving->count;
    for (int i = 0; i < moving->count; i++) {
        const int axis = moving->axes[i];
        for (int j = 0; j <= i; j++) {
            reduced.at[i][j] = information->at[axis][moving->axes[j]] + (i == j ? damping : 0);
        }
        direction[i] = model->gradient[axis] - dot_product(information->at[axis], move, information->size) -
                       damping * move[axis];
    }
    if (matrix_factor(&reduced, 0) < moving->count) {
        return false;
    }
    matrix_solve(&reduced, direction);
    return true;
}

/* Goes in a direction as far as the first bound, and holds that coordinate. Returns whether it met one. */
static bool advance(const double *place, free_set *moving, const double *direction, double *move)
{
    double share = 1;
    int blocked = -1;
    for (int i = 0; i < moving->count; i++) {
        const int axis = moving->axes[i];
        const double room = (direction[i] > 0) - place[axis] - move[axis];
        if (direction[i] != 0 && room / direction[i] < share) {
            share = fmax(room / direction[i], 0);
            blocked = i;
        }
    }
    for (int i = 0; i < moving->count; i++) {
        move[moving->axes[i]] += share * direction[i];
    }
    if (blocked >= 0) {
        const int axis = moving->axes[blocked];
        move[axis] = (direction[blocked] > 0) - place[axis];
        moving->axes[blocked] = moving->axes[--moving->count];
    }
    return blocked >= 0;
}

trial_step step_with_damping(const quadratic *model, double damping)
{
    const int size = model->information->size;
    free_set moving = {0};
    for (int axis = 0; axis < size; axis++) {
        const bool is_held = model->gradient[axis] > 0 ? model->place[axis] >= 1 : model->place[axis] <= 0;
        if (!is_held) {
            moving.axes[moving.count++] = axis;
        }
    }
    trial_step step = {.damping = damping};
    double direction[MAX_PARAMETERS] = {0};
    do {
        if (!find_direction(model, damping, &moving, step.move, direction)) {
            return (trial_step){.length = INFINITY};
        }
    } while (advance(model->place, &moving, direction, step.move));

    step.length = sqrt(dot_product(step.move, step.move, size));
    for (int axis = 0; axis < size; axis++) {
        const double bend = dot_product(model->information->at[axis], step.move, size);
        step.gain += step.move[axis] * (model->gradient[axis] - bend / 2);
    }
    return step;
}

trial_step step_within(const quadratic *model, double radius)
{
    const int size = model->information->size;
    double too_little = MIN_DAMPING;
    for (int axis = 0; axis < size; axis++) {
        too_little = fmax(too_little, ROUNDING * model->information->at[axis][axis]);
    }
    trial_step best = step_with_damping(model, too_little);
    if (best.length <= radius) {
        return best;
    }
    /* With this much, a step stays within the radius even where the quadratic is flat. */
    double enough = fmax(sqrt(dot_product(model->gradient, model->gradient, size)) / radius, 2 * too_little);
    best = step_with_damping(model, enough);
    for (int i = 0; i < MAX_BISECTIONS && best.length < LONG_ENOUGH * radius; i++) {
        const trial_step middle = step_with_damping(model, sqrt(too_little) * sqrt(enough));
        if (middle.length <= radius) {
            best = middle;
            enough = middle.damping;
        } else {
            too_little = sqrt(too_little) * sqrt(enough);
        }
    }
    best.is_restricted = true;
    return best;
}
