/* Passes each job event to the log, the counters and the subscribers. Start with {0}. */
#pragma once

#include "server/monitor/counters.h"

typedef struct subscriber {
    caller asking; /* gets events only for the jobs that it may read */
    int64_t job;   /* or 0 for all of those */

    /* `text` is a server-sent event. Neither may unsubscribe. */
    void (*on_event)(void *context, const char *text, bool is_final);
    void (*on_stop)(void *context);
    void *context;
    LIST_ENTRY(subscriber) link;
} subscriber;

typedef struct {
    counters counts;
    LIST_HEAD(, subscriber) subscribers;
} monitor;

void monitor_publish_state(monitor *self, const job_event *event);
void monitor_publish_progress(const monitor *self, const job_event *event);
void monitor_publish_checkpoint_failure(monitor *self, const job_event *event, const char *detail);

/* `present` is the state of the subscriber's one job, to be sent at once; or NULL. */
void monitor_subscribe(monitor *self, subscriber *added, const job_event *present);
void monitor_unsubscribe(subscriber *leaving);

void monitor_stop(const monitor *self);
