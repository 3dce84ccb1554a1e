/*
 * Mutations that a core advances together, one to each element of its vectors. All are in the same
 * generation, so its sizes and forces are scalars, and all begin a new random block at the same time.
 */
#pragma once

#include "gpu/kinds/population/cpu/draws.h"
#include "gpu/kinds/population/ops/step.h"

enum {
    MAX_LANES = 2048 + 3 * VECTOR_LANES /* not a power of two, which would put the columns in one cache set */
};

typedef struct {
    int count;
    uint32_t index[MAX_LANES];
    uint32_t birth[MAX_LANES];
    double selection[MAX_LANES];
    int dominance_piece[MAX_LANES];
    int32_t copies[MAX_LIVING][MAX_LANES];
    int32_t fates[MAX_LANES];
} lane_set;

/*
 * Advances the lanes through as much of a random block as lies within the span. The block begins at
 * `first_time`. Returns the generations that they have segregated for.
 */
uint64_t lanes_advance(lane_set *lanes, const span *plan, int64_t first_time);

/*
 * Sets `fates`, for lanes that have reached this time. Lists those that are lost or fixed in `ended`, which
 * has room for MAX_LANES, and returns their number.
 */
int lanes_list_ended(lane_set *lanes, const span *plan, uint32_t time, uint16_t *ended);
