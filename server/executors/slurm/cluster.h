/*
 * Runs the queue's jobs on a Slurm cluster, in place of jobs/running.c.
 *
 * A submission's name is committed with its jobs before sbatch is run, so whatever becomes of that command or
 * of the daemon, squeue can be searched for it. It is never sent twice. A task that squeue does not list, or
 * lists as pending under a limit that it cannot meet, has its order withdrawn. It is given up only if a later
 * squeue shows it on no node either: by then no worker has the order, and none can get it.
 */
#pragma once

#include "server/jobs/job.h"

typedef struct cluster cluster;

/* NULL on failure. */
cluster *cluster_open(queue *jobs, failure *why);

/* For a job that the store has in the named submission, in order of ids, before cluster_start. */
void cluster_adopt(cluster *self, job *found, const char *name, int task_index);
void cluster_start(cluster *self);

/* Its jobs go on in Slurm. Close it once the store and the thread pool are idle. */
void cluster_stop(cluster *self);
void cluster_close(cluster *self);

/* Sends what waits, soon. */
void cluster_dispatch(cluster *self);

/* For a SUBMITTED job that is `cancelling`. */
void cluster_cancel(job *unwanted);

/* Gives a job's row its `slurm`, and says in its warnings if Slurm cannot take it now. */
void cluster_explain(const cluster *self, const job *subject, json_t *row);

/* Why a job that is WAITING or SUBMITTED has not started, as a string. */
json_t *cluster_explain_wait(const cluster *self, const job *subject);

/* The sum over the children that are in Slurm. */
double cluster_progress_of(const cluster *self, const job *parent);
