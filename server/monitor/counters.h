/* Counts of what the daemon has done since it started. Start with {0}. */
#pragma once

#include "server/monitor/event.h"

enum {
    HISTOGRAM_BOUNDS = 10,
    RECENT_SECONDS = 60
};

extern const double HISTOGRAM_SECONDS[HISTOGRAM_BOUNDS];

typedef struct {
    int64_t buckets[HISTOGRAM_BOUNDS]; /* cumulative */
    int64_t count;
    double sum;
} histogram;

typedef struct {
    int64_t jobs;
    double device_seconds;
} throughput;

typedef struct {
    int64_t jobs[JOB_STATES]; /* that the store has now, in each state */

    /* A sweep counts as its children. */
    struct {
        int64_t accepted;
        int64_t ended[JOB_STATES];
        histogram compute;
    } kinds[MAX_KINDS];
    histogram waits;
    int64_t checkpoint_failures;

    struct {
        int64_t second;
        throughput done;
    } recent[RECENT_SECONDS];
} counters;

/* `now` is by clock_seconds. */
void counters_record_state(counters *self, const job_event *event, double now);
void counters_record_device_time(counters *self, double seconds, double now);

/* Of the last RECENT_SECONDS. */
throughput counters_recent(const counters *self, double now);
