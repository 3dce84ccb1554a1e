/* One level of multigrid, solved on the host as a network, in place of all the coarser ones. */
#pragma once

#include "gpu/kinds/relax/problem.h"

typedef struct host_level host_level;

/* NULL if the job may not have the host's memory for it, and the problem is then unsound. */
host_level *host_level_create(relax_problem *problem, const relax_level *level);

/* L solution = load, roughly; both are on the device. */
void host_level_solve(host_level *self, relax_problem *problem, void *solution, const void *load);

/* Takes NULL too. */
void host_level_free(host_level *self);
