/* A copy of the pool on the host, in order of birth. */
#pragma once

#include "gpu/kinds/population/pool.h"

typedef struct {
    int64_t count;
    living_demes living;
    uint64_t *ids;
    int32_t *copies;    /* [slot * count + rank] */
    double *selections; /* NULL without a DFE */
} host_pool;

/* Sorts the pool too. Call host_pool_free afterwards, whether or not it succeeds. */
bool host_pool_fetch(host_pool *self, gene_pool *pool, job_run *run);
void host_pool_free(host_pool *self, job_run *run);

/* Saves or restores a copy that was fetched in this generation, without its selections. */
bool host_pool_transfer(host_pool *self, int64_t generation, job_run *run, checkpoint *saved);

static inline int32_t host_pool_copies(const host_pool *self, int64_t rank, int slot)
{
    return self->copies[slot * self->count + rank];
}
