#include "server/jobs/cleanup.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/jobs/queue.h"
#include "server/store/deletions.h"

#include <inttypes.h>
#include <stdlib.h>

static const uint64_t ROUND_MS = UINT64_C(3600) * 1000;
static const uint64_t RETRY_MS = 10000;
static const double UPLOAD_DAYS = 1;

struct cleanup {
    service *owner;
    uv_timer_t round;
    bool emptying;
    bool asked_again;
    json_t *trash; /* the page that the pool is deleting */
};

static void list_trash(cleanup *self);

static void on_forgotten(void *context, json_t *rows, const failure *why)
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
            folders_path(&self->owner->folders, json_string_at(json_array_get(self->trash, i), "path"));
        folder_remove(path);
        free(path);
    }
}

static void on_files_deleted(void *context)
{
    cleanup *const self = context;
    const json_t *const last = json_array_get(self->trash, json_array_size(self->trash) - 1);
    deletions_forget_trash(self->owner->store, json_integer_at(last, "id"),
                           (store_listener){on_forgotten, self});
    json_decref(self->trash);
}

static void on_trash_listed(void *context, json_t *rows, const failure *why)
{
    (void)why;
    cleanup *const self = context;
    if (json_array_size(rows) > 0 && !self->owner->stopping) {
        self->trash = json_incref(rows);
        service_offload(self->owner, delete_files, on_files_deleted, self);
    } else if (self->asked_again) {
        list_trash(self);
    } else {
        self->emptying = false;
    }
}

static void list_trash(cleanup *self)
{
    self->emptying = true;
    self->asked_again = false;
    deletions_list_trash(self->owner->store, (store_listener){on_trash_listed, self});
}

void cleanup_empty_trash(cleanup *self)
{
    self->asked_again = true;
    if (!self->emptying) {
        list_trash(self);
    }
}

static void on_round(uv_timer_t *timer);

/* The children of a sweep that was never stored whole are queued, and were never counted. */
static void count_deleted(cleanup *self, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *const row = json_array_get(rows, i);
        const char *const state = json_string_at(row, "state");
        if (state != NULL && job_state_named(state) != JOB_QUEUED) {
            queue_counts(self->owner->queue)[job_state_named(state)] -= json_integer_at(row, "count");
        }
    }
}

static void reclaim_room(cleanup *self)
{
    cleanup_empty_trash(self);
    store_shrink(self->owner->store);
}

typedef struct {
    cleanup *owner;
    int64_t sweep;
    service_task *then;
    void *context;
} purge;

static void on_page_purged(void *context, json_t *rows, const failure *why)
{
    purge *const self = context;
    service *const daemon = self->owner->owner;
    count_deleted(self->owner, rows);
    if (json_array_size(rows) > 0 && !daemon->stopping) {
        deletions_purge_sweep(daemon->store, self->sweep, (store_listener){on_page_purged, self});
        return;
    }
    if (rows == NULL) {
        log_line("the rest of sweep %" PRId64 " will be deleted later: %s", self->sweep, why->detail);
        uv_timer_start(&self->owner->round, on_round, RETRY_MS, ROUND_MS);
    }
    reclaim_room(self->owner);
    if (self->then != NULL) {
        self->then(self->context);
    }
    free(self);
}

void cleanup_purge_sweep(cleanup *self, int64_t id, service_task *then, void *context)
{
    purge *const started = must_allocate(sizeof *started);
    *started = (purge){self, id, then, context};
    deletions_purge_sweep(self->owner->store, id, (store_listener){on_page_purged, started});
}

void cleanup_note_deleted(cleanup *self, const json_t *rows)
{
    count_deleted(self, rows);
    reclaim_room(self);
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
        on_round(&self->round);
    } else {
        deletions_list_marked(self->owner->store, (store_listener){on_marked_listed, self});
    }
}

static void on_round(uv_timer_t *timer)
{
    cleanup *const self = timer->data;
    if (!self->owner->stopping) {
        deletions_expire(self->owner->store, self->owner->settings.keep_days, UPLOAD_DAYS,
                         (store_listener){on_expired, self});
    }
}

cleanup *cleanup_open(service *owner)
{
    cleanup *const self = must_allocate(sizeof *self);
    self->owner = owner;
    uv_timer_init(&owner->loop, &self->round);
    self->round.data = self;
    return self;
}

void cleanup_start(cleanup *self)
{
    uv_timer_start(&self->round, on_round, 0, ROUND_MS);
}

void cleanup_close(cleanup *self)
{
    close_and_free(&self->round);
}
