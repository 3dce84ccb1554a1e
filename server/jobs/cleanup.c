#include "server/jobs/cleanup.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/store/deletions.h"

#include <inttypes.h>
#include <stdlib.h>

static const uint64_t EXPIRY_INTERVAL_MS = UINT64_C(3600) * 1000;
static const uint64_t RETRY_MS = 10000;
static const double UPLOAD_DAYS = 1;

struct cleanup {
    runtime *runtime;
    store *store;
    const folders *folders;
    counters *counts;
    uv_timer_t timer;
    bool emptying;
    bool has_new_trash;
    bool keeps_files;
    json_t *trash; /* the page that the pool is deleting */
};

static void list_trash(cleanup *self);

static void on_trash_rows_deleted(void *context, json_t *rows, const failure *why)
{
    (void)why;
    cleanup *const self = context;
    self->emptying = rows != NULL;
    if (self->emptying) {
        list_trash(self);
    }
}

static void delete_files(void *context)
{
    const cleanup *const self = context;
    for (size_t i = 0; i < json_array_size(self->trash); i++) {
        char *const path =
            folders_path(self->folders, json_string_at(json_array_get(self->trash, i), "path"));
        folder_remove(path);
        free(path);
    }
}

static void on_files_deleted(void *context)
{
    cleanup *const self = context;
    const json_t *const last = json_array_get(self->trash, json_array_size(self->trash) - 1);
    deletions_forget_trash(self->store, json_integer_at(last, "id"),
                           (store_listener){on_trash_rows_deleted, self});
    json_decref(self->trash);
}

static void on_trash_listed(void *context, json_t *rows, const failure *why)
{
    (void)why;
    cleanup *const self = context;
    if (json_array_size(rows) > 0 && !self->runtime->stopping && !self->keeps_files) {
        self->trash = json_incref(rows);
        runtime_offload(self->runtime, delete_files, on_files_deleted, self);
    } else if (self->has_new_trash) {
        list_trash(self);
    } else {
        self->emptying = false;
    }
}

static void list_trash(cleanup *self)
{
    self->emptying = true;
    self->has_new_trash = false;
    deletions_list_trash(self->store, (store_listener){on_trash_listed, self});
}

void cleanup_empty_trash(cleanup *self)
{
    self->has_new_trash = true;
    if (!self->emptying) {
        list_trash(self);
    }
}

void cleanup_keep_files(cleanup *self, bool is_kept)
{
    self->keeps_files = is_kept;
    cleanup_empty_trash(self);
}

static void expire(uv_timer_t *timer);

/* Deleted jobs that were queued belong to a partly stored sweep, and were never counted. */
static void count_deleted(cleanup *self, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *const row = json_array_get(rows, i);
        const char *const state = json_string_at(row, "state");
        if (state != NULL && job_state_named(state) != JOB_QUEUED) {
            self->counts->jobs[job_state_named(state)] -= json_integer_at(row, "count");
        }
    }
}

static void reclaim_space(cleanup *self)
{
    cleanup_empty_trash(self);
    store_shrink(self->store);
}

typedef struct {
    cleanup *cleanup;
    int64_t sweep;
    runtime_task *then;
    void *context;
} purge;

static void on_page_purged(void *context, json_t *rows, const failure *why)
{
    purge *const self = context;
    count_deleted(self->cleanup, rows);
    if (json_array_size(rows) > 0 && !self->cleanup->runtime->stopping) {
        deletions_purge_sweep(self->cleanup->store, self->sweep, (store_listener){on_page_purged, self});
        return;
    }
    if (rows == NULL) {
        log_line("the rest of sweep %" PRId64 " will be deleted later: %s", self->sweep, why->detail);
        uv_timer_start(&self->cleanup->timer, expire, RETRY_MS, EXPIRY_INTERVAL_MS);
    }
    reclaim_space(self->cleanup);
    if (self->then != NULL) {
        self->then(self->context);
    }
    free(self);
}

void cleanup_purge_sweep(cleanup *self, int64_t id, runtime_task *then, void *context)
{
    purge *const started = must_allocate(sizeof *started);
    *started = (purge){self, id, then, context};
    deletions_purge_sweep(self->store, id, (store_listener){on_page_purged, started});
}

void cleanup_note_deleted(cleanup *self, const json_t *rows)
{
    count_deleted(self, rows);
    reclaim_space(self);
}

static void on_marked_listed(void *context, json_t *rows, const failure *why)
{
    (void)why;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        cleanup_purge_sweep(context, json_integer_at(json_array_get(rows, i), "sweep"), NULL, NULL);
    }
}

static void on_expired(void *context, json_t *rows, const failure *why)
{
    cleanup *const self = context;
    if (rows == NULL) {
        log_line("cannot delete what has expired: %s", why->detail);
    }
    cleanup_note_deleted(self, rows);
    if (json_array_size(rows) > 0) {
        expire(&self->timer);
    } else {
        deletions_list_marked(self->store, (store_listener){on_marked_listed, self});
    }
}

static void expire(uv_timer_t *timer)
{
    cleanup *const self = timer->data;
    if (!self->runtime->stopping) {
        deletions_expire(self->store, self->runtime->settings.keep_days, UPLOAD_DAYS,
                         (store_listener){on_expired, self});
    }
}

cleanup *cleanup_open(runtime *daemon, store *records, const folders *paths, counters *counts)
{
    cleanup *const self = must_allocate(sizeof *self);
    *self = (cleanup){.runtime = daemon, .store = records, .folders = paths, .counts = counts};
    uv_timer_init(&daemon->loop, &self->timer);
    self->timer.data = self;
    return self;
}

void cleanup_start(cleanup *self)
{
    uv_timer_start(&self->timer, expire, 0, EXPIRY_INTERVAL_MS);
}

void cleanup_close(cleanup *self)
{
    close_and_free(&self->timer);
}
