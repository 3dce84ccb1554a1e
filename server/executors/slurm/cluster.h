/*
 * The Slurm executor's state. A submission is one call of sbatch: a plain job or an array. Each of its tasks
 * runs one or more of the queue's jobs in turn, as listed in an order file in the submission's folder.
 */
#pragma once

#include "server/executors/slurm/cli.h"
#include "server/executors/slurm/command.h"
#include "server/executors/slurm/errors.h"
#include "server/jobs/job.h"

/* An assigned job's `assigned_to` is its task, and `slot` its index in `jobs`. */
typedef struct task {
    struct slurm_submission *owner;
    int index;
    job **jobs; /* in the order in which they run; NULL for one that has left */
    int count;
    int first; /* the index of the first that has not left */
    bool has_begun;
    bool has_cancels;       /* whose files are not yet written */
    bool has_cancelled_job; /* so Slurm need not run it to the end */
    bool is_scancel_queued;

    /* Of the first job's attempt, from its reports. */
    int reported_attempt; /* or 0 */
    json_t *node;
    double seen_running_at;
    int64_t checkpoint_failures;
    int64_t need_serial; /* of its last request for disk that is being answered, or 0 */

    /* From squeue. */
    char id[32]; /* empty until it is known */
    char state[32];
    char *reason;
    slurm_action reason_action; /* ACTION_WAIT unless it is pending, and must be taken out of Slurm's queue */
    int idle_queries;           /* in a row with it held by an account limit, and nothing running */
    slurm_stage stage;
    double stage_since;
    double listed_at;    /* when the last query that listed it began */
    bool is_missing;     /* from the last query */
    double withdrawn_at; /* when its order was deleted, or 0 */
    bool is_gone;        /* it was missing or pending in a query that began after that */
} task;

typedef struct slurm_submission {
    char name[64];
    char *folder;
    share *share; /* its user's, whose `running` counts tasks */
    task **tasks; /* by index; NULL for one that is over */
    int task_count;
    int tasks_left;
    bool is_array;
    slurm_request request;
    char *cluster_name; /* or NULL */

    double listed_at; /* as for a task, of any of its tasks */
    bool is_written;
    double sent_at;   /* when sbatch ended; infinite until then */
    char *error_text; /* of sbatch, or NULL */
    slurm_action error_action;
    bool is_refused; /* sbatch rejected the request, and squeue has since confirmed that */
    TAILQ_ENTRY(slurm_submission) link;
} slurm_submission;

/* How many of the account's tasks a query listed, whoever submitted them. */
typedef struct {
    int pending;
    int active;
    int ended;
} task_counts;

/* The longest time that a job may ask for, as inferred from Slurm's refusals. */
typedef struct {
    int minutes;
    double lowered_at;
} time_limit;

typedef struct {
    struct executor base;
    job_table *jobs;
    const settings *settings;
    backend default_backend;
    char *script;
    char *markers; /* a folder, in which each task that has begun makes a file */
    TAILQ_HEAD(, slurm_submission) submissions;
    void *by_name; /* a tsearch tree */
    uv_timer_t tick;
    bool is_stopped;

    slurm_submission *submitting;
    json_t *orders; /* of that one, from the store */
    failure order_error;
    command *sbatch; /* sbatch or scontrol */
    int array_limit;
    int array_backoff_limit; /* lowered when Slurm refuses an array as too many jobs */
    double limit_read_at;
    time_limit time_limits[DEVICE_BACKENDS];

    command *squeue;
    double polled_at; /* when the last query began */
    bool is_poll_urgent;
    bool has_query_failed;
    task_counts listed;
    failure error; /* while set, nothing is submitted; a successful squeue clears it */

    json_t *to_cancel; /* for each cluster's name, a list of ids */
    command *scancel;
    size_t ids_in_scancel; /* from the start of the first list */
    double cancel_again_at;

    bool is_scanning;
} cluster;

slurm_submission *cluster_add_submission(cluster *self, const char *name, share *fair_share);
slurm_submission *cluster_find_submission(const cluster *self, const char *name);

/* NULL for a task that is over or never was, and for a submission that is NULL. */
task *slurm_submission_task(const slurm_submission *self, long index);

task *task_of(const job *assigned);

/* The job that is running or is next; NULL if all have left. */
job *task_first_job(const task *self);

void task_remove_job(job *leaving);

/* Assigns a waiting job to the end of a task, which is created if need be. */
void slurm_submission_add_job(slurm_submission *self, int task_index, job *added);

/* Frees a task that has no jobs left. After a submission's last, frees that too and discards its folder. */
void task_retire(cluster *self, task *finished);

void cluster_discard_folder(cluster *self, const char *name);

/* Leaves their folders, for the next daemon to adopt. */
void cluster_free_submissions(cluster *self);

/* Steps through all tasks. Start with NULL. */
task *task_next(const cluster *self, const task *previous);

/* Why Slurm takes no jobs now, or NULL if it does. */
void cluster_set_error(cluster *self, const char *error_text);
