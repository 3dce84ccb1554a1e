#include "server/store/accounts.h"

#include "server/store/statements.h"

#define MAX_TOKENS "100"
#define SHOWN_COLUMNS "id, user, label, created_at, expires_at, used_at"

void accounts_add_token(store *self, const new_token *token, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    store_guard(batch, FAIL_QUOTA,
                "SELECT ?1 || ' has " MAX_TOKENS " tokens, which is the most; revoke some' AS detail "
                "WHERE (SELECT count(*) FROM tokens WHERE user = ?1) >= " MAX_TOKENS,
                json_pack("[s]", token->user));
    store_add(batch,
              "INSERT INTO tokens (user, digest, label, created_at, expires_at) "
              "VALUES (?1, ?2, ?3, ?4, ?4 + nullif(?5, 0)) RETURNING " SHOWN_COLUMNS,
              json_pack("[s, s, s?, I, I]", token->user, token->digest, token->label,
                        clock_microseconds_since_1970(), (json_int_t)token->lifetime_microseconds));
    store_send(batch, listener);
}

void accounts_find_token(store *self, const char *digest, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT id, user, expires_at FROM tokens WHERE digest = ?",
             json_pack("[s]", digest), listener);
}

void accounts_note_token_used(store *self, int64_t id)
{
    send_one(self, STORE_WRITE, "UPDATE tokens SET used_at = ?2 WHERE id = ?1",
             json_pack("[I, I]", (json_int_t)id, clock_microseconds_since_1970()), NO_LISTENER);
}

void accounts_list_tokens(store *self, const char *scope, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT " SHOWN_COLUMNS " FROM tokens WHERE ?1 IS NULL OR user = ?1 ORDER BY id",
             json_pack("[s?]", scope), listener);
}

void accounts_delete_token(store *self, int64_t id, const char *scope, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_guard(
        batch, FAIL_FORBIDDEN,
        "SELECT printf('token %d belongs to %s', id, user) AS detail FROM tokens WHERE id = ? AND user != ?",
        json_pack("[I, s?]", (json_int_t)id, scope));
    store_add(batch, "DELETE FROM tokens WHERE id = ? RETURNING user", one_argument(id));
    store_send(batch, listener);
}

void accounts_set_paused(store *self, bool is_paused, store_listener listener)
{
    send_one(self, STORE_VITAL, "UPDATE daemon SET paused = ?", one_argument(is_paused), listener);
}

bool accounts_is_paused(store *self)
{
    failure why;
    store_batch *const batch = store_begin(self, STORE_READ);
    store_add(batch, "SELECT paused FROM daemon WHERE paused", NULL);
    json_t *const rows = store_send_and_wait(batch, &why);
    const bool is_paused = json_array_size(rows) > 0;
    json_decref(rows);
    return is_paused;
}
