#include "server/monitor/tally.h"

#include "protocol/base/json_text.h"

const double HISTOGRAM_SECONDS[HISTOGRAM_BOUNDS] = {0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, 21600, 86400};

static void observe(histogram *self, double seconds)
{
    for (int bound = 0; bound < HISTOGRAM_BOUNDS; bound++) {
        self->at_most[bound] += seconds <= HISTOGRAM_SECONDS[bound];
    }
    self->count++;
    self->sum += seconds;
}

static throughput *this_second(tally *self, double now)
{
    const int64_t second = (int64_t)now;
    const int64_t slot = second % RECENT_SECONDS;
    if (self->recent[slot].second != second) {
        self->recent[slot].second = second;
        self->recent[slot].done = (throughput){0};
    }
    return &self->recent[slot].done;
}

void tally_note_state(tally *self, const job_news *news, double now)
{
    const int kind = kind_index(news->kind);
    if (news->state == JOB_QUEUED && news->attempts == 0) {
        self->kinds[kind].accepted += news->children > 0 ? news->children : 1;
    }
    if (news->children > 0) {
        return;
    }
    if (news->state == JOB_RUNNING) {
        observe(&self->waits, news->waited_seconds);
    } else if (news->state != JOB_QUEUED) {
        self->kinds[kind].ended[news->state]++;
        this_second(self, now)->jobs++;
    }
    if (news->state == JOB_DONE) {
        observe(&self->kinds[kind].compute,
                json_number_at(json_object_get(news->outcome, "timings"), "compute_ms") / 1e3);
    }
}

void tally_note_device_time(tally *self, double seconds, double now)
{
    this_second(self, now)->device_seconds += seconds;
}

throughput tally_recent(const tally *self, double now)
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
