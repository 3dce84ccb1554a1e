/* Takes the queue's news to the log, to the counts, and to those who follow it. Start with {0}. */
#pragma once

#include "server/monitor/tally.h"

typedef struct follower {
    caller asking; /* hears only of the jobs that it may read */
    int64_t job;   /* or 0 for all of those */

    /* `text` is a server-sent event. Neither may unfollow. */
    void (*on_event)(void *context, const char *text, bool is_jobs_last);
    void (*on_stop)(void *context);
    void *context;
    LIST_ENTRY(follower) link;
} follower;

typedef struct {
    tally counts;
    LIST_HEAD(, follower) followers;
} monitor;

void monitor_note_state(monitor *self, const job_news *news);
void monitor_note_progress(const monitor *self, const job_news *news);
void monitor_note_checkpoint_failure(monitor *self, const job_news *news, const char *detail);

/* `present` is the state of the follower's one job, to be told at once; or NULL. */
void monitor_follow(monitor *self, follower *added, const job_news *present);
void monitor_unfollow(follower *leaving);

void monitor_stop(const monitor *self);
