/* The output files of `tree`. Those that grow with the replicas pass through buffers of a fixed size. */
#pragma once

#include "gpu/kinds/tree/newick.h"

typedef struct {
    real_text *lengths; /* for trees.nwk */
    int64_t buffer_bytes;
    void *on_host;
    void *on_device;
} tree_files;

/* Writes tips.txt, and the start of the others. Call tree_files_close afterwards, either way. */
bool tree_files_open(tree_files *files, tree_forest *forest, job_run *run);
void tree_files_close(tree_files *files, job_run *run);

/* Adds these replicas to the files that show each one. */
bool tree_files_add(tree_files *files, const tree_forest *forest, job_run *run, const tree_batch *batch);

bool tree_files_write_means(tree_files *files, const tree_forest *forest, job_run *run);
