#include "server/jobs/wait_reason.h"

#include <stdarg.h>

json_t *wait_reason(const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *const detail = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_pack("{s:s, s:o}", "code", code, "detail", detail);
}

json_t *wait_reason_paused(void)
{
    return wait_reason("paused", "the daemon is paused, until an administrator runs gpusimctl resume");
}

/* NULL if all have ended. */
static const job *first_unended_child(const job *parent)
{
    const job *child = NULL;
    for (int64_t index = 1; child == NULL && index <= parent->children->count; index++) {
        child = job_find(parent->table, parent->entry.id + index);
    }
    return child;
}

json_t *wait_reason_of(const job *queued)
{
    const job *const self = queued->phase == PHASE_PARENT ? first_unended_child(queued) : queued;
    if (self == NULL || self->phase == PHASE_ENDING || (self->parent != NULL && self->parent->cancelling)) {
        return wait_reason("ending", "it has ended, and that is being stored");
    }
    if (self->phase == PHASE_HELD) {
        return wait_reason("dependency",
                           "it reads a file of another job, which must first be written and checked");
    }
    if (self->phase == PHASE_WAITING && self->table->is_paused) {
        return wait_reason_paused();
    }
    return self->table->executor->ops->explain_wait(self->table->executor, self);
}
