/* Submits jobs, one submission at a time: commits it to the store, writes its folder, and runs sbatch. */
#pragma once

#include "server/executors/slurm/cluster.h"

/* Does nothing while one is under way, Slurm is failing or the queue is paused. */
void sbatch_submit_next(cluster *self);
