/*
 * The worker's side of protocol/wire/message.h.
 *
 * Threads: the main one reads the daemon's messages and tells it twice a second that the device works.
 * Each stream has a thread that runs one job at a time, and one more reads a GPU's sensors, which can be
 * slow. Another looks for NVRTC at the start. Any of them may send, under `sending`.
 *
 * A worker has no orderly shutdown, since the daemon holds all lasting state. It exits when the daemon goes,
 * and at the first device fault, after which no CUDA call in this process can succeed.
 */
#include "gpu/worker/serve.h"

#include "gpu/device/compiler/compiler.h"
#include "gpu/device/sensors.h"
#include "gpu/kinds/simulations.h"
#include "gpu/runtime/runner.h"
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/wire/message.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static const double IDLE_CHECK_SECONDS = 3;
static const double PARK_GRACE_SECONDS = 2;

typedef struct {
    struct worker *owner;
    sem_t wake;
    json_t *request;     /* handed over by `wake` */
    _Atomic int64_t job; /* 0 while it is free */
    job_slot slot;

    sem_t answered;
    _Atomic(json_t *) answer; /* a `grant` message, handed over by `answered` */
    json_t *refused;          /* the job's last request for memory that was refused */
} job_thread;

struct worker {
    device hardware;
    arbiter turns;
    pthread_mutex_t sending;
    pthread_barrier_t opened; /* every thread has its streams */
    job_thread *threads;
    int thread_count;
    double used_at; /* when the device last had work, a self-test included */
};

static _Noreturn void die(const char *reason)
{
    fprintf(stderr, "gpusim-worker: %s\n", reason);
    _exit(EXIT_FAILURE);
}

/* Takes the reference to `message`. */
static void send_message(struct worker *self, json_t *message)
{
    const message_frame frame = message_encode(message);
    pthread_mutex_lock(&self->sending);
    for (size_t sent = 0; sent < frame.length;) {
        const ssize_t count = send(WORKER_CHANNEL, frame.bytes + sent, frame.length - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) {
            die("the daemon is gone");
        }
        sent += count > 0 ? (size_t)count : 0;
    }
    pthread_mutex_unlock(&self->sending);
    free(frame.bytes);
}

static _Noreturn void exit_unavailable(struct worker *self, const failure *why)
{
    send_message(self, json_pack("{s:s, s:s, s:s}", "type", "unavailable", "code", failure_name(why->code),
                                 "reason", why->detail));
    _exit(EXIT_FAILURE);
}

static json_t *with_memory(const struct worker *self, json_t *message)
{
    json_object_set_new(message, "memory_available",
                        json_integer((json_int_t)device_memory_available(&self->hardware)));
    return message;
}

static void send_progress(void *context, progress_report report)
{
    job_thread *const running = context;
    send_message(running->owner,
                 json_pack("{s:s, s:I, s:f, s:f, s:f, s:O*}", "type", "progress", "id",
                           (json_int_t)running->job, "progress", report.progress, "run_s", report.run_seconds,
                           "compute_s", report.compute_seconds, "interim", report.interim));
}

static void send_checkpoint_failed(void *context, json_t *warning)
{
    job_thread *const running = context;
    send_message(running->owner, json_pack("{s:s, s:I, s:O}", "type", "checkpoint_failed", "id",
                                           (json_int_t)running->job, "warning", warning));
}

static void send_overrun(void *context)
{
    job_thread *const running = context;
    send_message(running->owner, json_pack("{s:s, s:I}", "type", "overrun", "id", (json_int_t)running->job));
}

/* A job asks on one thread at a time. The daemon answers, or else has exited and takes the worker with it. */
static resource_grant ask_daemon(void *context, resource_request request)
{
    job_thread *const running = context;
    send_message(running->owner, json_pack("{s:s, s:I, s:o}", "type", "need", "id", (json_int_t)running->job,
                                           "request", resource_request_to_json(request)));
    while (sem_wait(&running->answered) != 0) {
    }
    json_t *const answer = atomic_exchange(&running->answer, NULL);
    const resource_grant grant = resource_grant_from_json(json_object_get(answer, "grant"), request.type);
    json_decref(answer);
    if (grant.bytes < request.bytes && request.type != RESOURCE_DISK) {
        json_decref(running->refused);
        running->refused = resource_request_to_json(request);
    }
    return grant;
}

static json_t *spec_of_request(const json_t *request)
{
    const char *const base = json_string_at(request, "base");
    json_t *const spec = base != NULL ? json_loads(base, 0, NULL) : json_object();
    json_object_update_new(spec, json_loads(json_string_at(request, "spec"), 0, NULL));
    return spec;
}

/* Removes the result from an outcome, and returns it as a string of JSON text; or NULL. */
static json_t *take_result(json_t *outcome)
{
    const json_t *const result = json_object_get(outcome, "result");
    char *const text = json_is_object(result) ? json_write(result) : NULL;
    json_t *const taken = text != NULL ? json_string_nocheck(text) : NULL;
    free(text);
    json_object_del(outcome, "result");
    return taken;
}

static void run_request(job_thread *self)
{
    json_t *const request = self->request;
    json_t *const spec = spec_of_request(request);
    const job_request attempt = {
        .spec = spec,
        .find_simulation = simulation_for,
        .inputs = json_object_get(request, "inputs"),
        .folder = json_string_at(request, "folder"),
        .memory_bytes = json_integer_at(request, "memory_bytes"),
        .host_bytes = json_integer_at(request, "host_bytes"),
        .seconds_allowed = json_number_at(request, "seconds_allowed"),
        .user = json_integer_at(request, "user"),
        .checkpoints = json_string_at(request, "checkpoints"),
        .checkpoint_seconds = json_number_at(request, "checkpoint_s"),
        .park_grace_seconds = PARK_GRACE_SECONDS,
        .on_progress = send_progress,
        .on_checkpoint_failed = send_checkpoint_failed,
        .on_overrun = json_true_at(request, "small") ? send_overrun : NULL,
        .ask_for_memory = ask_daemon,
        .ask_for_disk = json_true_at(request, "has_quota") ? ask_daemon : NULL,
        .context = self,
    };
    failure why;
    json_t *const outcome = run_job(&self->slot, &attempt, &why);
    if (why.code == FAIL_DEVICE_FAULT) {
        exit_unavailable(self->owner, &why);
    }
    json_decref(spec);
    json_decref(request);
    json_t *const result = take_result(outcome);

    /* A job is often parked so that its memory can go to another program. */
    if (self->slot.interrupt == INTERRUPT_PARK) {
        device_trim(&self->owner->hardware);
    }

    json_t *const refused = self->refused;
    self->refused = NULL;

    /* Freed first, since the daemon may send the next job as soon as it hears. */
    const json_int_t id = atomic_exchange(&self->job, 0);
    json_t *const message =
        json_pack("{s:s, s:I, s:f, s:o, s:o*, s:o*}", "type", "ended", "id", id, "compute_s",
                  self->slot.compute_seconds, "outcome", outcome, "result", result, "refused", refused);
    send_message(self->owner, why.code == FAIL_OUT_OF_MEMORY ? with_memory(self->owner, message) : message);
}

static void *run_job_thread(void *context)
{
    job_thread *const self = context;
    failure why;
    if (!job_slot_open(&self->slot, &self->owner->hardware, &self->owner->turns, &why)) {
        exit_unavailable(self->owner, &why);
    }
    pthread_barrier_wait(&self->owner->opened);
    for (;;) {
        if (sem_wait(&self->wake) == 0) {
            run_request(self);
        }
    }
    return NULL;
}

static void start_job(struct worker *self, json_t *request)
{
    const json_int_t stream = json_integer_at(request, "stream");
    if (stream < 0 || stream >= self->thread_count || self->threads[stream].job != 0) {
        die("the daemon named a stream that is not free");
    }
    job_thread *const chosen = &self->threads[stream];
    chosen->request = request;
    chosen->slot.interrupt = INTERRUPT_NONE;
    chosen->job = json_integer_at(request, "id");
    self->used_at = clock_seconds();
    sem_post(&chosen->wake);
}

static void interrupt_job(struct worker *self, json_int_t id, interrupt_request wanted)
{
    for (int i = 0; i < self->thread_count; i++) {
        if (self->threads[i].job == id) {
            job_slot_interrupt(&self->threads[i].slot, wanted);
        }
    }
}

/* Takes the reference to `message`. */
static void pass_on_grant(struct worker *self, json_t *message)
{
    for (int i = 0; i < self->thread_count; i++) {
        if (self->threads[i].job == json_integer_at(message, "id")) {
            atomic_store(&self->threads[i].answer, message);
            sem_post(&self->threads[i].answered);
            return;
        }
    }
    json_decref(message);
}

static void receive(struct worker *self, message_inbox *inbox)
{
    size_t size = 0;
    char *const space = message_inbox_space(inbox, &size);
    const ssize_t count = read(WORKER_CHANNEL, space, size);
    if (count <= 0) {
        _exit(EXIT_SUCCESS);
    }
    inbox->end += (size_t)count;
    for (json_t *message = message_inbox_take(inbox); message != NULL; message = message_inbox_take(inbox)) {
        if (message_is(message, "run")) {
            start_job(self, message);
        } else if (message_is(message, "grant")) {
            pass_on_grant(self, message);
        } else {
            interrupt_job(self, json_integer_at(message, "id"),
                          message_is(message, "park") ? INTERRUPT_PARK : INTERRUPT_CANCEL);
            json_decref(message);
        }
    }
    if (inbox->broken) {
        die("the daemon sent something that is not a message");
    }
}

static void send_heartbeat(struct worker *self, double now)
{
    double stalled = 0;
    for (int i = 0; i < self->thread_count; i++) {
        stalled = fmax(stalled, job_slot_stalled_seconds(&self->threads[i].slot, now));
        self->used_at = self->threads[i].job != 0 ? now : self->used_at;
    }
    if (now - self->used_at >= IDLE_CHECK_SECONDS) {
        failure why;
        /* A card that another program has filled is not a broken one. */
        if (!device_self_test(&self->hardware, &why) && why.code != FAIL_OUT_OF_MEMORY) {
            exit_unavailable(self, &why);
        }
        device_trim(&self->hardware);
        self->used_at = now;
    }
    send_message(self, with_memory(self, json_pack("{s:s, s:f}", "type", "alive", "stalled_s", stalled)));
}

static void *watch_sensors(void *context)
{
    struct worker *const self = context;
    failure why;
    const sensors *const card = sensors_open(self->hardware.pci_bus_id, &why);
    if (card == NULL) {
        fprintf(stderr, "gpusim-worker: GPU %d shows no load or temperature: %s\n", self->hardware.index,
                why.detail);
        return NULL;
    }
    for (;;) {
        send_message(self, json_pack("{s:s, s:o}", "type", "sensors", "readings", sensors_read(card)));
        sleep(1);
    }
}

static void *report_compiler(void *context)
{
    struct worker *const self = context;
    for (;;) {
        failure why;
        const char *const name = compiler_name(self->hardware.architecture, (cancel_check){0}, &why);
        send_message(self, json_pack("{s:s, s:{s:s?, s:s?}}", "type", "compiler", "compiler", "name", name,
                                     "reason", name == NULL ? why.detail : NULL));
        if (name != NULL || !compiler_failure_may_pass(why.code)) {
            return NULL;
        }
        sleep(COMPILER_RETRY_SECONDS);
    }
}

static void start_thread(void *(*run)(void *context), void *context)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, context) != 0) {
        die("cannot start a thread");
    }
}

static void start_job_threads(struct worker *self)
{
    self->threads = must_allocate((size_t)self->thread_count * sizeof *self->threads);
    pthread_barrier_init(&self->opened, NULL, (unsigned)self->thread_count + 1);
    for (int i = 0; i < self->thread_count; i++) {
        self->threads[i].owner = self;
        sem_init(&self->threads[i].wake, false, 0);
        sem_init(&self->threads[i].answered, false, 0);
        start_thread(run_job_thread, &self->threads[i]);
    }
    pthread_barrier_wait(&self->opened);
}

static void tie_to_daemon(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A terminal or a service manager signals the whole group, but stopping is the daemon's business. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void serve_probe(void)
{
    tie_to_daemon();
    struct worker self = {.sending = PTHREAD_MUTEX_INITIALIZER};
    failure why = {0};
    const int count = device_count_gpus(&why);
    send_message(&self, json_pack("{s:s, s:i, s:s?, s:s}", "type", "found", "gpus", count, "code",
                                  count == 0 ? failure_name(why.code) : NULL, "reason", why.detail));
    _exit(EXIT_SUCCESS);
}

void serve(backend type, int index, int streams)
{
    tie_to_daemon();
    struct worker self = {
        .sending = PTHREAD_MUTEX_INITIALIZER, .thread_count = streams, .used_at = clock_seconds()};
    failure why;
    if (!device_open(&self.hardware, type, index, &why)) {
        exit_unavailable(&self, &why);
    }
    arbiter_init(&self.turns);
    start_job_threads(&self);
    send_message(&self, json_pack("{s:s, s:s, s:I}", "type", "ready", "name", self.hardware.name,
                                  "memory_total", (json_int_t)self.hardware.memory_total));
    if (self.hardware.type == BACKEND_CUDA) {
        start_thread(watch_sensors, &self);
    }
    if (self.hardware.architecture > 0) {
        start_thread(report_compiler, &self);
    }

    message_inbox inbox = {0};
    double next_heartbeat = 0;
    for (;;) {
        const double now = clock_seconds();
        if (now >= next_heartbeat) {
            send_heartbeat(&self, now);
            next_heartbeat = now + HEARTBEAT_SECONDS;
        }
        struct pollfd channel = {.fd = WORKER_CHANNEL, .events = POLLIN};
        if (poll(&channel, 1, (int)ceil((next_heartbeat - now) * 1e3)) > 0) {
            receive(&self, &inbox);
        }
    }
}
