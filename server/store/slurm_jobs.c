#include "server/store/slurm_jobs.h"

#include "server/store/statements.h"

void slurm_jobs_add(store *self, const char *name, json_t *places, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    store_add(
        batch,
        "UPDATE jobs SET submission = ?1, task = value ->> 1 FROM json_each(?2) WHERE jobs.id = value ->> 0",
        json_pack("[s, o]", name, places));
    store_add(batch, "SELECT base FROM jobs LEFT JOIN contents ON job = parent WHERE submission = ? LIMIT 1",
              json_pack("[s]", name));
    store_add(batch,
              "SELECT spec, (SELECT json_group_array(json_object('key', key, 'upload', upload, "
              "'producer', producer, 'file', file, 'attempts', maker.attempts)) "
              "FROM inputs LEFT JOIN jobs AS maker ON maker.id = producer "
              "WHERE inputs.job = sent.id) AS inputs "
              "FROM jobs AS sent JOIN contents ON job = id WHERE submission = ? ORDER BY id",
              json_pack("[s]", name));
    store_send(batch, listener);
}

void slurm_jobs_note_waiting(store *self, int64_t id)
{
    send_one(self, STORE_WRITE, REQUEUE " WHERE id = ?", one_argument(id), NO_LISTENER);
}

void slurm_jobs_release(store *self, int64_t id, double run_seconds)
{
    /* Vital, since its folder is about to go. */
    send_one(self, STORE_VITAL, "UPDATE jobs SET submission = NULL, task = NULL, run_s = ?2 WHERE id = ?1",
             json_pack("[I, f]", (json_int_t)id, run_seconds), NO_LISTENER);
}

void slurm_jobs_discard(store *self, const char *name)
{
    send_one(self, STORE_VITAL,
             "INSERT INTO trash (path) SELECT 'slurm/' || ?1 "
             "WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE submission = ?1)",
             json_pack("[s]", name), NO_LISTENER);
}
