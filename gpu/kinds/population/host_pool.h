/* A copy of the pool on the host, for the outputs that list mutations one by one. */
#pragma once

#include "gpu/kinds/population/pool.h"

typedef struct {
    int64_t count;
    living_demes living;
    uint64_t *ids;      /* these are in the pool's order */
    int32_t *copies;    /* [slot * count + place] */
    double *selections; /* NULL without a DFE */
    uint32_t *order;    /* the index in the pool of each rank; at first the identity */
} host_pool;

/* Call host_pool_free afterwards, whether or not it succeeds. */
bool host_pool_fetch(host_pool *self, const gene_pool *pool, job_run *run);
void host_pool_free(host_pool *self, job_run *run);

/* Saves or restores a copy that was fetched in this generation, without its selections. */
bool host_pool_transfer(host_pool *self, int64_t generation, job_run *run, checkpoint *saved);

/* Sorts `order`, and `ids` to match it. */
bool host_pool_sort_by_birth(host_pool *self, job_run *run);

static inline int32_t host_pool_copies(const host_pool *self, int64_t rank, int slot)
{
    return self->copies[slot * self->count + self->order[rank]];
}
