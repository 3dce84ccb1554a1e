#include "server/service.h"

#include "protocol/memory.h"

#include <stdlib.h>

typedef struct {
    uv_work_t request;
    service *owner;
    service_task *work;
    service_task *done;
    void *context;
} offloaded_task;

static void run_task(uv_work_t *request)
{
    const offloaded_task *const task = request->data;
    task->work(task->context);
}

static void end_task(uv_work_t *request, int status)
{
    (void)status; /* tasks are never cancelled */
    offloaded_task *const task = request->data;
    task->owner->offloaded--;
    task->done(task->context);
    free(task);
}

void service_offload(service *self, service_task *work, service_task *done, void *context)
{
    offloaded_task *const task = must_allocate(sizeof *task);
    *task = (offloaded_task){{.data = task}, self, work, done, context};
    self->offloaded++;
    uv_queue_work(&self->loop, &task->request, run_task, end_task);
}

static void free_data(uv_handle_t *handle)
{
    free(handle->data);
}

void close_and_free(void *handle)
{
    uv_close(handle, free_data);
}
