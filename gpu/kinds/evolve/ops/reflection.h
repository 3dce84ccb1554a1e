/* The ghosts of a wall with one g all over it, in a form that the host can work out beforehand. */
#pragma once

#include "gpu/kinds/evolve/ops/ghosts.h"

/* Along one axis, the value at an index is sign * (the value at `image`) + shift, in every bit. */
typedef struct {
    bool is_known; /* else value_or_ghost has to find it */
    bool changes_value;
    int image;
    real sign;
    real shift;
} reflection;

/* `wall` is the one that is nearer to `at`, on an axis of so many cells. */
static inline reflection reflection_of(const evolve_wall *wall, int cells, int at)
{
    reflection found = {true, false, at, 1, (real)-0.0};
    if (at >= 0 && at < cells) {
        return found;
    }
    if (wall->type == WALL_PERIODIC) {
        found.image = wrap(at, cells);
        return found;
    }
    found.image = mirrored(at, cells);
    found.is_known = wall->values == NULL && found.image >= 0 && found.image < cells;
    found.changes_value = true;
    found.sign = wall->type == WALL_DIRICHLET ? -1 : 1;
    const real factor =
        wall->type == WALL_DIRICHLET ? 2 : (real)wall->distance[at < 0 ? -1 - at : at - cells];
    found.shift = factor * (real)wall->value;
    return found;
}
