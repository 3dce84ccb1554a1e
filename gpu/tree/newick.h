/* Writes replicas as Newick trees. */
#pragma once

#include "gpu/tree/forest.h"

typedef struct tree_writer tree_writer;

/* NULL if the run has failed. */
tree_writer *tree_writer_create(const tree_forest *forest, job_run *run);
void tree_writer_destroy(tree_writer *writer);

/* `grafts` are those of one replica, on the host. */
void tree_writer_write(tree_writer *writer, const tree_graft *grafts, FILE *file);
