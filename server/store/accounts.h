/* The store's tokens, and whether the daemon is paused. A `scope` is a user's name, or NULL for everyone's.
 */
#pragma once

#include "server/store/store.h"

typedef struct {
    const char *user;
    const char *digest;
    const char *label;             /* or NULL */
    int64_t lifetime_microseconds; /* 0 for no end */
} new_token;

/* Gives {id, user, label, created_at, expires_at, used_at}, as a list does for each. */
void accounts_add_token(store *self, const new_token *token, store_listener listener);

/* Gives {id, user, expires_at}, or no row. */
void accounts_find_token(store *self, const char *digest, store_listener listener);

void accounts_note_token_used(store *self, int64_t id);

void accounts_list_tokens(store *self, const char *scope, store_listener listener);

/* Gives {user} if there was one to delete. */
void accounts_delete_token(store *self, int64_t id, const char *scope, store_listener listener);

void accounts_set_paused(store *self, bool is_paused, store_listener listener);

/* For start-up. */
bool accounts_is_paused(store *self);
