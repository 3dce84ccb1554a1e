#include "server/store/job_list.h"

#include "server/base/job_state.h"
#include "server/store/statements.h"

/* The queries that go along one index. */
typedef struct {
    const char *matches;
    const char *scanned_to;
} index_scan;

#define SCANNED_TO(indexed) \
    "coalesce((SELECT id FROM jobs WHERE " indexed " id < ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2 - 1), 0)"

/* SQLite uses no index for a condition inside an OR, so `indexed` alone chooses it. */
#define MATCHES(indexed)                                                                                  \
    "SELECT " SUMMARY " FROM jobs WHERE " indexed                                                         \
    " id < ?1 AND id >= " SCANNED_TO(indexed) " "                                                         \
                                              "AND (?3 IS NULL OR state = ?3) AND (?4 IS NULL OR kind = " \
                                              "?4) AND (?5 IS NULL OR user = ?5) "                        \
                                              "AND (NOT ?7 OR parent IS NULL) "                           \
                                              "AND (?8 IS NULL OR ((?9 IS NULL OR user = ?9) AND "        \
                                              "instr(fold_case(name), fold_case(?8)))) "                  \
                                              "AND " IS_VISIBLE " ORDER BY id DESC LIMIT ?10"

#define SCAN(indexed) ((index_scan){MATCHES(indexed), "SELECT " SCANNED_TO(indexed) " AS scanned_to"})

/* The index that is likely to have the fewest jobs. Most jobs are done, and most are children. */
static index_scan scan_for(const job_filter *filter)
{
    if (filter->parent != 0) {
        return SCAN("parent = ?6 AND");
    }
    if (filter->state != NULL && job_state_named(filter->state) != JOB_DONE) {
        return SCAN("state = ?3 AND");
    }
    if (filter->has_no_parent) {
        return SCAN("parent IS NULL AND");
    }
    if (filter->name != NULL) {
        return SCAN("name IS NOT NULL AND");
    }
    if (filter->user != NULL) {
        return SCAN("user = ?5 AND");
    }
    if (filter->kind != NULL) {
        return SCAN("kind = ?4 AND");
    }
    return filter->state != NULL ? SCAN("state = ?3 AND") : SCAN("");
}

void job_list_read(store *self, const job_filter *filter, int max_scanned, store_listener listener)
{
    const index_scan scan = scan_for(filter);
    json_t *const arguments =
        json_pack("[I, i, s?, s?, s?, I, i, s?, s?, I]", (json_int_t)filter->before, max_scanned,
                  filter->state, filter->kind, filter->user, (json_int_t)filter->parent,
                  filter->has_no_parent, filter->name, filter->reader, (json_int_t)filter->limit);
    store_batch *const batch = store_begin(self, STORE_READ);
    store_add(batch, scan.matches, json_incref(arguments));
    store_add(batch, scan.scanned_to, arguments);
    store_send(batch, listener);
}
