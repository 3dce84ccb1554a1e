/* Each generation in `record` is kept on the host until the end, when all rows of trajectories.npy are known.
 */
#pragma once

#include "gpu/kinds/population/host_pool.h"

typedef struct {
    int64_t generation;
    host_pool mutations;
    int32_t chromosomes[MAX_LIVING]; /* by slot */
    uint64_t *fixed_ids;             /* fixed since the last record; may include younger ones */
    int64_t fixed_count;
} snapshot;

typedef struct {
    snapshot *snapshots; /* one for each generation that is recorded, in order */
    int64_t count;
    int64_t taken;
} trajectories;

/* Call trajectories_free afterwards, whether or not it succeeds. */
bool trajectories_plan(trajectories *self, job_run *run);
void trajectories_free(trajectories *self, job_run *run);

/* INT64_MAX if there is none. */
int64_t trajectories_next_generation(const trajectories *self);

/*
 * Whether fixations must be listed: between two records, they are what tells a fixed mutation from a lost
 * one.
 */
bool trajectories_need_fixations(const trajectories *self);

/* `ids` are on the device. */
bool trajectories_add_fixed(trajectories *self, job_run *run, const uint64_t *ids, int64_t count);

/* Takes a snapshot if one is due. */
bool trajectories_record(trajectories *self, gene_pool *pool, job_run *run);

bool trajectories_transfer(trajectories *self, job_run *run, checkpoint *saved);
