/* SQL fragments and helpers that the queries in this folder share. */
#pragma once

#include "protocol/base/clock.h"
#include "server/store/store.h"

/* Long lists are handled a page at a time, so that no batch holds up the others or takes much memory. */
#define PAGE "1000"

/* The columns that every view of a job has, in the order in which they are shown. */
#define SUMMARY                                                                                         \
    "id, kind, name, user, state, progress, attempts, version, submitted_at, started_at, finished_at, " \
    "device, warnings, error, files, timings, work, parent, children, children_done, children_failed, " \
    "children_cancelled, slurm, swept, id IN (SELECT job FROM pins) AS pinned, "                        \
    "iif(finished_at, bytes, 0) + children_bytes AS bytes"

#define REQUEUE \
    "UPDATE jobs SET state = 'queued', device = NULL, started_at = iif(children, started_at, NULL)"

/*
 * A large sweep takes many commits to store or delete. Meanwhile its parent has one of these states, which
 * hide it and its children from every query; a start-up that finds one deletes the sweep.
 */
#define STORING "'storing'"
#define DELETING "'deleting'"
#define HIDDEN_STATES "(" STORING ", " DELETING ")"
#define IS_VISIBLE                                                     \
    "jobs.state NOT IN " HIDDEN_STATES " AND (jobs.parent IS NULL OR " \
    "jobs.parent NOT IN (SELECT id FROM jobs WHERE state IN " HIDDEN_STATES "))"

#define NO_LISTENER ((store_listener){0})

static inline json_t *one_argument(int64_t value)
{
    return json_pack("[I]", (json_int_t)value);
}

static inline void send_one(store *self, store_mode mode, const char *sql, json_t *arguments,
                            store_listener listener)
{
    store_batch *const batch = store_begin(self, mode);
    store_add(batch, sql, arguments);
    store_send(batch, listener);
}

/* Fails the batch unless the job exists and belongs to `scope`, or that is NULL. */
static inline void guard_job_access(store_batch *batch, int64_t id, const char *scope)
{
    store_guard(batch, FAIL_NOT_FOUND,
                "SELECT printf('there is no job %d', ?1) AS detail "
                "WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id = ?1 AND " IS_VISIBLE ")",
                one_argument(id));
    store_guard(
        batch, FAIL_FORBIDDEN,
        "SELECT printf('job %d belongs to %s', id, user) AS detail FROM jobs WHERE id = ? AND user != ?",
        json_pack("[I, s?]", (json_int_t)id, scope));
}
