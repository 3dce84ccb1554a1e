#include "server/monitor/monitor.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

static char *write_event(const char *type, const job_news *news)
{
    char *const data = news_write(news);
    char *const text = must_format("event: %s\ndata: %s\n\n", type, data);
    free(data);
    return text;
}

static void broadcast(const monitor *self, const char *type, const job_news *news)
{
    char *text = NULL;
    const follower *one = NULL;
    LIST_FOREACH (one, &self->followers, link) {
        if ((one->job == 0 || one->job == news->id) && caller_owns(&one->asking, news->who->name)) {
            text = text != NULL ? text : write_event(type, news);
            one->on_event(one->context, text, news->outcome != NULL);
        }
    }
    free(text);
}

void monitor_note_state(monitor *self, const job_news *news)
{
    news_log(news);
    tally_note_state(&self->counts, news, clock_seconds());
    broadcast(self, "state", news);
}

void monitor_note_progress(const monitor *self, const job_news *news)
{
    broadcast(self, "progress", news);
}

void monitor_note_checkpoint_failure(monitor *self, const job_news *news, const char *detail)
{
    news_log_warning(news, "checkpoint_failed", detail);
    self->counts.checkpoint_failures++;
}

void monitor_follow(monitor *self, follower *added, const job_news *present)
{
    LIST_INSERT_HEAD(&self->followers, added, link);
    if (present != NULL) {
        char *const text = write_event("state", present);
        added->on_event(added->context, text, present->outcome != NULL);
        free(text);
    }
}

void monitor_unfollow(follower *leaving)
{
    LIST_REMOVE(leaving, link);
}

void monitor_stop(const monitor *self)
{
    const follower *one = NULL;
    LIST_FOREACH (one, &self->followers, link) {
        one->on_stop(one->context);
    }
}
