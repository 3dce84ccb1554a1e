/*
 * The routes under /v1/uploads. The body goes to incoming/ a piece at a time, is synced, gets its row and
 * so its id, and is then renamed. A crash before the reply leaves at most a row, which expires.
 */
#include "server/store/uploads.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/sha256.h"
#include "protocol/base/text.h"
#include "server/api/handlers.h"
#include "server/api/rows.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/jobs/cleanup.h"
#include "server/store/deletions.h"
#include "server/store/quota.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    api_context *api;
    request *req;
    int64_t counted_bytes; /* in its user's uploading_bytes */
    char *path;            /* in incoming/, or NULL */
    FILE *file;
    gnutls_hash_hd_t hash; /* until the body has ended */
    sha256_text digest;
    failure why;
} upload;

static void discard(void *context)
{
    const upload *const self = context;
    if (self->file != NULL) {
        fclose(self->file);
    }
    if (self->path != NULL) {
        unlink(self->path);
    }
}

static void free_upload(void *context)
{
    upload *const self = context;
    if (self->hash != NULL) {
        sha256_end(self->hash);
    }
    free(self->path);
    free(self);
}

static void set_counted_bytes(upload *self, int64_t bytes)
{
    self->req->caller.who->uploading_bytes += bytes - self->counted_bytes;
    self->counted_bytes = bytes;
}

static void release(void *context)
{
    upload *const self = context;
    set_counted_bytes(self, 0);
    runtime_offload(self->api->runtime, discard, free_upload, self);
}

static bool create_file(upload *self)
{
    char *const path = folders_path(self->api->folders, "incoming/XXXXXX");
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        free(path);
        return false;
    }
    self->path = path;
    self->file = fdopen(descriptor, "w");
    return self->file != NULL;
}

static void write_piece(void *context)
{
    upload *const self = context;
    const size_t length = self->req->body_length;
    if ((self->file == NULL && !create_file(self)) ||
        (length > 0 && fwrite(self->req->body, 1, length, self->file) != length)) {
        fail_errno(&self->why, "cannot store the upload");
    } else {
        file_start_writeback(fileno(self->file), self->req->received - (int64_t)length, self->req->received);
    }
    gnutls_hash(self->hash, self->req->body, length);
}

static void write_last_piece(void *context)
{
    upload *const self = context;
    write_piece(self);
    self->digest = sha256_end(self->hash);
    self->hash = NULL;
    if (self->why.code == FAIL_NONE && (fflush(self->file) != 0 || fsync(fileno(self->file)) != 0)) {
        fail_errno(&self->why, "cannot store the upload");
    }
}

static void move_into_place(void *context)
{
    upload *const self = context;
    char *const folder = folders_path(self->api->folders, "uploads");
    char *const path = folders_upload(self->api->folders, self->req->id);
    if (rename(self->path, path) == 0) {
        free(self->path);
        self->path = NULL;
        folder_sync(folder, &self->why);
    } else {
        fail_errno(&self->why, "cannot store the upload");
    }
    free(path);
    free(folder);
}

static bool continue_or_refuse(upload *self)
{
    if (self->why.code != FAIL_NONE) {
        set_counted_bytes(self, 0);
        reply_problem(self->req, &self->why);
    }
    return self->why.code == FAIL_NONE;
}

static void read_more(void *context)
{
    upload *const self = context;
    self->req->body_length = 0;
    if (continue_or_refuse(self)) {
        request_continue(self->req);
    }
}

static void on_quota_checked(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    upload *const self = context;
    self->why = *why;
    read_more(self);
}

/* Refuses an upload that could not fit even if everything else were deleted. */
static bool could_fit(upload *self, int64_t bytes)
{
    const double disk = folders_space(self->api->folders).total;
    const double quota = (double)self->api->runtime->settings.disk_quota;
    const double room = quota > 0 ? fmin(disk, quota) : disk;
    if ((double)bytes > room) {
        fail(&self->why, FAIL_TOO_LARGE, NULL, "this upload is larger than %s, which is %s",
             room < disk ? "your whole quota" : "the disk", phrase_of_bytes(room).text);
    }
    return continue_or_refuse(self);
}

/* Counts the user's other uploads in flight too, so that parallel uploads cannot exceed the quota. */
static void check_quota(upload *self, int64_t bytes)
{
    const user *const who = self->req->caller.who;
    set_counted_bytes(self, bytes);
    quota_check(self->api->store, who->name, who->uploading_bytes, self->api->runtime->settings.disk_quota,
                (store_listener){on_quota_checked, self});
}

void begin_upload(request *self)
{
    upload *const file = must_allocate(sizeof *file);
    *file = (upload){.api = self->api, .req = self, .hash = sha256_begin()};
    request_set_context(self, file, release);

    const char *const type = request_header(self, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (type != NULL && strcasestr(type, "multipart/") == type) {
        refuse(self, FAIL_INVALID, "send the file itself as the body, not a form: curl --data-binary @FILE");
        return;
    }
    if (!could_fit(file, self->declared_length)) {
        return;
    }
    const double available = folders_space(self->api->folders).available;
    if ((double)self->declared_length > available) {
        refuse(self, FAIL_STORAGE, "the disk has only %s free", phrase_of_bytes(available).text);
    } else {
        check_quota(file, greater(self->declared_length, 0));
    }
}

/* A body of no declared length is held to the quota as it comes. */
static void on_piece_written(void *context)
{
    upload *const self = context;
    if (self->why.code == FAIL_NONE && self->req->received > self->counted_bytes) {
        check_quota(self, self->req->received);
    } else {
        read_more(self);
    }
}

void drain_upload(request *self)
{
    if (could_fit(self->context, self->received)) {
        runtime_offload(self->api->runtime, write_piece, on_piece_written, self->context);
    }
}

static void on_moved(void *context)
{
    upload *const self = context;
    request *const req = self->req;
    if (continue_or_refuse(self)) {
        reply_json(req, MHD_HTTP_CREATED,
                   json_pack("{s:I, s:I, s:s}", "upload", (json_int_t)req->id, "bytes",
                             (json_int_t)req->received, "sha256", self->digest.text));
        reply_header(req, MHD_HTTP_HEADER_LOCATION, "/v1/uploads/%" PRId64, req->id);
    }
}

static void on_recorded(void *context, json_t *rows, const failure *why)
{
    upload *const self = context;
    self->why = *why;
    if (continue_or_refuse(self)) {
        self->req->id = json_integer_at(json_array_get(rows, 0), "id");
        runtime_offload(self->api->runtime, move_into_place, on_moved, self);
    }
}

static void on_written(void *context)
{
    upload *const self = context;
    if (continue_or_refuse(self)) {
        set_counted_bytes(self, 0); /* the store runs later checks after this insert, and counts it itself */
        uploads_add(self->api->store, self->req->caller.who->name, self->req->received, self->digest.text,
                    self->api->runtime->settings.disk_quota, (store_listener){on_recorded, self});
    }
}

void handle_upload(request *self)
{
    if (could_fit(self->context, self->received)) {
        runtime_offload(self->api->runtime, write_last_piece, on_written, self->context);
    }
}

static char *write_list(json_t *rows)
{
    return rows_to_list("uploads", rows);
}

static void on_listed(void *context, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(context, why);
    } else {
        reply_document(context,
                       (document_reply){MHD_HTTP_OK, json_incref(rows), write_list, .is_large = true});
    }
}

static void list_uploads(request *self)
{
    uploads_list(self->api->store, caller_scope(&self->caller), (store_listener){on_listed, self});
}

void handle_list_uploads(request *self)
{
    const int64_t estimate = 4 << 20; /* for some thousands of rows, until the reply's length is known */
    request_reserve(self, estimate, list_uploads);
}

static void on_deleted(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    if (row_or_refuse(self, "upload", rows, why) != NULL) {
        cleanup_note_deleted(self->api->cleanup, rows);
        reply_empty(self);
    }
}

void handle_delete_upload(request *self)
{
    deletions_delete_upload(self->api->store, self->id, caller_scope(&self->caller),
                            (store_listener){on_deleted, self});
}
