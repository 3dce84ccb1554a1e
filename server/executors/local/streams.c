#include "server/executors/local/streams.h"

local_executor *local_executor_of(const job *subject)
{
    return (local_executor *)subject->table->executor;
}

worker *worker_of(const job *assigned)
{
    return assigned->assigned_to;
}

stream_state *stream_state_of(const job *assigned)
{
    local_executor *const self = local_executor_of(assigned);
    return &self->streams[worker_of(assigned) - self->pool->workers][assigned->slot];
}

job *streams_next_job(const local_executor *self, int *cursor)
{
    while (*cursor < self->pool->size * MAX_STREAMS) {
        sched_entry *const found = self->pool->loads[*cursor / MAX_STREAMS].running[*cursor % MAX_STREAMS];
        ++*cursor;
        if (found != NULL) {
            return (job *)found;
        }
    }
    return NULL;
}

static void send_stop(job *running, const char *type)
{
    running->entry.is_stopping = true;
    worker_send(worker_of(running),
                json_pack("{s:s, s:I}", "type", type, "id", (json_int_t)running->entry.id));
}

void stream_park(job *running)
{
    send_stop(running, "park");
}

void stream_cancel(job *running)
{
    send_stop(running, "cancel");
}
