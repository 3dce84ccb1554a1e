#include "server/intake/recovery.h"

#include "protocol/base/json_text.h"
#include "protocol/kinds/kinds.h"
#include "server/intake/dependents.h"
#include "server/store/records.h"

static bool recover_job(const intake_context *intake, users *all, const json_t *row, failure *why)
{
    const job_row found = {
        .id = json_integer_at(row, "id"),
        .who = users_find(all, json_string_at(row, "user")),
        .kind = kind_named(json_string_at(row, "kind")),
        .attempts = (int)json_integer_at(row, "attempts"),
        .run_seconds = json_number_at(row, "run_s"),
        .progress = json_number_at(row, "progress"),
        .parent = json_integer_at(row, "parent"),
        .children = json_integer_at(row, "children"),
        .ended = {[JOB_DONE] = json_integer_at(row, "children_done"),
                  [JOB_FAILED] = json_integer_at(row, "children_failed"),
                  [JOB_CANCELLED] = json_integer_at(row, "children_cancelled")},
        .faults = (int)json_integer_at(row, "faults"),
    };
    const job_needs needs = needs_from_json(json_object_get(row, "needs"));
    queue_add(intake->queue, &found);
    if (found.children == 0) {
        dependents_release_when_ready(intake->dependents, &found, &needs);
    }
    const char *const in_slurm = json_string_at(row, "submission");
    return in_slurm == NULL ||
           queue_adopt(intake->queue, found.id, in_slurm, (int)json_integer_at(row, "task"), why);
}

bool recover_jobs(const intake_context *intake, users *all, failure *why)
{
    json_t *rows = records_reopen(intake->store, why);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *const row = json_array_get(rows, i);
        const job_state state = job_state_named(json_string_at(row, "state"));
        queue_counts(intake->queue)[state] = state != JOB_QUEUED ? json_integer_at(row, "count") : 0;
    }
    for (int64_t last_id = 0; json_array_size(rows) > 0;) {
        json_decref(rows);
        rows = records_queued_after(intake->store, last_id, why);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *const row = json_array_get(rows, i);
            last_id = json_integer_at(row, "id");
            if (!recover_job(intake, all, row, why)) {
                json_decref(rows);
                return false;
            }
        }
    }
    json_decref(rows);
    return rows != NULL;
}
