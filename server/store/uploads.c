#include "server/store/uploads.h"

#include "server/store/quota.h"
#include "server/store/statements.h"

void uploads_add(store *self, const char *user, int64_t bytes, const char *sha256, int64_t quota,
                 store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    quota_guard(batch, user, bytes, quota);
    store_add(batch, "INSERT INTO uploads (user, bytes, sha256, used_at) VALUES (?, ?, ?, ?) RETURNING id",
              json_pack("[s, I, s, I]", user, (json_int_t)bytes, sha256, clock_microseconds_since_1970()));
    store_send(batch, listener);
}

void uploads_find(store *self, int64_t id, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT user FROM uploads WHERE id = ?", one_argument(id), listener);
}

void uploads_list(store *self, const char *scope, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT id, user, bytes, used_at FROM uploads WHERE ?1 IS NULL OR user = ?1 "
             "ORDER BY id DESC LIMIT 10000",
             json_pack("[s?]", scope), listener);
}
