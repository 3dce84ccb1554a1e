/* Makes a job's forest: its tables on the host, and then all that the device holds. */
#pragma once

#include "gpu/kinds/tree/forest.h"

/* Call tree_forest_destroy afterwards, whether or not it succeeds. */
bool tree_forest_create(tree_forest *forest, job_run *run);
