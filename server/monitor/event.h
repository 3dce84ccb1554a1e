/* A change in a job's state or progress. Nothing in it outlives the call that it is passed to. */
#pragma once

#include "protocol/job/spec.h"
#include "server/base/job_state.h"
#include "server/users/users.h"

/* What is known only at a change of state. */
typedef struct {
    const char *device;    /* on which the job has started, or NULL */
    double waited_seconds; /* before that start */
    const char *reason;    /* why it is back in the queue, or NULL */
} transition;

typedef struct {
    int64_t id;
    int64_t parent;   /* or 0 */
    int64_t children; /* of a sweep's parent, else 0 */
    const job_kind *kind;
    const user *who;
    job_state state;
    int attempts;
    double progress;

    transition transition;
    const json_t *outcome; /* once it has ended: `error` and `timings`, if it has them */
} job_event;

/* Each writes one line of key=value pairs. */
void job_event_log(const job_event *event);
void job_event_log_warning(const job_event *event, const char *code, const char *detail);

/* The data of a server-sent event. The caller frees it. */
char *job_event_write(const job_event *event);
