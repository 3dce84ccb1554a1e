/* What the queue's parts share: queue.c keeps the jobs, running.c runs them, and family.c has the sweeps. */
#pragma once

#include "server/jobs/queue.h"

typedef enum {
    HELD,
    WAITING,
    LOADING, /* it has a stream, and its spec is on its way from the store */
    RUNNING,
    SUBMITTED, /* to Slurm, in place of those two */
    PARENT,    /* of a sweep, until its results are written */
    ENDING     /* its outcome is on its way to the store */
} job_phase;

typedef struct job {
    ticket place; /* first, so that a ticket is its job, and so is a pointer to an id */
    queue *owner;
    user *who;
    const job_kind *kind;
    struct job *parent;
    struct family *children;
    job_phase phase;
    job_state state;
    int attempts;
    int device;
    int stream;
    backend asked;
    bool is_small_on[DEVICE_BACKENDS]; /* by its estimate */
    bool cancelling;
    double timeout;
    double earlier_seconds; /* the run time of the attempts before this one */
    double run_seconds;
    double charged_seconds; /* of device time, in this attempt; negative before its first report */
    double waited_seconds;  /* for this attempt */
    double progress;
    double died_at_progress; /* the furthest at which a worker has died under it */
    double trial_ends_at;    /* in run time */
    json_t *spec;            /* see job_row; until it starts */
    json_t *outcome;

    /* On a cluster. */
    double estimated_seconds;
    struct task *task;
    int reported_attempt;      /* the last that this task has told of */
    int fruitless_submissions; /* in a row, since its checkpoint last moved on */
    json_t *node;

    LIST_HEAD(, watcher) watchers;
} job;

typedef enum {
    GPU_UNKNOWN,
    GPU_WORKS,
    GPU_BOOTING, /* one may yet come up, and the daemon is young */
    GPU_OVERDUE, /* the same, later */
    GPU_ABSENT
} gpu_outlook;

struct queue {
    service *owner;
    struct cluster *cluster; /* NULL where jobs run on this machine */
    void *jobs;              /* a tsearch tree, by id */
    scheduler waiting;
    ticket_line unrecorded; /* ended, but the store could not write that */
    int64_t counts[JOB_STATES];
    gpu_outlook outlook; /* for which the jobs have been placed */
    bool is_paused;
    uv_timer_t upkeep;
};

/* queue.c */

job *job_find(const queue *self, int64_t id);
job_event job_event_of(const job *self);

/* `reason` says why a job goes back to the queue, and is NULL otherwise. */
void job_set_state(job *self, job_state state, const char *reason);

/* Of the attempt that `attempts` now counts. Takes the reference to `device`. */
void job_note_start(job *self, json_t *device, int64_t started_at);

void job_tell_progress(job *self);
void job_charge(job *self, double device_seconds);

json_t *job_outcome_failed(const failure *why);
json_t *job_outcome_cancelled(void);

/* Takes the reference to `outcome`. */
void job_end(job *self, json_t *outcome);
void job_end_failed(job *self, const failure *why);
void job_end_cancelled(job *self);

/* Without starting another in its place. */
void job_cancel(job *self);

/* running.c */

void running_open(queue *self);
void running_line_up(job *self, bool has_run);
void running_vacate(job *self);

/* Starts what can start, and parks what should. */
void running_dispatch(queue *self);

/* `summons` is "park" or "cancel". */
void running_summon(job *self, const char *summons);

/* Puts a worker's warning on the job, in the log and in the metrics. */
void running_note_checkpoint_failure(const job *self, json_t *warning);

/* Steps through the jobs that have a stream. Start with *cursor = 0. */
job *running_next(const queue *self, int *cursor);

/* placement.c */

void placement_note_needs(job *self, const job_needs *needs);

/* Gives a job that is in no line its user's share of the GPUs or of the CPU. Returns whether that is a
 * change. */
bool placement_choose(job *self);

/* After a change in the GPUs, moves the waiting jobs that belong elsewhere, and parks the running ones. */
void placement_review(queue *self);

/* wait_reason.c */

/* Sets `waiting` in the row of a job that is queued. */
void wait_reason_add_to_row(const job *self, json_t *row);

/* family.c */

/* `row` is as for queue_add. */
void family_open(job *parent, const job_row *row);
void family_free(job *parent);
void family_note_start(job *child);
void family_note_progress(job *child);

/* Once that is on the disk, and before the child is freed. */
void family_note_end(job *child);

void family_cancel(job *parent);
int64_t family_size(const job *parent);
double family_progress(const job *parent);
