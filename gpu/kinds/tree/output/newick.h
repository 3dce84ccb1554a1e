/* Writes replicas as Newick trees. */
#pragma once

#include "gpu/kinds/tree/forest.h"
#include "protocol/base/number.h"

typedef struct {
    real_text *lengths; /* of the original branches, if every replica repeats most of them; else NULL */
    int64_t at_a_time;  /* replicas, whose text is held in memory */

    /* For those replicas, from the device: their grafts, or when pruning their tours. */
    tree_graft *grafts;
    uint32_t *tip_at;
    tree_point *meetings;
} tree_newick;

/* Call tree_newick_close afterwards, either way. */
bool tree_newick_open(tree_newick *writer, const tree_forest *forest, job_run *run);
void tree_newick_close(tree_newick *writer, job_run *run);

/* Adds the replicas that were finished last to trees.nwk. */
bool tree_newick_add(const tree_newick *writer, const tree_forest *forest, job_run *run,
                     const tree_batch *batch);
