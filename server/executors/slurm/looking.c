/*
 * Reads and writes the submissions' folders on the thread pool, which shows a job's start and end long before
 * the next query would. The pool may read a task's list of jobs, which changes only when a look ends.
 */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/wire/task.h"
#include "server/executors/slurm/submission.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For which a node's last writes may stay unseen here, on NFS as it is usually mounted. */
static const double STORAGE_LAG_SECONDS = 90;

typedef struct look {
    cluster *owner;
    glance *glances;
    size_t count;
    json_t *begun; /* the names of the marks */
} look;

static void write_cancels(glance *self)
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

static void read_reports(glance *self)
{
    const task *const subject = self->subject;
    for (int k = subject->first; k < subject->count; k++) {
        if (subject->jobs[k] == NULL) {
            continue;
        }
        json_t *const report = task_read(subject->owner->folder, TASK_REPORT, subject->jobs[k]->place.id);
        const char *const state = json_string_at(json_object_get(report, "outcome"), "state");
        if (report == NULL || json_array_append_new(self->reports, report) != 0 || state == NULL ||
            job_state_named(state) == JOB_QUEUED) {
            return;
        }
    }
}

static void read_last_words(glance *self)
{
    char *const path = task_path(self->subject->owner->folder, TASK_LOG, self->subject->index);
    FILE *const log = fopen(path, "re");
    free(path);
    if (log != NULL) {
        const size_t room = sizeof self->last_words - 1;
        fseek(log, -(long)room, SEEK_END); /* which leaves a shorter one at its start */
        self->last_words[fread(self->last_words, 1, room, log)] = '\0';
        text_make_one_line(self->last_words);
        fclose(log);
    }
}

static void take_marks(look *self)
{
    DIR *const marks = opendir(self->owner->marks);
    if (marks == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(marks); entry != NULL; entry = readdir(marks)) {
        if (entry->d_name[0] != '.') {
            json_array_append_new(self->begun, json_string(entry->d_name));
            unlinkat(dirfd(marks), entry->d_name, 0);
        }
    }
    closedir(marks);
}

static void visit_folders(void *context)
{
    look *const self = context;
    for (glance *one = self->glances; one < self->glances + self->count; one++) {
        /* Also from one that is over, which an administrator could have Slurm run again. */
        if (one->withdraws || one->is_over) {
            char *const order = task_path(one->subject->owner->folder, TASK_ORDER, one->subject->index);
            one->withdraws &= unlink(order) == 0 || errno == ENOENT;
            free(order);
        }
        write_cancels(one);
        read_reports(one);
        if (one->is_over) {
            read_last_words(one);
        }
    }
    take_marks(self);
}

/* Returns whether that is news. */
static bool note_mark(const cluster *self, const char *mark)
{
    char *const name = must_copy(mark);
    char *index_text = name;
    const submission *const found = submission_named(self, strsep(&index_text, "."));
    const long index = index_text != NULL ? strtol(index_text, NULL, 10) : -1;
    task *const begun = submission_task(found, index);
    free(name);
    if (begun == NULL || begun->has_begun) {
        return false;
    }
    begun->has_begun = true;
    return true;
}

static void on_visited(void *context)
{
    look *const self = context;
    cluster *const owner = self->owner;
    bool has_news = false;
    /* From the last, so that jobs which go back to the front of the line keep their order. */
    for (size_t i = self->count; i-- > 0;) {
        const glance *const one = &self->glances[i];
        if (!owner->is_stopped) {
            following_apply(owner, one);
        }
        json_decref(one->cancels);
        json_decref(one->reports);
    }
    for (size_t i = 0; i < json_array_size(self->begun); i++) {
        has_news |= note_mark(owner, json_string_value(json_array_get(self->begun, i)));
    }
    json_decref(self->begun);
    free(self->glances);
    free(self);
    owner->look = NULL;
    if (has_news && !owner->is_stopped) {
        looking_start(owner);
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

static bool is_to_be_given_up(const task *one)
{
    return one->is_missing || one->on_reason != VERDICT_WAIT;
}

static glance glance_at(task *one)
{
    json_t *const cancels = json_array();
    for (int k = one->first; one->has_cancels && k < one->count; k++) {
        if (one->jobs[k] != NULL && one->jobs[k]->cancelling) {
            json_array_append_new(cancels, json_integer(one->jobs[k]->place.id));
        }
    }
    return (glance){one,
                    cancels,
                    .withdraws = is_to_be_given_up(one) && one->withdrawn_at == 0,
                    .is_over = is_over(one),
                    .is_pending_again = one->stage == SLURM_PENDING && one->listed_at > one->seen_running_at,
                    .reports = json_array()};
}

void looking_start(cluster *self)
{
    if (self->look != NULL || TAILQ_EMPTY(&self->submissions)) {
        return;
    }
    look *const made = self->look = must_allocate(sizeof *made);
    *made = (look){.owner = self, .begun = json_array()};
    for (task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        if (one->owner->is_written &&
            (one->has_begun || one->has_cancels || one->is_gone || is_to_be_given_up(one))) {
            made->glances = must_grow(made->glances, made->count, sizeof *made->glances);
            made->glances[made->count++] = glance_at(one);
        }
    }
    service_offload(self->owner, visit_folders, on_visited, made);
}
