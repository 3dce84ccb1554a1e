/* The routes under /v1/tokens. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/param.h"
#include "server/api/handlers.h"
#include "server/api/job_document.h"
#include "server/api/rows.h"
#include "server/base/log.h"
#include "server/http/auth.h"
#include "server/http/reply.h"
#include "server/store/accounts.h"
#include "server/users/login.h"
#include "server/users/token.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_BODY_BYTES = 4096,
    MAX_LABEL_CHARACTERS = 200,
    MAX_DAYS = 36500
};

static void on_token_added(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    json_t *const row = json_array_get(rows, 0);
    if (row == NULL) {
        reply_problem(self, why);
        return;
    }
    log_line("%s made token %lld for %s", self->caller.who->name, json_integer_at(row, "id"),
             json_string_at(row, "user"));
    document_format_times(row);
    json_object_set_new(row, "token", json_string(((const token_text *)self->context)->text));
    reply_json(self, MHD_HTTP_CREATED, json_incref(row));
    reply_header(self, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
}

/* The texts are borrowed from `body`. */
static bool read_request(const request *self, json_t *body, new_token *wanted, failure *why)
{
    typedef struct {
        text_field user, label;
        real_field days;
    } token_request;
    static const param PARAMS[] = {{PARAM(token_request, user), .max = MAX_BODY_BYTES},
                                   {PARAM(token_request, label), .max = MAX_LABEL_CHARACTERS},
                                   {PARAM(token_request, days), .max = MAX_DAYS},
                                   {0}};
    token_request fields = {.user.value = self->caller.who->name};
    if (!params_read_flat(PARAMS, "a request for a token", body, &fields, why)) {
        return false;
    }
    if (!login_is_valid(fields.user.value)) {
        return fail(why, FAIL_INVALID, "user",
                    "user must be a login name, of up to 64 letters, digits and . _ - @");
    }
    if (fields.days.origin != ABSENT && fields.days.value <= 0) {
        return fail(why, FAIL_INVALID, "days",
                    "days must be above 0; leave it out for a token that never expires");
    }
    *wanted = (new_token){.user = fields.user.value,
                          .label = fields.label.value,
                          .lifetime_microseconds = (int64_t)ceil(fields.days.value * MICROSECONDS_A_DAY)};
    return caller_owns(&self->caller, fields.user.value) ||
           fail(why, FAIL_FORBIDDEN, "user", "only an administrator may make a token for another user");
}

void handle_create_token(request *self)
{
    /* Or a token that has leaked could outlive its revocation. */
    if (self->caller.token != 0) {
        refuse(self, FAIL_FORBIDDEN, "a token cannot make another; ask on the server, over its Unix socket");
        return;
    }
    if (self->body_length > MAX_BODY_BYTES) {
        refuse(self, FAIL_BODY_TOO_LARGE, "the body may be at most %d bytes", MAX_BODY_BYTES);
        return;
    }
    failure why;
    json_t *const body =
        self->body_length > 0 ? json_read_object(self->body, self->body_length, &why) : json_object();
    new_token wanted = {0};
    if (body == NULL || !read_request(self, body, &wanted, &why)) {
        reply_problem(self, &why);
    } else {
        token_text *const token = must_allocate(sizeof *token);
        *token = token_generate();
        request_set_context(self, token, free);
        const sha256_text digest = token_digest(token->text);
        wanted.digest = digest.text;
        accounts_add_token(self->api->store, &wanted, (store_listener){on_token_added, self});
    }
    json_decref(body);
}

static void on_tokens_listed(void *context, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(context, why);
    } else {
        reply_text(context, MHD_HTTP_OK, rows_to_list("tokens", rows));
    }
}

void handle_list_tokens(request *self)
{
    accounts_list_tokens(self->api->store, caller_scope(&self->caller),
                         (store_listener){on_tokens_listed, self});
}

static void on_token_deleted(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    const json_t *const row = row_or_refuse(self, "token", rows, why);
    if (row != NULL) {
        log_line("%s revoked token %" PRId64, self->caller.who->name, self->id);
        identities_clear_cache(self->api->identities);
        auth_revoke(self, users_find(self->api->users, json_string_at(row, "user")), self->id);
        reply_empty(self);
    }
}

void handle_revoke_token(request *self)
{
    accounts_delete_token(self->api->store, self->id, caller_scope(&self->caller),
                          (store_listener){on_token_deleted, self});
}
