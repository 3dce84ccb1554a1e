#include "gpu/runtime/run_control.h"

#include "gpu/runtime/outputs.h"
#include "gpu/runtime/park_grace.h"
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"

#include <math.h>

static const double REPORT_SECONDS = 0.1;
static const double EXCLUSIVE_SECONDS = 10;  /* for which an exclusive job may keep another user waiting */
static const double SMALL_RUN_SECONDS = 0.1; /* after which a job is not small, whatever its estimate */

/* A checkpoint would delay a park by about this much, so a large job's grace is longer by as much. */
static const double GRACE_SECONDS_A_BYTE = 1e-9;

static bool is_exclusive(const run_control *self)
{
    return self->client.mode == ACCESS_EXCLUSIVE;
}

static double seconds_left(const run_control *self)
{
    const double requested = self->request->seconds_allowed;
    const double allowed = requested > 0 ? requested : self->run->spec->timeout.value;
    return allowed > 0 ? allowed - self->run_seconds : INFINITY;
}

/* Host work that holds nobody up owes no sign of life until it is due to stop. */
static void restart_hang_timer(run_control *self, double now)
{
    job_slot *const slot = self->slot;
    if (self->host_work_depth > 0 && !is_exclusive(self)) {
        /* Stored before `interrupt` is read, so that either this or job_slot_interrupt starts the timer. */
        slot->hang_timer_start = now + fmax(seconds_left(self), 0);
        if (slot->interrupt == INTERRUPT_NONE) {
            return;
        }
    }
    slot->hang_timer_start = now;
}

double run_control_seconds(run_control *self)
{
    const double now = clock_seconds();
    self->run_seconds += now - self->counted_at;
    self->counted_at = now;
    restart_hang_timer(self, now);
    return self->run_seconds;
}

double run_control_progress(const run_control *self)
{
    return self->run->steps > 0 ? (double)self->history.steps_done / (double)self->run->steps : 0;
}

void run_control_report(run_control *self)
{
    const job_request *const request = self->request;
    self->reported_at = clock_seconds();
    if (request->on_progress != NULL) {
        request->on_progress(request->context,
                             (progress_report){run_control_progress(self), run_control_seconds(self),
                                               self->compute_seconds, self->run->interim});
    }
}

void run_control_report_if_due(run_control *self)
{
    if (clock_seconds() - self->reported_at >= REPORT_SECONDS) {
        run_control_report(self);
    }
}

static void report_overrun(run_control *self)
{
    const job_request *const request = self->request;
    if (request->on_overrun != NULL && !self->has_overrun && self->run_seconds > SMALL_RUN_SECONDS) {
        self->has_overrun = true;
        request->on_overrun(request->context);
    }
}

/* Where the device is the CPU, host work takes the cores that other users' slices need. */
static void charge_host_time(run_control *self)
{
    const double uncharged = run_control_seconds(self) - self->compute_seconds - self->host_seconds;
    if (uncharged <= 0) {
        return;
    }
    if (self->host_work_depth > 0 && job_slot_device(self->slot)->type == BACKEND_CPU) {
        arbiter_charge(self->slot->turns, &self->client, uncharged);
    } else {
        arbiter_charge_host(self->slot->turns, &self->client, uncharged);
    }
    self->host_seconds += uncharged;
}

static void acquire_device(run_control *self, access_mode mode)
{
    self->slot->hang_timer_start = 0;
    arbiter_acquire(self->slot->turns, &self->client, mode, &self->slot->interrupt);
    self->counted_at = clock_seconds();
    restart_hang_timer(self, self->counted_at);
}

static bool stays_exclusive(run_control *self)
{
    if (!is_exclusive(self)) {
        return false;
    }
    if (self->run_seconds < EXCLUSIVE_SECONDS || !arbiter_has_other_user(self->slot->turns, &self->client)) {
        return true;
    }
    run_warn(self->run, "shared", "after %.0f s the device was shared with another user's job",
             self->run_seconds);
    return false;
}

/* An exclusive job keeps the device. Any other goes to the back of the queue, and waits unless suspended. */
static void change_access(run_control *self, access_mode mode)
{
    report_overrun(self);
    if (stays_exclusive(self)) {
        return;
    }
    if (mode == ACCESS_SUSPENDED) {
        arbiter_suspend(self->slot->turns, &self->client);
    } else {
        acquire_device(self, mode);
    }
}

static bool is_past_grace(run_control *self)
{
    const job_request *const request = self->request;
    if (request->park_grace_seconds == 0) {
        return false;
    }
    if (self->park_deadline == 0) {
        const double first =
            request->park_grace_seconds + GRACE_SECONDS_A_BYTE * self->run->spec->cost.memory_bytes;
        self->park_deadline = clock_seconds() + park_grace_seconds(request->checkpoints, first);
    }
    self->is_grace_used_up = clock_seconds() >= self->park_deadline;
    return self->is_grace_used_up;
}

static bool must_park_unsaved(run_control *self)
{
    switch (self->phase) {
    case PHASE_SET_UP:
        return true;
    case PHASE_STEP:
        return is_past_grace(self);
    case PHASE_OUTPUT:
        /* One that has overrun may hold the stream for small jobs, which must not wait. */
        return self->has_overrun || is_past_grace(self);
    default:
        return false;
    }
}

static bool may_go_on(run_control *self)
{
    run_control_seconds(self);
    if (seconds_left(self) < 0) {
        return fail(&self->interruption, FAIL_TIMEOUT, NULL,
                    "the job used up its time when it was %.3g%% done", 100 * run_control_progress(self));
    }
    const int interrupt = self->slot->interrupt; /* read once, as a park may become a cancel */
    if (interrupt == INTERRUPT_CANCEL) {
        return fail(&self->interruption, FAIL_CANCELLED, NULL, "cancelled");
    }
    if (interrupt == INTERRUPT_PARK && must_park_unsaved(self)) {
        self->is_parked = true;
        return false;
    }
    return outputs_check(self->run->files, &self->interruption);
}

static bool yield(run_control *self, access_mode mode)
{
    charge_host_time(self);
    change_access(self, mode);
    return may_go_on(self);
}

void run_control_begin(run_control *self, job_run *run, job_slot *slot, const job_request *request)
{
    *self = (run_control){
        .run = run,
        .slot = slot,
        .request = request,
        .client = {.user = request->user, .priority = (int)json_integer_at(request->spec, "priority")},
        .phase = PHASE_SET_UP,
        .reported_at = clock_seconds(),
    };
    acquire_device(self, json_true_at(request->spec, "exclusive") ? ACCESS_EXCLUSIVE : ACCESS_SHARED);
}

void run_control_end(run_control *self)
{
    charge_host_time(self);
    self->slot->hang_timer_start = 0;
    self->slot->compute_seconds = self->compute_seconds;
    arbiter_release(self->slot->turns, &self->client);
    self->has_released = true;
}

void run_control_await_disk(run_control *self)
{
    self->slot->hang_timer_start = 0;
    if (!self->has_released && !is_exclusive(self)) {
        arbiter_suspend(self->slot->turns, &self->client);
    }
}

static access_mode slice_access(const run_control *self)
{
    return self->run->stream->fills_device ? ACCESS_TURN : ACCESS_SHARED;
}

bool run_control_await_slice(run_control *self)
{
    return yield(self, slice_access(self));
}

/* Waits for the work queued since the device's timer started, and counts it. */
static bool count_device_time(run_control *self)
{
    double seconds = 0;
    if (!device_stop_timer(self->run->stream, &seconds)) {
        return false;
    }
    self->history.compute_seconds += seconds;
    self->compute_seconds += seconds;
    arbiter_charge(self->slot->turns, &self->client, seconds);
    return true;
}

void run_control_begin_step(run_control *self)
{
    self->phase = PHASE_STEP;
    device_start_timer(self->run->stream);
}

bool run_control_end_step(run_control *self)
{
    self->phase = PHASE_BETWEEN_SLICES;
    return count_device_time(self) && !run_control_has_stopped(self);
}

bool run_keep_going(job_run *run)
{
    run_control *const self = run->control;

    /*
     * The daemon charges the user for host time as it is reported. A report with no device time would be
     * taken for the one that follows a restored checkpoint.
     */
    const bool is_in_kind = self->phase == PHASE_STEP || self->phase == PHASE_OUTPUT;
    if (is_in_kind && self->compute_seconds > 0) {
        run_control_report_if_due(self);
    }
    return yield(self, self->host_work_depth > 0 ? ACCESS_SUSPENDED : ACCESS_SHARED);
}

void run_begin_host_work(job_run *run)
{
    run_control *const self = run->control;
    if (self->host_work_depth > 0) {
        self->host_work_depth++;
        return;
    }
    if (self->phase == PHASE_STEP) {
        count_device_time(self); /* the stream keeps a fault for the end of the step */
    }
    charge_host_time(self);
    self->host_work_depth = 1;
    change_access(self, ACCESS_SUSPENDED);
    restart_hang_timer(self, clock_seconds());
}

bool run_end_host_work(job_run *run)
{
    run_control *const self = run->control;
    if (self->host_work_depth > 1) {
        self->host_work_depth--;
        return run_keep_going(run);
    }
    charge_host_time(self);
    self->host_work_depth = 0;
    const bool is_in_step = self->phase == PHASE_STEP;
    change_access(self, is_in_step ? slice_access(self) : ACCESS_SHARED);
    if (is_in_step) {
        device_start_timer(run->stream);
    }
    return may_go_on(self);
}
