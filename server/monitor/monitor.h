/* Takes the queue's event to the log, to the counts, and to those who follow it. Start with {0}. */
#pragma once

#include "server/monitor/counters.h"

typedef struct subscriber {
    caller asking; /* hears only of the jobs that it may read */
    int64_t job;   /* or 0 for all of those */

    /* `text` is a server-sent event. Neither may unfollow. */
    void (*on_event)(void *context, const char *text, bool is_jobs_last);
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

/* `present` is the state of the subscriber's one job, to be told at once; or NULL. */
void monitor_subscribe(monitor *self, subscriber *added, const job_event *present);
void monitor_unsubscribe(subscriber *leaving);

void monitor_stop(const monitor *self);
