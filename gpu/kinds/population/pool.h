/* The mutations that segregate now, in the memory of the device that runs the job. */
#pragma once

#include "gpu/kinds/population/backend.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/population/spec.h"

enum {
    MUTATIONS_PER_CHUNK = 1 << 23 /* between checks for a cancel: under a second on one core */
};

typedef struct {
    const population_backend *backend;
    mutation_list list;
    mutation_list spare; /* where a span or a sort puts its result */
    int64_t count;
    int64_t generation; /* negative during the burn-in */
    int64_t burn_in;    /* its length. Spans and births count their time from its start */
    bool is_trial;      /* of the burn-in, with the plan's `trial_scale` times the mutations */
    normal_piece *normals;
    dfe_bin *effects;         /* NULL without a DFE */
    double *dominance_starts; /* these two are NULL unless dominance is a formula in s */
    dominance_line *dominance_lines;
} gene_pool;

/* An empty pool. Call pool_destroy afterwards, whether or not it succeeds. */
bool pool_create(gene_pool *pool, job_run *run);
void pool_destroy(gene_pool *pool, job_run *run);

dominance_lookup pool_dominance(const gene_pool *pool, const population_spec *spec,
                                const living_demes *living);

static inline deme_forces forces_of(const deme_conditions *deme)
{
    return (deme_forces){deme->selection, deme->selection_slope, deme->dominance, deme->inbreeding};
}

/* Makes the spare list, which now has so many mutations, the pool's. */
void pool_swap_lists(gene_pool *pool, int64_t count);

/* Sorts into the spare list and swaps the two. After a failure the mutations are lost. */
bool pool_sort_by_birth(gene_pool *pool, job_run *run);

/* Saves or restores the generation and its mutations, whatever the list's capacity. */
bool pool_transfer(gene_pool *pool, job_run *run, checkpoint *saved);

/* Gives a list room for at least so many mutations. If it must grow, it is emptied and zeroed. */
bool list_reserve(mutation_list *list, job_run *run, double mutations);
void list_release(mutation_list *list, job_run *run);
