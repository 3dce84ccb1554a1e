/* A job's way onto a device and off it again: starting, parking, and what the workers say. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/portable.h"
#include "protocol/wire/message.h"
#include "server/executors/slurm/cluster.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/growth.h"
#include "server/jobs/job.h"
#include "server/store/records.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_STRIKES = 2,
    MEMORY_STEPS = 16 /* a job that has run out asks next for at least this share of its device */
};

/* Progress is reported only every so often, so a death may have come a little after the last report. */
static const double TRIAL_MARGIN_SECONDS = 1;

static device_load *load_under(const job *self)
{
    return &fleet_loads(self->owner->owner->fleet)[self->device];
}

job *running_next(const queue *self, int *cursor)
{
    const device_load *const loads = fleet_loads(self->owner->fleet);
    while (*cursor < fleet_size(self->owner->fleet) * MAX_STREAMS) {
        ticket *const found = loads[*cursor / MAX_STREAMS].running[*cursor % MAX_STREAMS];
        ++*cursor;
        if (found != NULL) {
            return (job *)found;
        }
    }
    return NULL;
}

void running_vacate(job *self)
{
    scheduler_vacate(load_under(self), self->stream);
}

void running_line_up(job *self, bool has_run)
{
    self->phase = WAITING;
    const bool has_moved = placement_choose(self);
    scheduler_add(&self->owner->waiting, &self->place, has_run && !has_moved, clock_seconds());
}

void running_summon(job *self, const char *summons)
{
    self->place.is_leaving = true;
    fleet_send(self->owner->owner->fleet, self->device,
               json_pack("{s:s, s:I}", "type", summons, "id", (json_int_t)self->place.id));
}

/* --- Starting --- */

static json_t *run_message(const job *self, json_t *rows)
{
    const service *const daemon = self->owner->owner;
    json_t *const inputs = json_object();
    for (size_t i = 1; i < json_array_size(rows); i++) {
        const json_t *const input = json_array_get(rows, i);
        json_object_set_new(inputs, json_string_at(input, "key"), folders_input(&daemon->folders, input));
    }
    const double seconds_left = self->timeout > 0 ? fmax(self->timeout - self->earlier_seconds, 1e-9) : 0;
    char *const folder = folders_attempt(&daemon->folders, self->place.id, self->attempts);
    char *const checkpoints = folders_checkpoints(&daemon->folders, self->place.id);
    json_t *const message = json_pack(
        "{s:s, s:I, s:i, s:I, s:o, s:s, s:s, s:f, s:f, s:b}", "type", "run", "id", (json_int_t)self->place.id,
        "stream", self->stream, "user", (json_int_t)self->who->number, "inputs", inputs, "folder", folder,
        "checkpoints", checkpoints, "checkpoint_s", daemon->settings.checkpoint_interval, "seconds_allowed",
        seconds_left, "small", self->place.small);
    json_object_update(message, json_array_get(rows, 0)); /* spec and base */
    const int64_t host_part = load_under(self)->type == BACKEND_CPU ? self->place.host_bytes : 0;
    json_object_update_new(message, json_pack("{s:I, s:I, s:b}", "memory_bytes",
                                              (json_int_t)(self->place.reserved_bytes - host_part),
                                              "host_bytes", (json_int_t)self->place.host_bytes, "has_quota",
                                              daemon->settings.disk_quota > 0));
    free(folder);
    free(checkpoints);
    return message;
}

static void take_back(job *self)
{
    running_vacate(self);
    running_line_up(self, true);
}

static void begin_attempt(job *self, json_t *rows)
{
    service *const owner = self->owner->owner;
    self->phase = RUNNING;
    self->attempts++;
    self->charged_seconds = -1;
    job_note_start(self, fleet_describe_stream(owner->fleet, self->device, self->stream),
                   clock_microseconds_since_1970());
    fleet_send(owner->fleet, self->device, run_message(self, rows));
}

/* The job still exists: a record of its end would be answered after this. */
static void on_order_loaded(void *context, json_t *rows, const failure *why)
{
    job *const self = context;
    service *const owner = self->owner->owner;
    if (self->phase != LOADING) {
        return;
    }
    if (owner->stopping || self->owner->is_paused || !load_under(self)->ready) {
        take_back(self);
        running_dispatch(self->owner);
    } else if (rows == NULL) {
        job_end_failed(self, why);
        running_dispatch(self->owner);
    } else {
        begin_attempt(self, rows);
    }
}

static void start(job *self, int device, double now)
{
    self->phase = LOADING;
    self->device = device;
    self->waited_seconds = now - self->place.since;
    self->stream = scheduler_start(&self->owner->waiting, &self->place, load_under(self), now);
    if (self->spec == NULL) {
        records_load_order(self->owner->owner->store, self->place.id,
                           (store_listener){on_order_loaded, self});
        return;
    }
    json_t *const rows = json_pack("[{s:o}]", "spec", self->spec);
    self->spec = NULL;
    begin_attempt(self, rows);
    json_decref(rows);
}

void running_dispatch(queue *self)
{
    if (self->is_paused || self->owner->stopping) {
        return;
    }
    if (self->cluster != NULL) {
        cluster_dispatch(self->cluster);
        return;
    }
    placement_review(self);
    const device_load *const loads = fleet_loads(self->owner->fleet);
    const int count = fleet_size(self->owner->fleet);
    const double now = clock_seconds();
    int device = 0;
    ticket *next = NULL;
    while ((next = scheduler_pick(&self->waiting, loads, count, now, &device)) != NULL) {
        if (next->memory_bytes <= loads[device].memory_limit) {
            start((job *)next, device, now);
            continue;
        }
        /* It was accepted when the daemon had more. */
        failure why;
        const backend type = next->owner->type;
        fail_for_memory(&why, FAIL_OUT_OF_MEMORY, (double)next->memory_bytes,
                        largest_memory(loads, count, type), type);
        job_end_failed((job *)next, &why);
    }
    job *const yielding = (job *)scheduler_pick_to_park(&self->waiting, loads, count, now);
    if (yielding != NULL && yielding->phase == RUNNING) {
        running_summon(yielding, "park");
    }
}

/* --- Going back to the queue --- */

/* After it has been vacated. `progress` is what it is known to go on from. */
static void requeue(job *self, double progress, const char *reason)
{
    self->earlier_seconds += self->run_seconds;
    self->run_seconds = 0;
    self->progress = progress;
    job_set_state(self, JOB_QUEUED, reason);
    records_requeue_job(self->owner->owner->store, self->place.id, progress, self->earlier_seconds);
    cleanup_empty_trash(self->owner->owner->cleanup);
    running_line_up(self, true);
}

static void interrupt(job *self, const char *reason)
{
    if (self->cancelling) {
        job_end_cancelled(self);
        return;
    }
    if (self->place.suspect && self->place.strikes + 1 == MAX_STRIKES) {
        failure why;
        fail(&why, FAIL_DEVICE_FAULT, NULL, "the device failed under this job %d times in a row: %s",
             MAX_STRIKES + 1, reason);
        job_end_failed(self, &why);
        return;
    }
    running_vacate(self);
    self->place.strikes += self->place.suspect;
    self->place.suspect = true;
    self->died_at_progress = fmax(self->died_at_progress, self->progress);
    self->trial_ends_at = TRIAL_MARGIN_SECONDS;
    requeue(self, 0, reason);
}

/* It could not grow beside the other jobs. */
static void wait_for_room_to_grow(job *self, resource_request refused)
{
    running_vacate(self);
    growth_reserve_for_retry(self, refused);
    requeue(self, 0, "it outgrew its memory");
}

/* The device itself had none left, though the job kept within its reservation. What is free is tried first.
 */
static void wait_for_memory(job *self)
{
    const device_load *const load = load_under(self);
    const int64_t had = self->place.memory_bytes;
    running_vacate(self);
    if (had <= load->memory_available) {
        const int64_t wanted = greater(2 * had, load->memory_limit / MEMORY_STEPS);
        self->place.memory_bytes = lesser(
            wanted, had < load->memory_available / 8 * 7 ? load->memory_available : load->memory_limit);
    }
    requeue(self, 0, "it ran out of memory");
}

static bool had_whole_device(const job *self)
{
    const device_load *const load = load_under(self);
    return lesser(self->place.memory_bytes, load->memory_available) >= load->memory_limit;
}

/* --- What the workers say --- */

static void charge(job *self, const json_t *message)
{
    job_charge(self, json_number_at(message, "compute_s") - fmax(self->charged_seconds, 0));
}

static void note_progress(job *self, const json_t *message)
{
    self->charged_seconds = json_number_at(message, "compute_s");
    self->progress = json_number_at(message, "progress");
    self->run_seconds = json_number_at(message, "run_s");
    if (self->progress <= self->died_at_progress) {
        self->trial_ends_at = self->run_seconds + TRIAL_MARGIN_SECONDS;
    } else if (self->place.suspect && self->run_seconds > self->trial_ends_at) {
        scheduler_acquit(load_under(self), self->stream);
    }
    job_tell_progress(self);
}

static bool could_have_more(const job *self, const json_t *refused)
{
    return refused != NULL ? growth_fits_alone(self, resource_request_from_json(refused))
                           : !had_whole_device(self);
}

static void note_outcome(job *self, json_t *outcome, const json_t *refused)
{
    const char *const error = json_string_at(json_object_get(outcome, "error"), "code");
    const bool is_parked = job_state_named(json_string_at(outcome, "state")) == JOB_QUEUED;
    const bool may_fit_later = error != NULL && strcmp(error, failure_name(FAIL_OUT_OF_MEMORY)) == 0 &&
                               could_have_more(self, refused);
    if (!is_parked && !may_fit_later) {
        job_end(self, json_incref(outcome));
    } else if (self->cancelling) {
        job_end_cancelled(self);
    } else if (may_fit_later && refused != NULL) {
        wait_for_room_to_grow(self, resource_request_from_json(refused));
    } else if (may_fit_later) {
        wait_for_memory(self);
    } else {
        self->run_seconds = json_number_at(outcome, "run_s");
        running_vacate(self);
        requeue(self,
                fmax(json_number_at(outcome, "progress"), self->charged_seconds < 0 ? self->progress : 0),
                "it was parked");
    }
}

void running_note_checkpoint_failure(const job *self, json_t *warning)
{
    service *const daemon = self->owner->owner;
    const job_event event = job_event_of(self);
    monitor_publish_checkpoint_failure(&daemon->monitor, &event, json_string_at(warning, "detail"));
    records_note_warning(daemon->store, self->place.id, warning);
}

static void send_grant(job *self, resource_request request, const resource_grant *grant)
{
    (void)request;
    if (load_under(self)->ready) {
        fleet_send(self->owner->owner->fleet, self->device,
                   json_pack("{s:s, s:I, s:o}", "type", "grant", "id", (json_int_t)self->place.id, "grant",
                             resource_grant_to_json(grant)));
    }
}

static void answer_need(job *self, resource_request request)
{
    if (request.type == RESOURCE_DISK) {
        growth_of_disk(self, request.bytes, send_grant);
        return;
    }
    const resource_grant grant = growth_of_memory(self, request);
    send_grant(self, request, &grant);
}

static void on_message(void *context, int device, json_t *message)
{
    queue *const self = context;
    job *const subject = job_find(self, json_integer_at(message, "id"));
    if (subject == NULL || subject->phase != RUNNING || subject->device != device) {
        return;
    }
    if (message_is(message, "checkpoint_failed")) {
        running_note_checkpoint_failure(subject, json_object_get(message, "warning"));
    } else if (message_is(message, "need")) {
        answer_need(subject, resource_request_from_json(json_object_get(message, "request")));
    } else if (message_is(message, "overrun")) {
        scheduler_note_overrun(load_under(subject), subject->stream);
    } else if (message_is(message, "ended")) {
        charge(subject, message);
        json_t *const outcome = json_object_get(message, "outcome");
        json_object_set(outcome, "result", json_object_get(message, "result"));
        note_outcome(subject, outcome, json_object_get(message, "refused"));
    } else {
        charge(subject, message);
        note_progress(subject, message);
    }
    running_dispatch(self);
}

static void on_lost(void *context, int device, const char *reason)
{
    queue *const self = context;
    for (int stream = 0; stream < MAX_STREAMS; stream++) {
        job *const lost = (job *)fleet_loads(self->owner->fleet)[device].running[stream];
        if (lost != NULL && lost->phase == RUNNING) {
            interrupt(lost, reason);
        } else if (lost != NULL) {
            take_back(lost);
        }
    }
    running_dispatch(self);
}

static void on_ready(void *context)
{
    running_dispatch(context);
}

void running_open(queue *self)
{
    fleet_listen(self->owner->fleet, (fleet_listener){on_ready, on_message, on_lost, self});
}
