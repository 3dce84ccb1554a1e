/* Asks Slurm about all tasks in one query, and records each task's state there. */
#pragma once

#include "server/executors/slurm/cluster.h"

void squeue_poll_if_due(cluster *self);
