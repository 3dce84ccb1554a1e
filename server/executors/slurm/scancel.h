/* Cancels the tasks that are no longer wanted, many to a command. Each cluster has its own ids. */
#pragma once

#include "server/executors/slurm/cluster.h"

/* Does nothing until Slurm has said where the task is, or for a second time. */
void scancel_add(cluster *self, task *unwanted);

/* Runs scancel, unless it is running or there is nothing to cancel. */
void scancel_flush(cluster *self);
