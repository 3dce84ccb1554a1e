#include "server/store/accounts.h"

#include "server/store/statements.h"

#define MAX_TOKENS "100"

void accounts_add_token(store *self, const char *user, const char *digest, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    store_guard(batch, FAIL_QUOTA,
                "SELECT ?1 || ' has " MAX_TOKENS " tokens, which is the most; revoke some' AS detail "
                "WHERE (SELECT count(*) FROM tokens WHERE user = ?1) >= " MAX_TOKENS,
                json_pack("[s]", user));
    store_add(batch,
              "INSERT INTO tokens (user, digest, created_at) VALUES (?, ?, ?) RETURNING id, user, created_at",
              json_pack("[s, s, I]", user, digest, clock_microseconds_since_1970()));
    store_send(batch, listener);
}

void accounts_find_token(store *self, const char *digest, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT id, user FROM tokens WHERE digest = ?", json_pack("[s]", digest),
             listener);
}

void accounts_list_tokens(store *self, const char *scope, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT id, user, created_at FROM tokens WHERE ?1 IS NULL OR user = ?1 ORDER BY id",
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
