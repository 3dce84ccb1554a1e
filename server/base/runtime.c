#include "server/base/runtime.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

/* Of the pool's 16, which leaves two to runtime_offload whatever users send. */
static const int THREADS_FOR[POOL_USES] = {[POOL_CHECKS] = 10, [POOL_REPLIES] = 4};

typedef struct {
    fair_task entry; /* first; its owner is NULL for a task that is no user's */
    pool_use use;
    uv_work_t request;
    runtime *runtime;
    runtime_task *work;
    runtime_task *done;
    void *context;
} offloaded_task;

static void run_task(uv_work_t *request)
{
    const offloaded_task *const task = request->data;
    task->work(task->context);
}

static void end_task(uv_work_t *request, int status);

static void start_task(offloaded_task *task)
{
    task->request.data = task;
    uv_queue_work(&task->runtime->loop, &task->request, run_task, end_task);
}

static void start_waiting_tasks(runtime *self, pool_use use)
{
    for (fair_task *next = NULL;
         (next = fair_queue_start(&self->pool_queues[use], THREADS_FOR[use])) != NULL;) {
        start_task((offloaded_task *)next);
    }
}

static void end_task(uv_work_t *request, int status)
{
    (void)status; /* tasks are never cancelled */
    offloaded_task *const task = request->data;
    if (task->entry.owner != NULL) {
        fair_queue_finish(&task->runtime->pool_queues[task->use], &task->entry);
        start_waiting_tasks(task->runtime, task->use);
    }
    task->runtime->offloaded--;
    task->done(task->context);
    free(task);
}

static offloaded_task *new_task(runtime *self, runtime_task *work, runtime_task *done, void *context)
{
    offloaded_task *const task = must_allocate(sizeof *task);
    *task = (offloaded_task){.runtime = self, .work = work, .done = done, .context = context};
    self->offloaded++;
    return task;
}

void runtime_offload(runtime *self, runtime_task *work, runtime_task *done, void *context)
{
    start_task(new_task(self, work, done, context));
}

void runtime_offload_for(runtime *self, int64_t user_number, pool_use use, runtime_task *work,
                         runtime_task *done, void *context)
{
    offloaded_task *const task = new_task(self, work, done, context);
    task->use = use;
    fair_queue_add(&self->pool_queues[use], user_number, &task->entry);
    start_waiting_tasks(self, use);
}

static void free_data(uv_handle_t *handle)
{
    free(handle->data);
}

void close_and_free(void *handle)
{
    uv_close(handle, free_data);
}
