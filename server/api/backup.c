/*
 * POST and DELETE /v1/backup. A backup is a state directory inside the state directory, as of one moment.
 *
 * The store copies itself, and the files that the copy names are then linked beside it. No file is deleted
 * meanwhile, so all of them are still there. The folder gets its name only when it is whole.
 */
#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "server/api/handlers.h"
#include "server/base/log.h"
#include "server/http/reply.h"
#include "server/store/snapshot.h"

#include <stdlib.h>

typedef struct {
    request *req;
    const api_context *api;
    char *path;
    char *partial; /* in incoming/, which a start-up empties */
    failure why;
} backup;

static void release(void *context)
{
    backup *const self = context;
    free(self->path);
    free(self->partial);
    free(self);
}

/* NULL if it has refused the request. */
static backup *begin(request *req)
{
    if (req->api->is_backing_up) {
        refuse(req, FAIL_CONFLICT, "a backup is being made or deleted; try again when that has ended");
        return NULL;
    }
    req->api->is_backing_up = true;
    backup *const self = must_allocate(sizeof *self);
    *self = (backup){.req = req,
                     .api = req->api,
                     .path = folders_path(req->api->folders, "backup"),
                     .partial = folders_path(req->api->folders, "incoming/backup")};
    request_set_context(req, self, release);
    return self;
}

/* It is moved away first, so that a crash cannot leave half of one under the name of a whole one. */
static void remove_earlier(void *context)
{
    const backup *const self = context;
    char *const discarded = folders_path(self->api->folders, "incoming/earlier-backup");
    if (rename(self->path, discarded) == 0) {
        folder_remove(discarded);
    }
    free(discarded);
}

/* --- Making one --- */

static void create_folder(void *context)
{
    backup *const self = context;
    folder_create(self->partial, &self->why);
}

static void complete(void *context)
{
    backup *const self = context;
    const folders *const state = self->api->folders;
    if (self->why.code == FAIL_NONE &&
        snapshot_complete(state, self->partial, &self->api->runtime->stopping, &self->why)) {
        remove_earlier(self);
        if (rename(self->partial, self->path) == 0) {
            folder_sync(state->root, &self->why);
        } else {
            fail_errno(&self->why, "cannot create %s", self->path);
        }
    }
    folder_remove(self->partial);
}

static void on_completed(void *context)
{
    const backup *const self = context;
    self->req->api->is_backing_up = false;
    cleanup_keep_files(self->api->cleanup, false);
    if (self->why.code != FAIL_NONE) {
        reply_problem(self->req, &self->why);
        return;
    }
    log_line("%s made a backup in %s", self->req->caller.who->name, self->path);
    reply_json(self->req, MHD_HTTP_CREATED, json_pack("{s:s}", "path", self->path));
}

static void on_store_copied(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    backup *const self = context;
    self->why = *why;
    runtime_offload(self->api->runtime, complete, on_completed, self);
}

static void on_folder_created(void *context)
{
    backup *const self = context;
    if (self->why.code != FAIL_NONE) {
        on_completed(self);
        return;
    }
    char *const path = must_format("%s/jobs.db", self->partial);
    store_copy(self->api->store, path, (store_listener){on_store_copied, self});
    free(path);
}

void handle_create_backup(request *self)
{
    backup *const started = begin(self);
    if (started != NULL) {
        cleanup_keep_files(self->api->cleanup, true);
        runtime_offload(self->api->runtime, create_folder, on_folder_created, started);
    }
}

/* --- Deleting it --- */

static void on_removed(void *context)
{
    const backup *const self = context;
    self->req->api->is_backing_up = false;
    reply_empty(self->req);
}

void handle_delete_backup(request *self)
{
    backup *const started = begin(self);
    if (started != NULL) {
        runtime_offload(self->api->runtime, remove_earlier, on_removed, started);
    }
}
