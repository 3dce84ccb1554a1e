#include "server/executors/slurm/grants.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/wire/task.h"
#include "server/jobs/disk_reservation.h"

#include <stdlib.h>

typedef struct {
    job_table *jobs;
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
    if (!file->is_written && subject != NULL && subject->phase == PHASE_ASSIGNED) {
        task_of(subject)->need_serial = 0; /* so that the next scan answers again */
    }
    json_decref(file->content);
    free(file->folder);
    free(file);
}

static void send_grant(job *subject, resource_request request, const resource_grant *grant)
{
    const task *const holder = task_of(subject);
    grant_file *const file = must_allocate(sizeof *file);
    *file = (grant_file){
        .jobs = subject->table,
        .id = subject->entry.id,
        .folder = must_copy(holder->owner->folder),
        .content = json_pack("{s:{s:I, s:I}, s:o}", "need", "serial", (json_int_t)holder->need_serial,
                             "bytes", (json_int_t)request.bytes, "grant", resource_grant_to_json(grant))};
    runtime_offload(subject->table->runtime, write_grant, on_grant_written, file);
}

void grants_answer(job *subject, const json_t *need)
{
    task *const holder = task_of(subject);
    if (json_integer_at(need, "serial") != holder->need_serial) {
        holder->need_serial = json_integer_at(need, "serial");
        disk_reservation_grow(subject, json_integer_at(need, "bytes"), send_grant);
    }
}
