/*
 * Reads and writes the submissions' folders on the thread pool, which shows a job's start and end long before
 * the next squeue would. The pool may read a task's list of jobs, which changes only when a scan ends.
 */
#pragma once

#include "server/executors/slurm/cluster.h"

/* Does nothing while one is under way. */
void scan_start(cluster *self);
