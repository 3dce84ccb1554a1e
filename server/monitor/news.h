/* What has just become of a job. Nothing in it outlives the call that it is passed to. */
#pragma once

#include "server/jobs/state.h"
#include "server/users/users.h"

typedef struct {
    int64_t id;
    int64_t parent;   /* or 0 */
    int64_t children; /* of a sweep's parent, else 0 */
    const job_kind *kind;
    const user *who;
    job_state state;
    int attempts;
    double progress;

    const char *device;    /* on which it has started, or NULL */
    double waited_seconds; /* for that */
    const char *reason;    /* why it is back in the queue, or NULL */
    const json_t *outcome; /* once it has ended: `error` and `timings`, if it has them */
} job_news;

/* Each writes one line of key=value pairs. */
void news_log(const job_news *news);
void news_log_warning(const job_news *news, const char *code, const char *detail);

/* The data of a server-sent event. The caller frees it. */
char *news_write(const job_news *news);
