/* A job's tables and replicas, on whichever device runs it. */
#pragma once

#include "gpu/kinds/tree/backend.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/tree/spec.h"

enum {
    TREE_MAX_ARRAYS = 64
};

typedef struct {
    uint64_t mismatches;
    tree_sum length; /* of the grafts; when pruning, of the pruned trees */
} tree_totals;

/* A table that is being filled on the host. */
typedef struct {
    void *member; /* the address of the pointer to it */
    void *on_host;
    size_t bytes;
} tree_table;

typedef struct {
    const tree_backend *backend;
    const phylogeny *read;
    const tree_size *size;

    /* What the replicas share. A job has only the tables that it needs. */
    tree_plan plan;
    tree_families families;
    tree_metric metric;

    /* For as many replicas as are on the device at once. */
    tree_batch workspace;
    tree_record *copies;
    tree_family_scratch family_scratch;
    tree_tours tours;
    tree_sites sites;
    tree_totals *totals;

    /* On the host. */
    uint64_t *depths;            /* of each node */
    uint64_t *heights;           /* of each tree */
    __uint128_t original_length; /* summed over the replicas */

    tree_table tables[TREE_MAX_ARRAYS];
    int table_count;
    void *allocations[TREE_MAX_ARRAYS];
    int allocation_count;
} tree_forest;

/*
 * Zeroed host memory for a table, or NULL. `member` is the address of the forest's pointer to the table,
 * which leads to this memory until tree_forest_upload, and then to its copy on the device.
 */
void *tree_forest_add_table(tree_forest *forest, job_run *run, void *member, int64_t count, size_t size);
void tree_forest_upload(tree_forest *forest, job_run *run);

/* Zeroed device memory that lasts as long as the forest. A failure is left in the stream. */
void *tree_forest_allocate(tree_forest *forest, job_run *run, int64_t count, size_t size);

void tree_forest_destroy(tree_forest *forest, job_run *run);

/* How many records the copies for the replicas before this one have. */
int64_t tree_records_before(const tree_forest *forest, int64_t replica);
