#include "server/store/quota.h"

#include "server/store/statements.h"

void quota_guard(store_batch *batch, const char *user, int64_t bytes, int64_t quota)
{
    if (quota > 0 && bytes > 0) {
        store_guard(batch, FAIL_QUOTA,
                    "SELECT printf('this needs %,d bytes of disk, and %,d of your quota of %,d are left; "
                    "delete some jobs or uploads', ?2, max(?3 - used, 0), ?3) AS detail "
                    "FROM (SELECT coalesce(sum(bytes), 0) AS used FROM usage WHERE user = ?1) "
                    "WHERE used + ?2 > ?3",
                    json_pack("[s, I, I]", user, (json_int_t)bytes, (json_int_t)quota));
    }
}

void quota_check(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    quota_guard(batch, user, bytes, quota);
    store_send(batch, listener);
}

void quota_check_with_disk(store *self, const char *user, int64_t bytes, int64_t quota,
                           store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE); /* which a full disk refuses */
    quota_guard(batch, user, bytes, quota);
    store_send(batch, listener);
}

#define ROOM "(?3 - (SELECT usage.bytes FROM usage WHERE usage.user = jobs.user) + jobs.bytes)"

/*
 * A job gets 50% more than it asks for, so that it seldom has to ask. That extra takes at most a quarter of
 * the spare quota, unless little is left, so that the user's other jobs can still grow.
 */
#define EXTRA "min(?2 / 2 + 1048576, max((" ROOM " - ?2) / 4, min(" ROOM " - ?2, ?3 / 64)))"

void quota_reserve(store *self, int64_t id, int64_t bytes, int64_t quota, store_listener listener)
{
    json_t *const arguments = json_pack("[I, I, I]", (json_int_t)id, (json_int_t)bytes, (json_int_t)quota);
    store_batch *const batch = store_begin(self, STORE_WRITE);
    store_add(batch,
              "UPDATE jobs SET bytes = ?2 + " EXTRA " "
              "WHERE id = ?1 AND finished_at IS NULL AND bytes < ?2 AND ?2 <= " ROOM,
              json_incref(arguments));
    store_add(batch, "SELECT bytes, max(" ROOM ", 0) AS room FROM jobs WHERE id = ?1", arguments);
    store_send(batch, listener);
}
