/* One pattern or soup, from generation 0 until it settles or reaches the job's last generation. */
#pragma once

#include "gpu/kinds/life/repeat.h"

enum {
    LIFE_MAX_RECORDS = 1 << 14 /* counted on the device before the host reads them */
};

/* The populations at the latest multiples of `every`. */
typedef struct {
    uint64_t every;
    uint64_t *populations; /* LIFE_MAX_RECORDS of them */
    uint64_t count;
} life_log;

typedef struct {
    life_world world;
    life_fate fate;
    uint64_t end; /* the generation at which it stops, as far as is known */

    life_search search;   /* for `repeat` */
    life_history history; /* for `steady` */
    uint64_t next_check;  /* of that history; 0 once there is no need */

    uint64_t
        *counted; /* LIFE_MAX_RECORDS on the device, and as many on the host; NULL if nothing is counted */
    uint64_t *fetched;
} life_evolution;

/* Call life_evolution_destroy afterwards, whether or not it succeeds. */
bool life_evolution_create(life_evolution *evolution, job_run *run);
void life_evolution_destroy(life_evolution *evolution, job_run *run);

bool life_evolution_start(life_evolution *evolution, job_run *run, uint64_t seed);

/* While this holds, the world goes back and forth, and nothing can be recorded. */
static inline bool life_evolution_is_searching(const life_evolution *evolution)
{
    return evolution->search.state.stage != LIFE_NOT_SEARCHING;
}

static inline bool life_evolution_has_ended(const life_evolution *evolution)
{
    return !life_evolution_is_searching(evolution) && evolution->world.generation == evolution->end;
}

/*
 * Goes on by at most `quota` generations, and adds what that cost, at least 1, to `spent`. It must not have
 * ended. `log` is NULL, or has room.
 */
bool life_evolution_step(life_evolution *evolution, job_run *run, uint64_t quota, life_log *log,
                         uint64_t *spent);

/* The steps that are left after `done`. Until the end is known, that is as if it never settled. */
uint64_t life_evolution_steps_left(const life_evolution *evolution, const job_run *run, uint64_t done);

bool life_evolution_transfer(life_evolution *evolution, job_run *run, checkpoint *saved);
