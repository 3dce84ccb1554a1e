#pragma once

#include "gpu/kinds/life/world.h"

/* Which generations are counted on the way: the multiples of `every`, into zeroed memory on the device. */
typedef struct {
    uint64_t every;
    uint64_t *populations;
} life_counting;

/*
 * Queues at least one generation, and at most this many. It stops early only on the plane, where the box must
 * be measured again or has just stopped being sparse. `counting` may be NULL.
 */
bool life_world_advance(life_world *world, job_run *run, uint64_t generations, const life_counting *counting);

/* A number near `generations` over which the world's stepper is at its quickest. */
uint64_t life_world_round(const life_world *world, uint64_t generations);

static inline uint64_t fewer(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}
