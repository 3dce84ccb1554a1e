/* GET /v1/jobs. A long list is read and written a page at a time, so that it holds up nobody else. */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/job/kind.h"
#include "protocol/kinds/kinds.h"
#include "server/api/handlers.h"
#include "server/api/job_document.h"
#include "server/api/query.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/jobs/queue.h"
#include "server/store/job_list.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_LISTED = 100,
    MAX_LISTED = 10000,
    LISTED_PER_PAGE = 200,
    SCANNED_PER_PAGE = 10000, /* where few jobs match; it takes a few milliseconds */
    BYTES_PER_LISTED = 4096   /* at most, as a parsed row and as text */
};

typedef struct {
    job_filter rest;
    int64_t count;  /* so far */
    bool is_sparse; /* the last page was not filled */
    char *text;
    size_t length;
    size_t capacity;
} listing;

static bool read_text(const request *self, const char *key, const char **text, failure *why)
{
    *text = request_query(self, key);
    return *text == NULL || text_is_utf8(*text) ||
           fail(why, FAIL_INVALID, NULL, "%s must be UTF-8 text", key);
}

static bool read_parent(const request *self, job_filter *filter, failure *why)
{
    const char *const parent = request_query(self, "parent");
    filter->has_no_parent = parent != NULL && strcasecmp(parent, "none") == 0;
    return filter->has_no_parent || query_read_positive(self, "parent", INT64_MAX, &filter->parent, why) ||
           fail(why, FAIL_INVALID, NULL, "parent must be a sweep's id, or none, not \"%.60s\"", parent);
}

static bool read_filter(const request *self, job_filter *filter, failure *why)
{
    const char *const state = request_query(self, "state");
    const char *const kind = request_query(self, "kind");
    *filter =
        (job_filter){.reader = caller_scope(&self->caller), .before = INT64_MAX, .limit = DEFAULT_LISTED};
    if (state != NULL && (filter->state = JOB_STATE_NAMES[job_state_named(state)]) == NULL) {
        return fail(why, FAIL_INVALID, NULL, "state must be %s, not \"%.60s\"",
                    phrase_of_choices(JOB_STATE_NAMES).text, state);
    }
    if (kind != NULL && kind_named(kind) == NULL) {
        return fail(why, FAIL_INVALID, NULL, "kind must be %s, not \"%.60s\"", kind_names(KINDS).text, kind);
    }
    filter->kind = kind != NULL ? kind_named(kind)->name : NULL;
    return read_text(self, "user", &filter->user, why) && read_text(self, "name", &filter->name, why) &&
           query_read_positive(self, "limit", MAX_LISTED, &filter->limit, why) &&
           query_read_positive(self, "before", INT64_MAX, &filter->before, why) &&
           read_parent(self, filter, why);
}

static void release(void *context)
{
    listing *const self = context;
    free(self->text);
    free(self);
}

static void append(listing *self, const char *text)
{
    const size_t length = strlen(text);
    if (self->length + length >= self->capacity) {
        self->capacity = 2 * (self->length + length + 1);
        self->text = must_resize(self->text, self->capacity);
    }
    memcpy(self->text + self->length, text, length + 1);
    self->length += length;
}

static void append_job(request *req, json_t *row)
{
    listing *const self = req->context;
    queue_update_row(req->api->queue, row);
    document_from_row(row);
    if (!caller_owns(&req->caller, json_string_at(row, "user"))) {
        document_hide_private(row);
    }
    if (self->count++ > 0) {
        append(self, ",");
    }
    char *const text = json_write(row);
    append(self, text);
    free(text);
    self->rest.before = json_integer_at(row, "id");
    self->rest.limit--;
}

static void read_page(request *req);

static void on_page_read(void *context, json_t *rows, const failure *why)
{
    request *const req = context;
    listing *const self = req->context;
    if (rows == NULL) {
        reply_problem(req, why);
        return;
    }
    const size_t listed = json_array_size(rows) - 1;
    for (size_t i = 0; i < listed; i++) {
        append_job(req, json_array_get(rows, i));
    }
    self->is_sparse = listed < LISTED_PER_PAGE;
    if (self->is_sparse) {
        self->rest.before = json_integer_at(json_array_get(rows, listed), "scanned_to");
    }
    if (self->rest.limit > 0 && self->rest.before > 0) {
        read_page(req);
        return;
    }
    append(self, "]}");
    char *const text = self->text;
    self->text = NULL;
    reply_text(req, MHD_HTTP_OK, text);
}

static void read_page(request *req)
{
    const listing *const self = req->context;
    job_filter page = self->rest;
    page.limit = lesser(page.limit, LISTED_PER_PAGE);
    job_list_read(req->api->store, &page, self->is_sparse ? SCANNED_PER_PAGE : LISTED_PER_PAGE,
                  (store_listener){on_page_read, req});
}

void handle_list_jobs(request *self)
{
    job_filter filter;
    failure why;
    if (!read_filter(self, &filter, &why)) {
        reply_problem(self, &why);
        return;
    }
    listing *const list = must_allocate(sizeof *list);
    list->rest = filter;
    append(list, "{\"jobs\":[");
    request_set_context(self, list, release);
    request_reserve(self, filter.limit * BYTES_PER_LISTED, read_page);
}
