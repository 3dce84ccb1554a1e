/* Why a queued job has not started: the `waiting` key of its document. */
#include "protocol/base/json_text.h"
#include "protocol/base/text.h"
#include "server/executors/slurm/cluster.h"
#include "server/jobs/job.h"

#include <stdarg.h>

__attribute__((format(printf, 2, 3))) static json_t *reason(const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *const detail = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_pack("{s:s, s:o}", "code", code, "detail", detail);
}

static obstacle obstacle_of(const job *self, int *device)
{
    fleet *const devices = self->owner->owner->fleet;
    return scheduler_find_obstacle(&self->place, fleet_loads(devices), fleet_size(devices), device);
}

static json_t *reason_of_foreign_memory(const job *self, int device)
{
    const device_load *const load = &fleet_loads(self->owner->owner->fleet)[device];
    return reason("memory", "it waits for %s of memory, and other programs leave only %s",
                  phrase_of_bytes((double)self->place.memory_bytes).text,
                  phrase_of_bytes((double)load->memory_available).text);
}

static json_t *reason_from_scheduler(const job *self)
{
    const fleet *const devices = self->owner->owner->fleet;
    int device = 0;
    failure trouble;
    switch (obstacle_of(self, &device)) {
    case OBSTACLE_NO_DEVICE:
        return reason("no_gpu", "it waits for a GPU, and there is none: %s", fleet_missing_gpu(devices));
    case OBSTACLE_DEVICE_DOWN:
        fleet_check_device(devices, device, &trouble);
        return reason("device_down", "%s", trouble.detail);
    case OBSTACLE_FOREIGN_MEMORY:
        return reason_of_foreign_memory(self, device);
    case OBSTACLE_RESERVED_MEMORY:
        return reason("memory", "it waits for memory that running jobs have reserved");
    case OBSTACLE_TRIAL:
        return reason("turn", "a worker died, and the jobs that it had are going on one at a time");
    case OBSTACLE_TURN:
        break;
    }
    return reason("turn", "other jobs are ahead of it");
}

static json_t *reason_from_slurm(const job *self)
{
    return json_pack("{s:s, s:o}", "code", "slurm", "detail",
                     cluster_explain_wait(self->owner->cluster, self));
}

/* A sweep's children have the ids after their parent's. */
static const job *first_unended_child(const job *parent)
{
    const job *child = NULL;
    for (int64_t index = 1; child == NULL && index <= family_size(parent); index++) {
        child = job_find(parent->owner, parent->place.id + index);
    }
    return child;
}

/* `self` is NULL for a sweep whose children have all ended. */
static json_t *reason_of(const job *self)
{
    if (self == NULL || self->phase == ENDING || (self->parent != NULL && self->parent->cancelling)) {
        return reason("ending", "it has ended, and that is being stored");
    }
    if (self->phase == HELD) {
        return reason("dependency",
                      "it reads a file of another job, which must first be written and checked");
    }
    if (self->phase == SUBMITTED) {
        return reason_from_slurm(self);
    }
    if (self->owner->is_paused) {
        return reason("paused", "the daemon is paused, until an administrator runs gpusimctl resume");
    }
    if (self->phase != WAITING) {
        return reason("turn", "it is about to start");
    }
    if (self->owner->cluster != NULL) {
        return reason_from_slurm(self);
    }
    return reason_from_scheduler(self);
}

static void warn_of_foreign_memory(const job *self, json_t *row)
{
    int device = 0;
    if (self->phase == WAITING && self->owner->cluster == NULL &&
        obstacle_of(self, &device) == OBSTACLE_FOREIGN_MEMORY) {
        json_t *const warning = reason_of_foreign_memory(self, device);
        json_object_set_new(warning, "code", json_string("waiting_for_memory"));
        json_array_append_new(json_object_get(row, "warnings"), warning);
    }
}

void wait_reason_add_to_row(const job *self, json_t *row)
{
    const char *const state = json_string_at(row, "state");
    if (job_state_named(state) == JOB_QUEUED) {
        json_object_set_new(row, "waiting",
                            reason_of(self->phase == PARENT ? first_unended_child(self) : self));
        warn_of_foreign_memory(self, row);
    }
}
