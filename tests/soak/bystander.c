#include "tests/soak/bystander.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/soak/answers.h"
#include "tests/support/caller.h"
#include "tests/support/footprint.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    PROBE_COUNT = 3,
    MAX_WAIT_SECONDS = 5 /* a job that has not ended by then counts as having taken this long */
};

typedef double measurement(caller *client, int64_t round);

/* Each has a thread, so that a stall in one hides nothing from the others. */
typedef struct {
    measurement *measure;
    useconds_t gap; /* microseconds between measurements */
    const atomic_bool *is_over;
    caller *client;
    pthread_t thread;
    double worst;
} probe;

struct bystander {
    caller *client;
    int64_t large_job;
    atomic_bool is_over;
    probe probes[PROBE_COUNT];
};

static const json_t *run(caller *client, const char *spec)
{
    return caller_ask(client, "POST", spec, "/v1/jobs?wait=%d", MAX_WAIT_SECONDS);
}

static double time_small_job(caller *client, int64_t round)
{
    const double began = clock_seconds();
    const json_t *const job = run(client, text_of("{" SMALL_PI ",'seed_w':%" PRId64 "}", round));
    if (has_ended(job)) {
        require_small_result(job, round);
    }
    return clock_seconds() - began;
}

static double time_chained_job(caller *client, int64_t round)
{
    (void)round;
    static const char GLIDER[] =
        "{'kind':'life','width':16,'generations':4,'pattern':'bo$2bo$3o!','files':['final.rle']}";
    const int64_t producer = integer_at(caller_ask(client, "POST", GLIDER, "/v1/jobs"), "id");
    const char *const spec =
        text_of("{'kind':'life','generations':4,'files':[],'pattern':{'job':%" PRId64 ",'file':'final.rle'}}",
                producer);
    const double began = clock_seconds();
    const json_t *const job = run(client, spec);
    if (has_ended(job)) {
        require_state(job, "done");
        require_of(job, integer_at(job, "result.population") == 5, "a glider's five cells");
    }
    return clock_seconds() - began;
}

static double measure_daemon_memory(caller *client, int64_t round)
{
    (void)client;
    (void)round;
    return footprint_of(daemon_pid()).resident_mb;
}

static void *repeat_measurement(void *context)
{
    probe *const self = context;
    for (int64_t round = 1; !*self->is_over; round++) {
        self->worst = fmax(self->worst, self->measure(self->client, round));
        usleep(self->gap);
    }
    return NULL;
}

bystander *bystander_start(const char *token)
{
    /* The gaps keep the small jobs from using much of their own user's half of the device. */
    static const probe PROBES[PROBE_COUNT] = {{.measure = time_small_job, .gap = 50000},
                                              {.measure = time_chained_job, .gap = 500000},
                                              {.measure = measure_daemon_memory, .gap = 20000}};
    bystander *const self = must_allocate(sizeof *self);
    self->client = caller_open(token);
    self->large_job = integer_at(caller_ask(self->client, "POST", ENDLESS, "/v1/jobs"), "id");
    for (int i = 0; i < PROBE_COUNT; i++) {
        probe *const next = &self->probes[i];
        *next = PROBES[i];
        next->is_over = &self->is_over;
        next->client = caller_open(token);
        if (pthread_create(&next->thread, NULL, repeat_measurement, next) != 0) {
            give_up("cannot start a thread");
        }
    }
    return self;
}

service_seen bystander_finish(bystander *self)
{
    self->is_over = true;
    const json_t *const large = cancel_and_await(self->client, self->large_job);
    require_state(large, "cancelled");
    for (int i = 0; i < PROBE_COUNT; i++) {
        pthread_join(self->probes[i].thread, NULL);
        caller_close(self->probes[i].client);
    }
    const service_seen seen = {
        .slowest_small = self->probes[0].worst,
        .slowest_chained = self->probes[1].worst,
        .daemon_peak_mb = self->probes[2].worst,
        .device_share = number_at(large, "timings.compute_ms") / number_at(large, "timings.total_ms"),
    };
    caller_close(self->client);
    free(self);
    return seen;
}
