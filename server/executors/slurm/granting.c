/* Answers a job on a node that asks for more of its user's quota. */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/wire/task.h"
#include "server/executors/slurm/submission.h"
#include "server/jobs/growth.h"

#include <stdlib.h>

typedef struct {
    queue *jobs;
    int64_t id;
    char *folder;
    json_t *content;
    bool is_written;
} grant_file;

static void write_grant(void *context)
{
    grant_file *const file = context;
    file->is_written = task_write(file->folder, TASK_GRANT, file->id, file->content, &(failure){0});
}

static void on_grant_written(void *context)
{
    grant_file *const file = context;
    const job *const subject = job_find(file->jobs, file->id);
    if (!file->is_written && subject != NULL && subject->phase == SUBMITTED) {
        subject->task->need_serial = 0; /* so that the next look answers again */
    }
    json_decref(file->content);
    free(file->folder);
    free(file);
}

static void send_grant(job *subject, resource_request request, const resource_grant *grant)
{
    const task *const holder = subject->task;
    grant_file *const file = must_allocate(sizeof *file);
    *file = (grant_file){
        .jobs = subject->owner,
        .id = subject->place.id,
        .folder = must_copy(holder->owner->folder),
        .content = json_pack("{s:{s:I, s:I}, s:o}", "need", "serial", (json_int_t)holder->need_serial,
                             "bytes", (json_int_t)request.bytes, "grant", resource_grant_to_json(grant))};
    service_offload(subject->owner->owner, write_grant, on_grant_written, file);
}

void granting_answer(job *subject, const json_t *need)
{
    task *const holder = subject->task;
    if (json_integer_at(need, "serial") != holder->need_serial) {
        holder->need_serial = json_integer_at(need, "serial");
        growth_of_disk(subject, json_integer_at(need, "bytes"), send_grant);
    }
}
