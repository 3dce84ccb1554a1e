#include "server/executors/local/dispatch.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "server/executors/local/placement.h"
#include "server/jobs/attempt.h"
#include "server/store/records.h"

#include <math.h>
#include <stdlib.h>

/* `rows` is as records_load_spec gives it. */
static json_t *run_message(const job *self, int attempt, json_t *rows)
{
    const folders *const paths = self->table->folders;
    const settings *const chosen = &self->table->runtime->settings;
    json_t *const inputs = json_object();
    for (size_t i = 1; i < json_array_size(rows); i++) {
        const json_t *const input = json_array_get(rows, i);
        json_object_set_new(inputs, json_string_at(input, "key"), folders_input(paths, input));
    }
    const double seconds_left = self->timeout > 0 ? fmax(self->timeout - self->earlier_seconds, 1e-9) : 0;
    const int64_t host_part = job_is_on_cpu(self) ? self->entry.host_bytes : 0;
    char *const folder = folders_attempt(paths, self->entry.id, attempt);
    char *const checkpoints = folders_checkpoints(paths, self->entry.id);
    // clang-format off
    json_t *const message = json_pack(
        "{s:s, s:I, s:i, s:I, s:o, s:s, s:s, s:f, s:f, s:b, s:I, s:I, s:b}",
        "type", "run",
        "id", (json_int_t)self->entry.id,
        "stream", self->slot,
        "user", (json_int_t)self->who->number,
        "inputs", inputs,
        "folder", folder,
        "checkpoints", checkpoints,
        "checkpoint_s", chosen->checkpoint_interval,
        "seconds_allowed", seconds_left,
        "small", self->entry.small,
        "memory_bytes", (json_int_t)(self->entry.reserved_bytes - host_part),
        "host_bytes", (json_int_t)self->entry.host_bytes,
        "has_quota", chosen->disk_quota > 0);
    // clang-format on
    json_object_update(message, json_array_get(rows, 0)); /* spec and base */
    free(folder);
    free(checkpoints);
    return message;
}

static void send_to_worker(job *self, json_t *rows)
{
    const worker *const target = worker_of(self);
    const int attempt = self->attempts + 1;
    const int64_t started_at = clock_microseconds_since_1970();

    /* First, so that the job runs while its start is logged and stored. */
    worker_send(target, run_message(self, attempt, rows));
    json_t *const device = json_pack("{s:s, s:s?, s:i, s:i}", "backend", BACKEND_NAMES[target->load->type],
                                     "name", target->name, "index", target->index, "stream", self->slot);
    attempt_begin(self, (attempt_start){.number = attempt,
                                        .device = device,
                                        .device_label = target->label,
                                        .started_at = started_at,
                                        .waited_seconds = stream_state_of(self)->waited_seconds});
}

/* The job still exists: the store answers in order, so a record of its end would come after this. */
static void on_spec_loaded(void *context, json_t *rows, const failure *why)
{
    job *const self = context;
    if (self->phase != PHASE_ASSIGNED || self->state != JOB_QUEUED) {
        return;
    }
    if (!job_table_may_start_jobs(self->table) || !worker_of(self)->load->ready) {
        attempt_requeue(self, self->progress, NULL);
    } else if (rows == NULL) {
        job_end_failed(self, why);
    } else {
        send_to_worker(self, rows);
        return;
    }
    dispatch_jobs(local_executor_of(self));
}

static void start(job *self, worker *target, double now)
{
    const double waited_seconds = now - self->entry.since;
    self->phase = PHASE_ASSIGNED;
    self->assigned_to = target;
    self->slot = scheduler_start(&self->table->scheduler, &self->entry, target->load, now);
    *stream_state_of(self) = (stream_state){.waited_seconds = waited_seconds};
    if (self->spec == NULL) {
        records_load_spec(self->table->store, self->entry.id, (store_listener){on_spec_loaded, self});
        return;
    }
    json_t *const rows = json_pack("[{s:o}]", "spec", self->spec);
    self->spec = NULL;
    send_to_worker(self, rows);
    json_decref(rows);
}

/* For a job that was accepted when the daemon had more memory. */
static void fail_as_too_large(job *self, const worker_pool *pool)
{
    failure why;
    const backend type = self->entry.share->type;
    fail_for_memory(&why, FAIL_OUT_OF_MEMORY, (double)self->entry.memory_bytes,
                    scheduler_largest_memory(pool->loads, pool->size, type), type);
    job_end_failed(self, &why);
}

void dispatch_jobs(local_executor *self)
{
    if (!job_table_may_start_jobs(self->jobs)) {
        return;
    }
    placement_review(self);
    worker_pool *const pool = self->pool;
    const scheduler *const waiting = &self->jobs->scheduler;
    const double now = clock_seconds();
    int device = 0;
    sched_entry *next = NULL;
    while ((next = scheduler_pick(waiting, pool->loads, pool->size, now, &device)) != NULL) {
        if (next->memory_bytes <= pool->loads[device].memory_limit) {
            start((job *)next, &pool->workers[device], now);
        } else {
            fail_as_too_large((job *)next, pool);
        }
    }
    job *const victim = (job *)scheduler_pick_to_park(waiting, pool->loads, pool->size, now);
    if (victim != NULL && victim->state == JOB_RUNNING) {
        stream_park(victim);
    }
}
