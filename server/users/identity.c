#include "server/users/identity.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/store/accounts.h"
#include "server/users/login.h"
#include "server/users/token.h"

#include <stdlib.h>

static const double CACHE_SECONDS = 60;

typedef struct {
    identities *owner;
    identity_listener listener;
    sha256_text key; /* in the cache: a token's digest, or a uid's digits */
    bool is_token;
    uid_t uid;
    int64_t generation;
    int64_t token_id;
    int64_t expires_at;
    login found;
} lookup;

static void look_up_login(void *context)
{
    lookup *const self = context;
    const char *const admin_group = self->owner->runtime->settings.admin_group;
    if (self->is_token) {
        self->found.is_admin = login_is_admin(self->found.name, admin_group);
    } else {
        self->found = login_of_uid(self->uid, admin_group);
    }
}

static void report(const lookup *self, const json_t *entry)
{
    const caller found = {.who = users_find(self->owner->users, json_string_at(entry, "name")),
                          .is_admin = json_true_at(entry, "admin"),
                          .token = json_integer_at(entry, "token"),
                          .expires_at = json_integer_at(entry, "expires_at")};
    failure why;
    const bool is_valid = caller_check_token(&found, &why);
    self->listener.callback(self->listener.context, is_valid ? &found : NULL, &why);
}

static void start_lookup(lookup query);

static void on_login_found(void *context)
{
    lookup *const self = context;
    if (self->is_token && self->generation != self->owner->generation) {
        /* A token was revoked meanwhile, and it may be this one. */
        start_lookup((lookup){self->owner, self->listener, self->key, .is_token = true});
    } else {
        json_t *const entry =
            json_pack("{s:s, s:b, s:I, s:I, s:f}", "name", self->found.name, "admin", self->found.is_admin,
                      "token", (json_int_t)self->token_id, "expires_at", (json_int_t)self->expires_at,
                      "until", clock_seconds() + CACHE_SECONDS);
        json_object_set_new(self->owner->cache, self->key.text, entry);
        report(self, entry);
    }
    free(self->found.name);
    free(self);
}

static void on_token_found(void *context, json_t *rows, const failure *error)
{
    lookup *const self = context;
    const json_t *const row = json_array_get(rows, 0);
    if (row != NULL) {
        self->found.name = must_copy(json_string_at(row, "user"));
        self->token_id = json_integer_at(row, "id");
        self->expires_at = json_integer_at(row, "expires_at");
        if (caller_check_token(&(caller){.expires_at = self->expires_at}, &(failure){0})) {
            accounts_note_token_used(self->owner->store,
                                     self->token_id); /* once for each time that it is cached */
        }
        runtime_offload(self->owner->runtime, look_up_login, on_login_found, self);
        return;
    }
    failure why = *error;
    if (rows != NULL) {
        fail(&why, FAIL_UNAUTHORIZED, NULL,
             "the token is not known, or has been revoked; gpusimctl token create makes one");
    }
    self->listener.callback(self->listener.context, NULL, &why);
    free(self);
}

static void start_lookup(lookup query)
{
    const json_t *const cached = json_object_get(query.owner->cache, query.key.text);
    if (cached != NULL && json_number_at(cached, "until") > clock_seconds()) {
        report(&query, cached);
        return;
    }
    lookup *const self = must_allocate(sizeof *self);
    *self = query;
    self->generation = query.owner->generation;
    if (self->is_token) {
        accounts_find_token(self->owner->store, self->key.text, (store_listener){on_token_found, self});
    } else {
        runtime_offload(self->owner->runtime, look_up_login, on_login_found, self);
    }
}

void identity_of_peer(identities *self, uid_t uid, identity_listener listener)
{
    lookup query = {self, listener, .uid = uid};
    snprintf(query.key.text, sizeof query.key.text, "%u", uid);
    start_lookup(query);
}

void identity_of_token(identities *self, const char *token, identity_listener listener)
{
    start_lookup((lookup){self, listener, token_digest(token), .is_token = true});
}

void identities_open(identities *self, runtime *host, store *database, users *all)
{
    *self = (identities){.runtime = host, .store = database, .users = all, .cache = json_object()};
}

void identities_close(identities *self)
{
    json_decref(self->cache);
}

void identities_clear_cache(identities *self)
{
    self->generation++;
    json_object_clear(self->cache);
}
