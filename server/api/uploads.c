/*
 * The routes under /v1/uploads. The body goes to incoming/ a piece at a time, is synced, gets its row and
 * so its id, and is then renamed. A crash before the reply leaves at most a row, which expires.
 */
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "server/api/handlers.h"
#include "server/http/large_reply.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/intake/digests.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/document.h"
#include "server/store/deletions.h"
#include "server/store/records.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    service *owner;
    request *asked;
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

static void forget(void *context)
{
    upload *const self = context;
    if (self->hash != NULL) {
        sha256_end(self->hash);
    }
    free(self->path);
    free(self);
}

static void count_as(upload *self, int64_t bytes)
{
    self->asked->asking.who->uploading_bytes += bytes - self->counted_bytes;
    self->counted_bytes = bytes;
}

static void release(void *context)
{
    upload *const self = context;
    count_as(self, 0);
    service_offload(self->owner, discard, forget, self);
}

static bool create_file(upload *self)
{
    char *const path = folders_path(&self->owner->folders, "incoming/XXXXXX");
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
    const size_t length = self->asked->body_length;
    if ((self->file == NULL && !create_file(self)) ||
        (length > 0 && fwrite(self->asked->body, 1, length, self->file) != length)) {
        fail_errno(&self->why, "cannot store the upload");
    }
    gnutls_hash(self->hash, self->asked->body, length);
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
    char *const folder = folders_path(&self->owner->folders, "uploads");
    char *const path = folders_upload(&self->owner->folders, self->asked->id);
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

static bool goes_on(upload *self)
{
    if (self->why.code != FAIL_NONE) {
        count_as(self, 0);
        reply_problem(self->asked, &self->why);
    }
    return self->why.code == FAIL_NONE;
}

static void read_more(void *context)
{
    upload *const self = context;
    self->asked->body_length = 0;
    if (goes_on(self)) {
        request_continue(self->asked);
    }
}

static void on_quota_checked(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    upload *const self = context;
    self->why = *why;
    read_more(self);
}

/* Refuses what no deleting would make room for. */
static bool could_fit(upload *self, int64_t bytes)
{
    const double disk = folders_space(&self->owner->folders).total;
    const double quota = (double)self->owner->settings.disk_quota;
    const double room = quota > 0 ? fmin(disk, quota) : disk;
    if ((double)bytes > room) {
        fail(&self->why, FAIL_TOO_LARGE, NULL, "this upload is larger than %s, which is %s",
             room < disk ? "your whole quota" : "the disk", phrase_of_bytes(room).text);
    }
    return goes_on(self);
}

/* With the user's other uploads in flight, so that many at once cannot take more of the disk either. */
static void check_quota(upload *self, int64_t bytes)
{
    const user *const who = self->asked->asking.who;
    count_as(self, bytes);
    records_check_quota(self->owner->store, who->name, who->uploading_bytes, self->owner->settings.disk_quota,
                        (store_listener){on_quota_checked, self});
}

void begin_upload(request *self)
{
    upload *const file = must_allocate(sizeof *file);
    *file = (upload){.owner = self->owner, .asked = self, .hash = sha256_begin()};
    self->context = file;
    self->release = release;

    const char *const type = request_header(self, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (type != NULL && strcasestr(type, "multipart/") == type) {
        refuse(self, FAIL_INVALID, "send the file itself as the body, not a form: curl --data-binary @FILE");
        return;
    }
    if (!could_fit(file, self->declared_length)) {
        return;
    }
    const double available = folders_space(&self->owner->folders).available;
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
    if (self->why.code == FAIL_NONE && self->asked->received > self->counted_bytes) {
        check_quota(self, self->asked->received);
    } else {
        read_more(self);
    }
}

void drain_upload(request *self)
{
    if (could_fit(self->context, self->received)) {
        service_offload(self->owner, write_piece, on_piece_written, self->context);
    }
}

static void on_moved(void *context)
{
    upload *const self = context;
    request *const asked = self->asked;
    if (goes_on(self)) {
        reply_json(asked, MHD_HTTP_CREATED,
                   json_pack("{s:I, s:I, s:s}", "upload", (json_int_t)asked->id, "bytes",
                             (json_int_t)asked->received, "sha256", self->digest.text));
        reply_header(asked, MHD_HTTP_HEADER_LOCATION, "/v1/uploads/%" PRId64, asked->id);
    }
}

static void on_recorded(void *context, json_t *rows, const failure *why)
{
    upload *const self = context;
    self->why = *why;
    if (goes_on(self)) {
        self->asked->id = json_integer_at(json_array_get(rows, 0), "id");
        service_offload(self->owner, move_into_place, on_moved, self);
    }
}

static void on_written(void *context)
{
    upload *const self = context;
    if (goes_on(self)) {
        count_as(self, 0); /* every later check comes after this in the store */
        records_add_upload(self->owner->store, self->asked->asking.who->name, self->asked->received,
                           self->owner->settings.disk_quota, (store_listener){on_recorded, self});
    }
}

void handle_upload(request *self)
{
    if (could_fit(self->context, self->received)) {
        service_offload(self->owner, write_last_piece, on_written, self->context);
    }
}

static char *write_list(json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        document_spell_time(json_array_get(rows, i), "used_at");
    }
    json_t *const list = json_pack("{s:O}", "uploads", rows);
    char *const text = json_write(list);
    json_decref(list);
    return text;
}

static void on_listed(void *context, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(context, why);
    } else {
        reply_by_plan(context, (reply_plan){MHD_HTTP_OK, json_incref(rows), write_list, .is_large = true});
    }
}

static void list_uploads(request *self)
{
    records_list_uploads(self->owner->store, caller_scope(&self->asking), (store_listener){on_listed, self});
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
        cleanup_note_deleted(self->owner->cleanup, rows);
        reply_empty(self);
    }
}

void handle_delete_upload(request *self)
{
    deletions_delete_upload(self->owner->store, self->id, caller_scope(&self->asking),
                            (store_listener){on_deleted, self});
}
