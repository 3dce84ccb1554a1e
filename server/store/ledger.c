#include "server/store/ledger.h"

#include "server/store/statements.h"

/* Work that a crash lost is taken back on the day that the job ends, so a day can be below zero. */
void ledger_read(store *self, const char *caller, bool everyone, day_range days, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT user, sum(jobs) AS jobs, round(max(total(compute_ms), 0.0) / 1e3, 6) AS device_seconds, "
             "sum(bytes) AS disk_bytes FROM ("
             "  SELECT user, jobs, compute_ms, 0 AS bytes FROM ledger WHERE day BETWEEN ?3 AND ?4 "
             "  UNION ALL SELECT user, 0, 0, bytes FROM usage WHERE bytes > 0 "
             "  UNION ALL SELECT ?1, 0, 0, 0) "
             "WHERE ?2 OR user = ?1 GROUP BY user ORDER BY device_seconds DESC, user",
             json_pack("[s, i, I, I]", caller, everyone, (json_int_t)days.first, (json_int_t)days.last),
             listener);
}
