/* The two tables that `tree` writes, and what the result and the warnings say of their rows. */
#pragma once

#include "gpu/kinds/tree/forest.h"

/* Of species that are unplaced, or at a site but unknown. */
void tree_warn_of_names(const phylogeny *tree, job_run *run);

/* The result's `statuses`. */
json_t *tree_count_statuses(const phylogeny *tree);

bool tree_write_species(const phylogeny *tree, job_run *run);

/* Once all the replicas are finished. */
bool tree_write_communities(const tree_forest *forest, job_run *run);
