/* The output files of `tree`. Those that grow with the replicas pass through buffers of a fixed size. */
#pragma once

#include "gpu/kinds/tree/output/newick.h"

typedef struct {
    tree_newick trees;
    void *on_host; /* distances */
    void *on_device;
} tree_files;

/* Writes those that need no replica, and the start of the others. Call tree_files_close afterwards, either
 * way. */
bool tree_files_open(tree_files *files, tree_forest *forest, job_run *run);
void tree_files_close(tree_files *files, job_run *run);

/* Adds the replicas that were finished last to the files that show each one. */
bool tree_files_add(tree_files *files, const tree_forest *forest, job_run *run, const tree_batch *batch);

/* Writes those that sum up all the replicas. */
bool tree_files_finish(tree_files *files, const tree_forest *forest, job_run *run);
