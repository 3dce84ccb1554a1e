#include "server/executors/slurm/scan.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/wire/task.h"
#include "server/executors/slurm/task_update.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a node's last writes may stay invisible here, on NFS with the usual mount options. */
static const double STORAGE_LAG_SECONDS = 90;

typedef struct {
    cluster *cluster;
    task_snapshot *snapshots;
    size_t count;
    json_t *begun; /* the names of the markers */
} scan;

static void write_cancels(task_snapshot *self)
{
    json_t *const nothing = json_object();
    for (size_t i = json_array_size(self->cancels); i-- > 0;) {
        const int64_t id = json_integer_value(json_array_get(self->cancels, i));
        if (!task_write(self->subject->owner->folder, TASK_CANCEL, id, nothing, &(failure){0})) {
            json_array_remove(self->cancels, i);
        }
    }
    json_decref(nothing);
}

static void read_reports(task_snapshot *self)
{
    const task *const subject = self->subject;
    for (int k = subject->first; k < subject->count; k++) {
        if (subject->jobs[k] == NULL) {
            continue;
        }
        json_t *const report = task_read(subject->owner->folder, TASK_REPORT, subject->jobs[k]->entry.id);
        const char *const state = json_string_at(json_object_get(report, "outcome"), "state");
        if (report == NULL || json_array_append_new(self->reports, report) != 0 || state == NULL ||
            job_state_named(state) == JOB_QUEUED) {
            return;
        }
    }
}

static void read_log_tail(task_snapshot *self)
{
    char *const path = task_path(self->subject->owner->folder, TASK_LOG, self->subject->index);
    FILE *const log = fopen(path, "re");
    free(path);
    if (log != NULL) {
        const size_t room = sizeof self->log_tail - 1;
        fseek(log, -(long)room, SEEK_END); /* which leaves a shorter one at its start */
        self->log_tail[fread(self->log_tail, 1, room, log)] = '\0';
        text_make_one_line(self->log_tail);
        fclose(log);
    }
}

static void take_markers(scan *self)
{
    DIR *const markers = opendir(self->cluster->markers);
    if (markers == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(markers); entry != NULL; entry = readdir(markers)) {
        if (entry->d_name[0] != '.') {
            json_array_append_new(self->begun, json_string(entry->d_name));
            unlinkat(dirfd(markers), entry->d_name, 0);
        }
    }
    closedir(markers);
}

static void scan_folders(void *context)
{
    scan *const self = context;
    for (task_snapshot *one = self->snapshots; one < self->snapshots + self->count; one++) {
        /* A finished task's order is deleted too, since an administrator could requeue the task. */
        if (one->withdraws || one->is_over) {
            char *const order = task_path(one->subject->owner->folder, TASK_ORDER, one->subject->index);
            one->withdraws &= unlink(order) == 0 || errno == ENOENT;
            free(order);
        }
        write_cancels(one);
        read_reports(one);
        if (one->is_over) {
            read_log_tail(one);
        }
    }
    take_markers(self);
}

/* A marker is named SUBMISSION.INDEX. Returns whether its task was not yet known to have begun. */
static bool apply_marker(const cluster *self, const char *marker)
{
    char *const name = must_copy(marker);
    char *index_text = name;
    const slurm_submission *const found = cluster_find_submission(self, strsep(&index_text, "."));
    const long index = index_text != NULL ? strtol(index_text, NULL, 10) : -1;
    task *const begun = slurm_submission_task(found, index);
    free(name);
    if (begun == NULL || begun->has_begun) {
        return false;
    }
    begun->has_begun = true;
    return true;
}

static void on_scanned(void *context)
{
    scan *const self = context;
    cluster *const owner = self->cluster;
    bool has_new_start = false;
    /* From the last, so that jobs which go back to the front of the queue keep their order. */
    for (size_t i = self->count; i-- > 0;) {
        const task_snapshot *const one = &self->snapshots[i];
        if (!owner->is_stopped) {
            task_update(owner, one);
        }
        json_decref(one->cancels);
        json_decref(one->reports);
    }
    for (size_t i = 0; i < json_array_size(self->begun); i++) {
        has_new_start |= apply_marker(owner, json_string_value(json_array_get(self->begun, i)));
    }
    json_decref(self->begun);
    free(self->snapshots);
    free(self);
    owner->is_scanning = false;
    if (has_new_start && !owner->is_stopped) {
        scan_start(owner);
    }
}

static bool is_over(const task *one)
{
    if (one->is_gone || one->owner->is_refused) {
        return true;
    }
    return one->stage == SLURM_COMPLETED ? clock_seconds() - one->stage_since > STORAGE_LAG_SECONDS
                                         : one->stage > SLURM_COMPLETED;
}

static bool should_withdraw(const task *one)
{
    return one->is_missing || one->reason_action != ACTION_WAIT;
}

static task_snapshot snapshot_of(task *one)
{
    json_t *const cancels = json_array();
    for (int k = one->first; one->has_cancels && k < one->count; k++) {
        if (one->jobs[k] != NULL && one->jobs[k]->cancelling) {
            json_array_append_new(cancels, json_integer(one->jobs[k]->entry.id));
        }
    }
    return (task_snapshot){one,
                           cancels,
                           .withdraws = should_withdraw(one) && one->withdrawn_at == 0,
                           .is_over = is_over(one),
                           .is_pending_again =
                               one->stage == SLURM_PENDING && one->listed_at > one->seen_running_at,
                           .reports = json_array()};
}

void scan_start(cluster *self)
{
    if (self->is_scanning || TAILQ_EMPTY(&self->submissions)) {
        return;
    }
    self->is_scanning = true;
    scan *const made = must_allocate(sizeof *made);
    *made = (scan){.cluster = self, .begun = json_array()};
    for (task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        if (one->owner->is_written &&
            (one->has_begun || one->has_cancels || one->is_gone || should_withdraw(one))) {
            made->snapshots = must_grow(made->snapshots, made->count, sizeof *made->snapshots);
            made->snapshots[made->count++] = snapshot_of(one);
        }
    }
    runtime_offload(self->jobs->runtime, scan_folders, on_scanned, made);
}
