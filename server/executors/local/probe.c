#include "server/executors/local/probe.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/backend.h"
#include "protocol/wire/message.h"
#include "server/base/log.h"
#include "server/executors/local/child.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Loading the driver can take this long on a machine with many cards. */
static const double MAX_TRY_SECONDS = 60;

/* Between tries, doubling from the one to the other. */
static const double MIN_BACKOFF_SECONDS = 0.5;
static const double MAX_BACKOFF_SECONDS = 30;

struct probe {
    runtime *runtime;
    probe_listener listener;
    child *process;  /* until it is gone, so that tries which are stuck in the driver do not pile up */
    bool is_awaited; /* this try has not answered */
    bool has_answered;
    double started_at;
    double start_at; /* of the next try; infinite if there is to be none */
    double backoff_seconds;
    failure why; /* FAIL_NOT_FOUND on a machine that has no GPU, FAIL_UNSUPPORTED in a build without CUDA */
};

static void record_no_gpu(probe *self, failure_code code, const char *reason)
{
    const bool has_changed = strcmp(reason, self->why.detail) != 0;
    fail(&self->why, code, NULL, "%s", reason);
    self->is_awaited = false;
    self->has_answered = true;
    self->start_at = code == FAIL_UNSUPPORTED ? INFINITY : clock_seconds() + self->backoff_seconds;
    self->backoff_seconds = fmin(2 * self->backoff_seconds, MAX_BACKOFF_SECONDS);
    if (has_changed && self->runtime->settings.backend != BACKEND_CUDA) {
        log_line("jobs will run on the CPU%s: %s", isinf(self->start_at) ? "" : " until a GPU is found",
                 reason);
    }
}

static failure_code code_in(const json_t *message)
{
    if (message_has_code(message, FAIL_UNSUPPORTED)) {
        return FAIL_UNSUPPORTED;
    }
    return message_has_code(message, FAIL_NOT_FOUND) ? FAIL_NOT_FOUND : FAIL_UNAVAILABLE;
}

static void on_message(void *context, json_t *message)
{
    probe *const self = context;
    if (!self->is_awaited || !message_is(message, "found")) {
        return;
    }
    const int count = (int)json_integer_at(message, "gpus");
    if (count == 0) {
        record_no_gpu(self, code_in(message), json_string_at(message, "reason"));
        return;
    }
    self->is_awaited = false;
    self->has_answered = true;
    self->start_at = INFINITY;
    self->why = (failure){0};
    self->listener.on_found(self->listener.context, count);
}

static void on_disconnect(void *context)
{
    (void)context;
}

static void on_exited(void *context, const char *how)
{
    probe *const self = context;
    self->process = NULL;
    if (self->is_awaited) {
        char *const reason = must_format("the search for GPUs %s", how);
        record_no_gpu(self, FAIL_UNAVAILABLE, reason);
        free(reason);
    }
}

static void start_try(probe *self)
{
    const char *const arguments[] = {self->runtime->settings.worker, "probe", NULL};
    const child_listener listener = {on_message, on_disconnect, on_exited, self};
    failure why;
    self->is_awaited = true;
    self->started_at = clock_seconds();
    self->process = child_start(&self->runtime->loop, arguments, listener, &why);
    if (self->process == NULL) {
        /* That says nothing about the GPUs, so an earlier answer stands. */
        const failure known = self->has_answered ? self->why : why;
        record_no_gpu(self, known.code, known.detail);
    }
}

probe *probe_open(runtime *daemon, probe_listener listener)
{
    probe *const self = must_allocate(sizeof *self);
    *self = (probe){.runtime = daemon, .listener = listener, .backoff_seconds = MIN_BACKOFF_SECONDS};
    fail(&self->why, FAIL_UNAVAILABLE, NULL, "the NVIDIA driver has not answered yet");
    start_try(self);
    return self;
}

void probe_supervise(probe *self, double now)
{
    if (self->process == NULL && now >= self->start_at) {
        start_try(self);
    } else if (self->process != NULL && now - self->started_at > MAX_TRY_SECONDS) {
        if (self->is_awaited) {
            record_no_gpu(self, FAIL_UNAVAILABLE, "the search for GPUs hung");
        }
        child_kill(self->process);
    }
}

bool probe_has_answered(const probe *self)
{
    return self->has_answered;
}

const char *probe_reason(const probe *self)
{
    return self->why.detail;
}

bool probe_is_failing(const probe *self)
{
    return self->why.code == FAIL_UNAVAILABLE;
}

void probe_stop(probe *self)
{
    if (self->process != NULL) {
        child_abandon(self->process);
    }
    self->process = NULL;
}

void probe_close(probe *self)
{
    free(self);
}
