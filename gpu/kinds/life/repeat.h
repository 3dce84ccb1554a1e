/*
 * Finds the least lifespan L, and then the least period p, for which generation L + p is generation L again.
 *
 * Looking at a generation costs far more than making one. So, as in Shanks's baby-step giant-step method,
 * only some sqrt(n) of n generations are hashed, and the steppers run at full speed in between:
 *
 *   sampling    keeps the hashes of generations that are a gap of about sqrt(n) apart. Now and then it hashes
 *               every generation of a gap. If the first of those has occurred before, one of them matches a
 *               sample, which gives a multiple of p.
 *   factoring   goes on by each divisor of that multiple, until the hash comes back. That gives p.
 *   narrowing   runs again, and compares generations that are p apart: first every gap, and then one by one.
 *               That gives L.
 *   confirming  compares generation L + p with a copy of generation L, cell by cell.
 *
 * Hashes that differ are proof, so only a false match can mislead, and the last stage shows it. The search
 * then starts again with another hash function.
 */
#pragma once

#include "gpu/kinds/life/snapshot.h"

typedef struct {
    uint64_t lifespan;
    uint64_t period; /* 0 if it has not settled */
    int64_t dx;      /* in a period, for `repeat` */
    int64_t dy;
} life_fate;

typedef struct {
    uint64_t generation;
    uint64_t hash;
} life_sample;

typedef enum {
    LIFE_NOT_SEARCHING,
    LIFE_SAMPLING,
    LIFE_FACTORING,
    LIFE_NARROWING,
    LIFE_CONFIRMING
} life_search_stage;

typedef struct {
    life_search_stage stage;
    uint64_t limit; /* the most that L + p may be */
    uint64_t salt;
    uint64_t next_look; /* a generation */
    uint64_t samples;
    uint64_t cleared; /* no generation up to this one has occurred before */

    /* Of sampling. */
    uint64_t next_sample;
    uint64_t next_full_gap;
    bool is_in_full_gap;

    /* Of factoring. */
    life_sample anchor;
    uint64_t multiple;

    /* Of narrowing: L is from `low` to `high`. */
    uint64_t period;
    uint64_t low;
    uint64_t high;
    uint64_t stride;
    uint64_t compared; /* of the samples */
} life_search_state;

typedef struct {
    life_search_state state;
    life_sample *samples;
    uint64_t capacity;
    life_snapshot snapshot;
} life_search;

/* For a world at generation 0. */
void life_search_start(life_search *search, uint64_t limit);

/*
 * Goes on, for at most `quota` generations and one look at the grid, and adds what that cost to `spent`. When
 * the search ends, `fate` is set, and the world is at L + p or the limit, or before it.
 */
bool life_search_step(life_search *search, life_world *world, job_run *run, uint64_t quota, uint64_t *spent,
                      life_fate *fate);

bool life_search_transfer(life_search *search, const life_world *world, job_run *run, checkpoint *saved);
void life_search_destroy(life_search *search, job_run *run);

/* Lets a test make false matches: the first hash function keeps only these bits. Set it while no job runs. */
void life_search_weaken_hash(uint64_t kept_bits);
