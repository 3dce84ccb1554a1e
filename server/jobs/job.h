/* The jobs in memory and their changes of state, for the queue and the executors. Others use queue.h. */
#pragma once

#include "server/base/runtime.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/executor_ops.h"
#include "server/jobs/scheduler.h"
#include "server/jobs/watcher.h"
#include "server/monitor/monitor.h"

/* Which part holds a job. Users see only its job_state. */
typedef enum {
    PHASE_HELD,     /* until its input files exist, or until its turn to be cancelled with its sweep */
    PHASE_WAITING,  /* in the scheduler */
    PHASE_ASSIGNED, /* the executor has it, whether or not it has started */
    PHASE_PARENT,   /* of a sweep, until its results are written */
    PHASE_ENDING    /* its outcome is on its way to the store */
} job_phase;

/* What a sweep's parent knows of its children, which have the ids after its own. */
typedef struct {
    int64_t count;
    int64_t ended[JOB_STATES];
    int faults;
    int64_t next_to_cancel; /* an id */
    int being_cancelled;
    double published_at; /* its progress, by clock_seconds */
} sweep_children;

typedef struct job {
    sched_entry entry; /* first, so that a pointer to the entry, or to its id, is one to the job */
    struct job_table *table;
    user *who;
    const job_kind *kind;
    struct job *parent;
    sweep_children *children; /* NULL unless it is a sweep's parent */
    job_phase phase;
    job_state state;
    backend requested_backend;
    bool is_small_on[DEVICE_BACKENDS]; /* by its estimate */
    bool cancelling;
    double timeout;
    double estimated_seconds;
    double progress;
    json_t *interim; /* the last that its kind reported, or NULL */
    json_t *spec;    /* see job_row; until it starts */
    json_t *outcome;
    LIST_HEAD(, watcher) watchers;

    /* See attempt.h. */
    int attempts;
    int failed_attempts;    /* in a row */
    int failed_starts;      /* in a row */
    double progress_mark;   /* once it gets past this, those are reset */
    double earlier_seconds; /* the run time of the attempts before this one */
    double run_seconds;
    double charged_seconds;  /* of device time, in this attempt */
    double unstored_seconds; /* of device time, which the store does not have yet */

    /* The executor's own, while the job is assigned: what has it, and its position there. */
    void *assigned_to;
    int slot;
} job;

typedef struct job_table {
    runtime *runtime;
    store *store;
    const folders *folders;
    monitor *monitor;
    cleanup *cleanup;
    struct executor *executor;

    /* Called once a child's end is on the disk, before the child is freed. */
    void (*on_child_end)(job *child);

    void *by_id; /* a tsearch tree */
    scheduler scheduler;
    share **shares; /* by user number: NULL, or one for each backend */
    int64_t share_count;
    sched_list unrecorded; /* ended, but the store could not write that */
    bool is_paused;
} job_table;

/* --- The table --- */

/* Takes over an allocated job. */
void job_table_insert(job_table *self, job *added);
job *job_find(const job_table *self, int64_t id);

/* In order of ids. `visit` may end a job, which stays in the table until the store has answered. */
void job_table_for_each(const job_table *self, void (*visit)(job *each));

bool job_table_may_start_jobs(const job_table *self);
void job_table_retry_unrecorded(job_table *self);
void job_table_free(job_table *self);

/* --- Waiting --- */

bool job_is_on_cpu(const job *self);

/* On the CPU, what a job needs of the host is part of its memory. */
int64_t job_memory_on(const job *self, backend type);

/* Adds it to the scheduler, for the backend that the executor chooses. One that has run goes to the front. */
void job_enqueue(job *self, bool has_run);

/* Moves a waiting job to the backend that the executor now chooses. */
void job_move_to_chosen_backend(job *self);

/* --- State and progress --- */

/* So that the time is accounted for even if the job never ends with timings of its own. */
void job_store_device_time(job *self);

/* A sweep's is the mean of its children's. */
double job_progress(const job *self);
job_event job_event_of(const job *self);

void job_set_state(job *self, job_state state, transition details);
void job_publish_progress(job *self);
void job_notify_watchers(job *self);

int64_t sweep_children_ended(const sweep_children *self);

/* --- Ending --- */

json_t *job_outcome_failed(const failure *why);
json_t *job_outcome_cancelled(void);

/* Takes the reference to `outcome`. The job is freed later, once that is on the disk. */
void job_end(job *self, json_t *outcome);
void job_end_failed(job *self, const failure *why);
void job_end_cancelled(job *self);

/* For any but a sweep's parent. Starts no other job in its place. */
void job_cancel(job *self);
