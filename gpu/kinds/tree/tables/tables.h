/* Fills the tables that a job's replicas share, on the host, for the trees that a replica starts from. */
#pragma once

#include "gpu/kinds/tree/forest.h"

/* For graft.h, with the unit and `depths`. The others need it done. */
bool tree_fill_plan(tree_forest *forest, job_run *run);

/* For families.h. */
bool tree_fill_families(tree_forest *forest, job_run *run);

/* For measure.h, tour.h and sites.h. */
bool tree_fill_metric(tree_forest *forest, job_run *run);

/* Once the workspace has its count. It takes no more memory than `even_layers` layers of every site would. */
bool tree_lay_out_sites(tree_forest *forest, job_run *run, int64_t even_layers);
