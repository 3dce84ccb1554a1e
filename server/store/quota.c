#include "server/store/quota.h"

#include "server/store/statements.h"

#define ROOM "(?3 - (SELECT usage.bytes FROM usage WHERE usage.user = jobs.user) + jobs.bytes)"

/*
 * So that a job seldom asks, it gets half as much again. It leaves three quarters of what is spare to the
 * user's other jobs, except for the last sliver of the quota.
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
