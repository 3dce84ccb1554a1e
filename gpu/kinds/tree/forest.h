/* A job's tables and replicas, on whichever device runs it. */
#pragma once

#include "gpu/kinds/tree/backend.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/tree/spec.h"

enum {
    TREE_MAX_ALLOCATIONS = 16
};

typedef struct {
    uint64_t mismatches;
    tree_sum grafted_length;
} tree_totals;

typedef struct {
    const tree_backend *backend;
    tree_plan plan;
    tree_metric metric;   /* only `unit` is set, unless distances are wanted */
    tree_batch workspace; /* for as many replicas as are on the device at once */
    tree_totals *totals;
    uint64_t length;  /* of the original */
    uint64_t *depths; /* on the host: of each node */

    void *allocations[TREE_MAX_ALLOCATIONS];
    int allocation_count;
} tree_forest;

/* Call tree_forest_destroy afterwards, whether or not it succeeds. */
bool tree_forest_create(tree_forest *forest, job_run *run);
void tree_forest_destroy(tree_forest *forest, job_run *run);

/* Device memory that lasts as long as the forest: a copy of `from`, or zeros if that is NULL. */
void *tree_forest_allocate(tree_forest *forest, job_run *run, const void *from, size_t bytes);
