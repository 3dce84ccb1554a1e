/* Writes replicas as Newick trees. */
#pragma once

#include "gpu/kinds/tree/forest.h"
#include "protocol/base/number.h"

/* The texts of the original branches' lengths, most of which every replica repeats; or NULL. */
real_text *tree_write_lengths(job_run *run);

/* `grafts` are those of `count` replicas, on the host. The text of several is held in memory. */
bool tree_write_replicas(job_run *run, const tree_forest *forest, const real_text *lengths,
                         const tree_graft *grafts, int64_t count);
