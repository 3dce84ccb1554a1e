#include "server/monitor/counters.h"

#include "protocol/base/json_text.h"
#include "protocol/kinds/kinds.h"

const double HISTOGRAM_SECONDS[HISTOGRAM_BOUNDS] = {0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, 21600, 86400};

static void observe(histogram *self, double seconds)
{
    for (int bound = 0; bound < HISTOGRAM_BOUNDS; bound++) {
        self->buckets[bound] += seconds <= HISTOGRAM_SECONDS[bound];
    }
    self->count++;
    self->sum += seconds;
}

static throughput *this_second(counters *self, double now)
{
    const int64_t second = (int64_t)now;
    const int64_t slot = second % RECENT_SECONDS;
    if (self->recent[slot].second != second) {
        self->recent[slot].second = second;
        self->recent[slot].done = (throughput){0};
    }
    return &self->recent[slot].done;
}

void counters_record_state(counters *self, const job_event *event, double now)
{
    const int kind = kind_index(event->kind);
    if (event->state == JOB_QUEUED && event->attempts == 0) {
        self->kinds[kind].accepted += event->children > 0 ? event->children : 1;
    }
    if (event->children > 0) {
        return;
    }
    if (event->state == JOB_RUNNING) {
        observe(&self->waits, event->transition.waited_seconds);
    } else if (event->state != JOB_QUEUED) {
        self->kinds[kind].ended[event->state]++;
        this_second(self, now)->jobs++;
    }
    if (event->state == JOB_DONE) {
        observe(&self->kinds[kind].compute,
                json_number_at(json_object_get(event->outcome, "timings"), "compute_ms") / 1e3);
    }
}

void counters_record_device_time(counters *self, double seconds, double now)
{
    this_second(self, now)->device_seconds += seconds;
}

throughput counters_recent(const counters *self, double now)
{
    throughput sum = {0};
    for (int slot = 0; slot < RECENT_SECONDS; slot++) {
        if ((int64_t)now - self->recent[slot].second < RECENT_SECONDS) {
            sum.jobs += self->recent[slot].done.jobs;
            sum.device_seconds += self->recent[slot].done.device_seconds;
        }
    }
    return sum;
}
