/*
 * Tells whether the population has been periodic for `patience` generations.
 *
 * A period's run is the number of generations, back from the latest, whose population is the same as a period
 * before. The pattern is steady once a run passes `patience`. A run grows by at most one in a generation, so
 * the longest tells how soon that can be. Nothing is checked until then, and no generation is run in vain.
 *
 * By the theorem of Fine and Wilf, the least period whose run is as long as the longest period has the
 * longest run of all. It also gives the least lifespan.
 */
#pragma once

#include "gpu/kinds/life/ops/team.h"

/* The latest populations. That of generation g is at g modulo `length`, which is a power of two. */
typedef struct {
    uint64_t *populations;
    uint32_t length;
} life_history;

PORTABLE uint64_t *life_history_at(life_history history, uint64_t generation)
{
    return &history.populations[(uint32_t)generation & (history.length - 1)];
}

typedef struct {
    uint32_t period; /* 0 if it is not steady yet */
    uint32_t wait;   /* generations before it can be */
} life_steadiness;

PORTABLE bool life_recurs(life_history history, uint64_t generation, uint32_t period)
{
    return *life_history_at(history, generation) == *life_history_at(history, generation - period);
}

TEAMWORK uint32_t life_run_of(life_history history, uint64_t generation, uint32_t period, uint32_t max_run)
{
    uint32_t run = 0;
    for (uint32_t found = TEAM_LANES; found == TEAM_LANES; run += found) {
        const uint32_t back = run + (uint32_t)team_rank() % TEAM_LANES;
        found = team_lanes_while(back < max_run && life_recurs(history, generation - back, period));
    }
    return run;
}

/* It must be called again no later than the last call's `wait` says. */
TEAMWORK life_steadiness life_check_steady(life_history history, uint64_t generation, uint32_t patience)
{
    const uint32_t max_period = patience / 4;
    life_steadiness found = {0, patience + 2 - max_period};
    if (generation <= patience) {
        found.wait = patience + 1 - (uint32_t)generation;
        return found;
    }
    uint32_t last_break = 0; /* what ended one run is likely to end the next, so it is tried first */
    for (uint32_t period = 1; period <= max_period; period++) {
        if (!life_recurs(history, generation - last_break, period)) {
            continue;
        }
        const uint32_t max_run = (uint32_t)lesser(patience, (int64_t)(generation - period)) + 1;
        const uint32_t run = life_run_of(history, generation, period, max_run);
        if (run >= max_period) {
            found.period = run > patience ? period : 0;
            found.wait = patience + 1 - run;
            return found;
        }
        last_break = run;
    }
    return found;
}
