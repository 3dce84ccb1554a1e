/*
 * An attempt is one run of a job, from its start or its last checkpoint. Executors report here on the jobs
 * that are assigned to them, and this keeps the accounts and decides whether a job is retried.
 */
#pragma once

#include "server/jobs/job.h"

/* So many in a row fail a job. */
enum {
    MAX_FAILED_ATTEMPTS = 3,
    MAX_FAILED_STARTS = 10
};

typedef struct {
    int number;     /* from 1 */
    json_t *device; /* the job's `device`; the reference is taken */
    const char *device_label;
    int64_t started_at; /* microseconds since 1970 */
    double waited_seconds;
} attempt_start;

void attempt_begin(job *self, attempt_start start);

/* `compute_seconds` is the attempt's device time so far. The increase is charged to the job's user. */
void attempt_charge(job *self, double compute_seconds);

void attempt_report_progress(job *self, double progress);

/* Keeps a copy of the interim results in a worker's report. NULL leaves the last ones. */
void attempt_report_interim(job *self, const json_t *interim);

/* Puts a worker's warning on the job, in the log and in the metrics. */
void attempt_report_checkpoint_failure(const job *self, json_t *warning);

/* Shows the job as queued again, though it stays assigned. Returns false if it was not running. */
bool attempt_suspend(job *self, const char *reason);

/* Returns the job to the front of the queue, to go on from `progress`; or ends it if it is being cancelled.
 */
void attempt_requeue(job *self, double progress, const char *reason);

/* The same after a crash that the job may have caused. At MAX_FAILED_ATTEMPTS it fails with `why` instead. */
void attempt_retry(job *self, double progress, const char *reason, const failure *why);

/*
 * Counts a try that came to nothing through no fault of the job's. Returns false at MAX_FAILED_STARTS, since
 * a broken executor would otherwise be tried for ever.
 */
bool attempt_count_failed_start(job *self);

/* For a job that has got past its `progress_mark`. */
void attempt_reset_failures(job *self);
