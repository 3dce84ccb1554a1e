#include "server/monitor/monitor.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

static char *write_event(const char *type, const job_event *event)
{
    char *const data = job_event_write(event);
    char *const text = must_format("event: %s\ndata: %s\n\n", type, data);
    free(data);
    return text;
}

static void broadcast(const monitor *self, const char *type, const job_event *event)
{
    char *text = NULL;
    const subscriber *each = NULL;
    LIST_FOREACH (each, &self->subscribers, link) {
        if ((each->job == 0 || each->job == event->id) && caller_owns(&each->asking, event->who->name)) {
            text = text != NULL ? text : write_event(type, event);
            each->on_event(each->context, text, event->outcome != NULL);
        }
    }
    free(text);
}

void monitor_publish_state(monitor *self, const job_event *event)
{
    job_event_log(event);
    counters_record_state(&self->counts, event, clock_seconds());
    broadcast(self, "state", event);
}

void monitor_publish_progress(const monitor *self, const job_event *event)
{
    broadcast(self, "progress", event);
}

void monitor_publish_checkpoint_failure(monitor *self, const job_event *event, const char *detail)
{
    job_event_log_warning(event, "checkpoint_failed", detail);
    self->counts.checkpoint_failures++;
}

void monitor_subscribe(monitor *self, subscriber *added, const job_event *present)
{
    LIST_INSERT_HEAD(&self->subscribers, added, link);
    if (present != NULL) {
        char *const text = write_event("state", present);
        added->on_event(added->context, text, present->outcome != NULL);
        free(text);
    }
}

void monitor_unsubscribe(subscriber *leaving)
{
    LIST_REMOVE(leaving, link);
}

void monitor_stop(const monitor *self)
{
    const subscriber *each = NULL;
    LIST_FOREACH (each, &self->subscribers, link) {
        each->on_stop(each->context);
    }
}
