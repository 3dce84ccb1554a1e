/* Which waiting jobs go to Slurm next, and how they are shared among an array's tasks. */
#pragma once

#include "server/executors/slurm/cluster.h"

/* Whether its user may have more tasks in Slurm. */
bool packing_has_room(const cluster *self, const job *first);

/* The job that should be sent next, or NULL. */
job *packing_choose(const cluster *self);

/* Makes a submission of it, and of as many of the same sweep as can share an array with it. */
slurm_submission *packing_gather(cluster *self, job *first);

/* Has later submissions ask for less time than this one did. False if there is no less to ask for. */
bool packing_lower_time_limit(cluster *self, const slurm_submission *refused);
