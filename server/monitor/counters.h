/* Counts of what the daemon has done since it started. Start with {0}. */
#pragma once

#include "server/monitor/event.h"

enum {
    HISTOGRAM_BOUNDS = 10,
    RECENT_SECONDS = 60,
    HTTP_STATUSES = 600
};

extern const double HISTOGRAM_SECONDS[HISTOGRAM_BOUNDS];

typedef struct {
    int64_t buckets[HISTOGRAM_BOUNDS];
    int64_t count;
    double sum;
} histogram;

typedef struct {
    int64_t jobs;
    double device_seconds;
} throughput;

typedef struct {
    /* A sweep counts as its children. */
    struct {
        int64_t accepted;
        int64_t ended[JOB_STATES];
        histogram compute;
    } kinds[MAX_KINDS];
    histogram waits;
    int64_t checkpoint_failures;
    int64_t replies[HTTP_STATUSES];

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
