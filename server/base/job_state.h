#pragma once

typedef enum {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATES
} job_state;

/* Ends with NULL. */
extern const char *const JOB_STATE_NAMES[];

/* JOB_STATES if there is none. Letter case is ignored. */
job_state job_state_named(const char *name);
