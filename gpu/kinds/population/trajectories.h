/* The counts at each recorded generation, kept on the host until the end, when it is known whose they are. */
#pragma once

#include "gpu/kinds/population/roster.h"

typedef struct {
    int64_t generation;
    roster mutations;
    uint64_t
        *fixed_ids; /* of those at the record before that have fixed since, and perhaps of younger ones */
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

/* Whether a mutation that fixes now may have been in one record, and be asked about in another. */
bool trajectories_follow_fixation(const trajectories *self);

/* `ids` are on the device. */
bool trajectories_note_fixed(trajectories *self, job_run *run, const uint64_t *ids, int64_t count);

/* Takes a snapshot if one is due. */
bool trajectories_record(trajectories *self, const gene_pool *pool, job_run *run);

bool trajectories_transfer(trajectories *self, job_run *run, checkpoint *saved);

bool trajectories_write(const trajectories *self, job_run *run);
