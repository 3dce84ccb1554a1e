/*
 * What the parts of the cluster share: packing.c makes submissions, sending.c hands them to Slurm, polling.c
 * asks Slurm about them, looking.c reads their folders, following.c tells their jobs what was found,
 * granting.c answers their needs, cancelling.c takes them back, and explaining.c tells users where they
 * stand.
 */
#pragma once

#include "server/executors/slurm/cluster.h"
#include "server/executors/slurm/command.h"
#include "server/executors/slurm/dialect.h"
#include "server/executors/slurm/verdict.h"

typedef struct task {
    struct submission *owner;
    int index;
    job **jobs; /* in the order in which they run; NULL for one that has left */
    int count;
    int first; /* that has not left */
    bool has_begun;
    double seen_running_at;      /* when that job was first known to run */
    int64_t checkpoint_failures; /* that it has reported in this attempt */
    bool has_cancels;            /* that are not yet written */
    bool was_cut;                /* a job has left it unfinished, so Slurm need not run it to the end */
    bool is_told_to_stop;
    int64_t need_serial; /* of the running job's last request that has been taken up, or 0 */

    /* From squeue. */
    char id[32]; /* empty until it is known */
    char state[32];
    char *reason;
    verdict on_reason; /* VERDICT_WAIT unless it is pending, and must be taken out of Slurm's queue */
    int idle_queries;  /* in a row, that found it under a limit though the account ran nothing */
    slurm_stage stage;
    double stage_since;
    double listed_at;    /* when the last query that listed it began */
    bool is_missing;     /* from the last query */
    double withdrawn_at; /* or 0 */
    bool is_gone;        /* it was missing or pending in a query that began after that */
} task;

typedef struct submission {
    char name[64];
    char *folder;
    share *claimant;
    task **tasks; /* by index; NULL for one that is over */
    int task_room;
    int tasks_left;
    bool is_array;
    slurm_request request;
    char *cluster_name; /* or NULL */

    double listed_at; /* as for a task, of any of its tasks */
    bool is_written;
    double sent_at;  /* when sbatch ended; infinite until then */
    char *complaint; /* of sbatch, or NULL */
    verdict on_complaint;
    bool is_refused; /* for what it asks, and a query has shown that Slurm is there and has no such job */
    TAILQ_ENTRY(submission) link;
} submission;

/* How many of the account's tasks a query listed, whoever submitted them. */
typedef struct {
    int pending;
    int active;
    int ended;
} task_counts;

/* What Slurm's refusals have shown of the longest time that a job may ask for. */
typedef struct {
    int minutes;
    double lowered_at;
} time_limit;

struct cluster {
    queue *jobs;
    service *owner;
    char *script;
    char *marks; /* a folder, in which each task that has begun makes a file */
    TAILQ_HEAD(, submission) submissions;
    void *by_name; /* a tsearch tree */
    uv_timer_t tick;
    bool is_stopped;

    submission *sending;
    json_t *orders; /* of that one, from the store */
    failure sending_trouble;
    command *sender; /* sbatch or scontrol */
    int array_limit;
    int array_trial; /* a size to keep to, since Slurm has put off a larger one */
    double limit_read_at;
    time_limit time_limits[DEVICE_BACKENDS];

    command *poller;
    double polled_at; /* when the last query began */
    bool is_poll_urgent;
    bool has_query_failed;
    task_counts listed;
    failure trouble; /* nothing is sent until a query has succeeded since */

    json_t *unwanted; /* for each cluster's name, a list of ids */
    command *canceller;
    size_t ids_in_scancel; /* from the start of the first list */
    double cancel_again_at;

    struct look *look;
};

/* What was found of a task on the thread pool. Slurm's word on it is that from before the files were read. */
typedef struct {
    task *subject;
    json_t *cancels; /* the ids for which one was written */
    bool withdraws;
    bool is_over;
    bool is_pending_again;
    json_t *reports;      /* of its jobs that have ended, and of the next one if it has any */
    char last_words[200]; /* of its log */
} glance;

/* cluster.c */

submission *submission_create(cluster *self, const char *name, share *claimant);
submission *submission_named(const cluster *self, const char *name);

/* NULL for a task that is over or never was, and for a submission that is NULL. */
task *submission_task(const submission *self, long index);

void submission_add_job(submission *self, int task_index, job *added);

/* Frees a task that has no jobs left, and after the last one the submission. */
void task_retire(cluster *self, task *finished);

/* Steps through all tasks. Start with NULL. */
task *task_next(const cluster *self, const task *previous);

/* NULL for none. */
void cluster_note_trouble(cluster *self, const char *complaint);

/* packing.c */

/* Whether its user may have more tasks in Slurm. */
bool packing_has_room(const cluster *self, const job *first);

/* The job that should be sent next, or NULL. */
job *packing_choose(const cluster *self);

/* Takes it out of the line, with as many of the same sweep as go with it. */
submission *packing_gather(cluster *self, job *first);

/* Has later submissions ask for less time than this one did. False if there is no less to ask for. */
bool packing_lower_time_limit(cluster *self, const submission *refused);

/* Each of these starts its work, unless it is under way or not due. */
void sending_start(cluster *self);
void polling_start(cluster *self);
void looking_start(cluster *self);
void cancelling_start(cluster *self);

/* Does nothing until Slurm has said where the task is, or for a second time. */
void cancelling_add(cluster *self, task *unwanted);

/* granting.c */

/* `need` is from the report of a job that is running. Each is answered once. */
void granting_answer(job *subject, const json_t *need);

/* following.c */

void following_apply(cluster *self, const glance *found);

/* Puts a task's jobs back in the line. */
void following_give_back(task *lost);

/* explaining.c */

/* A job's `slurm`. */
json_t *explaining_whereabouts(const job *subject);
