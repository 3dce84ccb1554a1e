/*
 * Runs jobs on a Slurm cluster. Slurm schedules them, and files on shared storage carry their orders and
 * reports.
 *
 * A submission's name is committed with its jobs before sbatch is run, so whatever becomes of that command or
 * of the daemon, squeue can be searched for it. It is never sent twice. A task that squeue does not list, or
 * lists as pending under a limit that it cannot meet, has its order file deleted. It is given up only if a
 * later squeue shows it on no node either: by then no worker has the order, and none can get it.
 */
#pragma once

#include "server/jobs/executor.h"

executor_constructor slurm_executor_open;
