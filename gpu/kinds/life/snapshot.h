/* A generation of a world, as a hash or as a copy. On the plane, neither depends on where the pattern lies.
 */
#pragma once

#include "gpu/kinds/life/world.h"

/* Each salt gives another hash function. */
bool life_world_hash(life_world *world, job_run *run, uint64_t salt, uint64_t *hash);

typedef struct {
    uint64_t *words; /* on the device; NULL if nothing is kept */
    life_box extent;
    uint64_t generation;
} life_snapshot;

/* Replaces what it held. */
bool life_snapshot_take(life_snapshot *snapshot, life_world *world, job_run *run);
void life_snapshot_release(life_snapshot *snapshot, job_run *run);

/* Takes the world back to it. */
bool life_snapshot_restore(const life_snapshot *snapshot, life_world *world, job_run *run);

typedef struct {
    bool is_equal; /* cell for cell, once it is moved by dx and dy */
    int64_t dx;
    int64_t dy;
} life_likeness;

bool life_snapshot_compare(const life_snapshot *snapshot, life_world *world, job_run *run,
                           life_likeness *found);

bool life_snapshot_transfer(life_snapshot *snapshot, const life_world *world, job_run *run,
                            checkpoint *saved);
