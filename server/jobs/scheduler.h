/*
 * Which waiting job starts next, and where. This is a function of the waiting jobs and the devices'
 * loads alone: it has no clock, and starts nothing itself.
 *
 *  - Higher priority goes first, and then the earlier job.
 *  - Large jobs leave one stream of each device free, so a small job never waits for one to end.
 *  - A job starts only where its memory is free, and holds up the later jobs of its size until then.
 *  - Suspects, the jobs that were running when a worker died, go before all others. While one is on trial
 *    only small jobs start beside it, and one that has failed a trial has the device to itself.
 */
#pragma once

#include "protocol/spec.h"

#include <sys/queue.h>

enum {
    PRIORITIES = MOST_PRIORITY - LEAST_PRIORITY + 1
};

typedef struct ticket {
    int64_t id;
    backend type; /* not BACKEND_AUTO */
    int priority;
    bool small;
    bool suspect;
    int strikes; /* workers that died while it was on trial */
    int64_t memory_bytes;
    TAILQ_ENTRY(ticket) link;
} ticket;

typedef struct {
    backend type;
    bool ready;
    int streams;
    int64_t memory_limit; /* 0 until it is known */

    /* Of the jobs that run on it. */
    int busy;
    int large;
    int on_trial;
    int on_last_trial;
    int64_t memory_reserved;
} device_load;

typedef TAILQ_HEAD(ticket_line, ticket) ticket_line;

typedef struct {
    ticket_line suspects[DEVICE_BACKENDS];
    ticket_line others[DEVICE_BACKENDS][2][PRIORITIES]; /* [][small][] */
} scheduler;

void scheduler_init(scheduler *self);

/* A ticket must not change between the two. */
void scheduler_add(scheduler *self, ticket *waiting);
void scheduler_remove(scheduler *self, ticket *waiting);

/*
 * The job to start now and the index of its device, or NULL. A job that no device could ever hold is
 * returned too, when its turn comes, for the caller to fail.
 */
ticket *scheduler_pick(const scheduler *self, const device_load *loads, int count, int *device);

/* The most memory that a job can have on a device of this type; 0 if one's is not known. */
int64_t largest_memory(const device_load *loads, int count, backend type);

/* Counts a job into a load, or out of it. The ticket must not change between the two. */
void load_add(device_load *load, const ticket *running);
void load_remove(device_load *load, const ticket *running);
