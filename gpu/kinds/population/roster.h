/* A copy of the pool on the host, for the outputs that list or combine mutations one by one. */
#pragma once

#include "gpu/kinds/population/pool.h"

typedef struct {
    int64_t count;
    living_demes living;
    uint64_t *ids;      /* these are in the pool's order */
    int32_t *copies;    /* [slot * count + place] */
    double *selections; /* NULL without a DFE */
    uint32_t *order;    /* places, at first in that same order */
} roster;

/* Call roster_free afterwards, whether or not it succeeds. */
bool roster_fetch(roster *self, const gene_pool *pool, job_run *run);
void roster_free(roster *self, job_run *run);

/* Saves or restores a roster that was fetched in this generation, less its selections. */
bool roster_transfer(roster *self, int64_t generation, job_run *run, checkpoint *saved);

/* Each rearranges `order`, keeping equals as they were. The first also sorts `ids`, to match `order`. */
bool roster_sort_by_birth(roster *self, job_run *run);
bool roster_sort_by_copies(roster *self, job_run *run, int slot);

static inline int32_t roster_copies(const roster *self, int64_t rank, int slot)
{
    return self->copies[slot * self->count + self->order[rank]];
}

/* Sorts `keys`, and moves `values` with them unless it is NULL. */
bool sort_keys(job_run *run, uint64_t *keys, uint32_t *values, int64_t count);
