#include "server/store/schema.h"

#include "protocol/base/clock.h"

/* Times are microseconds since 1970. */
const char FIRST_SCHEMA[] =
    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  kind TEXT NOT NULL,"
    "  name TEXT,"
    "  user TEXT NOT NULL,"
    "  state TEXT NOT NULL DEFAULT 'queued',"
    "  progress REAL NOT NULL DEFAULT 0,"
    "  attempts INTEGER NOT NULL DEFAULT 0,"
    "  version TEXT NOT NULL,"
    "  submitted_at INTEGER NOT NULL,"
    "  started_at INTEGER,"
    "  finished_at INTEGER,"
    "  device JSON TEXT,"
    "  warnings JSON TEXT NOT NULL DEFAULT '[]',"
    "  error JSON TEXT,"
    "  files JSON TEXT NOT NULL DEFAULT '[]',"
    "  timings JSON TEXT,"
    "  work JSON TEXT,"
    /* What the scheduler needs. Null while the job waits for another's file, and once it has ended. */
    "  needs JSON TEXT,"
    "  run_s REAL NOT NULL DEFAULT 0,"
    /* Of its output files: an estimate until it ends. */
    "  bytes INTEGER NOT NULL,"
    "  idempotency_key TEXT,"
    "  body_digest TEXT,"
    /* A sweep's children have the ids that follow its own. */
    "  parent INTEGER REFERENCES jobs ON DELETE CASCADE,"
    "  children INTEGER,"
    "  children_done INTEGER NOT NULL DEFAULT 0,"
    "  children_failed INTEGER NOT NULL DEFAULT 0,"
    "  children_cancelled INTEGER NOT NULL DEFAULT 0,"
    /* While Slurm has the job, or may have: the name given to sbatch, and the job's index in that array. */
    "  submission TEXT,"
    "  task INTEGER,"
    /* Where on the cluster it ended. */
    "  slurm JSON TEXT);"
    "CREATE INDEX jobs_by_state ON jobs (state);"
    "CREATE INDEX jobs_by_kind ON jobs (kind);"
    "CREATE INDEX jobs_by_user ON jobs (user);"
    "CREATE UNIQUE INDEX jobs_by_key ON jobs (user, idempotency_key) WHERE idempotency_key IS NOT NULL;"
    "CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;"
    "CREATE INDEX jobs_by_submission ON jobs (submission) WHERE submission IS NOT NULL;"

    /*
     * Apart from `jobs`, so that listing and updating them does not touch megabytes of text.
     *
     * In a sweep, the parent's `base` is the spec that its children share, and each `spec` holds only what
     * differs from that. The spec as submitted goes in a column that the job does not otherwise use: a
     * parent's `result`, and any other job's `base`.
     */
    "CREATE TABLE contents ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,"
    "  spec JSON TEXT NOT NULL,"
    "  result JSON TEXT,"
    "  base JSON TEXT,"
    /* Written by 0.1.0 only. */
    "  seed INTEGER);"

    "CREATE TABLE uploads ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  user TEXT NOT NULL,"
    "  bytes INTEGER NOT NULL,"
    /* When it was made, or last seen to be named by a job. */
    "  used_at INTEGER NOT NULL);"

    /* The files that a spec names: an upload, or a file of the job `producer`. */
    "CREATE TABLE inputs ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  key TEXT NOT NULL,"
    "  upload INTEGER,"
    "  producer INTEGER,"
    "  file TEXT,"
    "  PRIMARY KEY (job, key)) WITHOUT ROWID;"
    "CREATE INDEX inputs_by_upload ON inputs (upload) WHERE upload IS NOT NULL;"
    "CREATE INDEX inputs_by_producer ON inputs (producer) WHERE producer IS NOT NULL;"

    /* Files whose rows are gone. They are listed in the same commit, so a crash leaves none behind. */
    "CREATE TABLE trash (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL);"

    "CREATE TABLE tokens ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  user TEXT NOT NULL,"
    "  digest TEXT NOT NULL UNIQUE,"
    "  created_at INTEGER NOT NULL);"

    "CREATE TABLE daemon (paused INTEGER NOT NULL);"
    "INSERT INTO daemon VALUES (0);"

    /* Each user's sum of `bytes`. */
    "CREATE TABLE usage (user TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;"

    "CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN"
    "  INSERT INTO usage VALUES (new.user, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;"
    "END;"
    "CREATE TRIGGER job_resized AFTER UPDATE OF bytes ON jobs BEGIN"
    "  UPDATE usage SET bytes = bytes - old.bytes + new.bytes WHERE user = new.user;"
    "END;"
    "CREATE TRIGGER job_deleted AFTER DELETE ON jobs BEGIN"
    "  UPDATE usage SET bytes = bytes - old.bytes WHERE user = old.user;"
    "  INSERT INTO trash (path) VALUES ('jobs/' || old.id);"
    "END;"
    "CREATE TRIGGER child_ended AFTER UPDATE OF finished_at ON jobs"
    "  WHEN new.parent IS NOT NULL AND old.finished_at IS NULL BEGIN"
    "  UPDATE jobs SET children_done = children_done + (new.state = 'done'),"
    "    children_failed = children_failed + (new.state = 'failed'),"
    "    children_cancelled = children_cancelled + (new.state = 'cancelled') WHERE id = new.parent;"
    "END;"
    "CREATE TRIGGER upload_added AFTER INSERT ON uploads BEGIN"
    "  INSERT INTO usage VALUES (new.user, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;"
    "END;"
    "CREATE TRIGGER upload_deleted AFTER DELETE ON uploads BEGIN"
    "  UPDATE usage SET bytes = bytes - old.bytes WHERE user = old.user;"
    "  INSERT INTO trash (path) VALUES ('uploads/' || old.id);"
    "END;";

/* A sweep counts as one job, and its time is counted in its children. */
#define COMPUTE_MS(job) "iif(" job ".children, 0, coalesce(" job ".timings ->> 'compute_ms', 0))"
#define QUOTED(token) #token
#define SQL_NUMBER(macro) QUOTED(macro)
#define DAY_OF(time) time " / " SQL_NUMBER(MICROSECONDS_A_DAY)
#define ADD_TO_LEDGER \
    "ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs, compute_ms = compute_ms + excluded.compute_ms;"

// clang-format off
static const char TO_FORMAT_4[] =
    /* The jobs that `keep_days` spares. */
    "CREATE TABLE pins (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE);"

    "ALTER TABLE tokens ADD COLUMN label TEXT;"
    "ALTER TABLE tokens ADD COLUMN expires_at INTEGER;"
    "ALTER TABLE tokens ADD COLUMN used_at INTEGER;"

    /* So that a job does not hash its upload again. Null for one of 0.1.0. */
    "ALTER TABLE uploads ADD COLUMN sha256 TEXT;"

    /* For lists: a child's values of the swept keys, and a parent's sum of its ended children's `bytes`. */
    "ALTER TABLE jobs ADD COLUMN swept JSON TEXT;"
    "ALTER TABLE jobs ADD COLUMN children_bytes INTEGER DEFAULT 0;"
    "UPDATE jobs SET children_bytes = (SELECT coalesce(sum(bytes), 0) FROM jobs AS child"
    "  WHERE child.parent = jobs.id AND child.finished_at IS NOT NULL) WHERE children;"
    "DROP TRIGGER child_ended;"
    "CREATE TRIGGER child_ended AFTER UPDATE OF finished_at ON jobs"
    "  WHEN new.parent IS NOT NULL AND old.finished_at IS NULL BEGIN"
    "  UPDATE jobs SET children_done = children_done + (new.state = 'done'),"
    "    children_failed = children_failed + (new.state = 'failed'),"
    "    children_cancelled = children_cancelled + (new.state = 'cancelled'),"
    "    children_bytes = children_bytes + new.bytes WHERE id = new.parent;"
    "END;"
    "CREATE TRIGGER child_deleted AFTER DELETE ON jobs"
    "  WHEN old.parent IS NOT NULL AND old.finished_at IS NOT NULL AND old.bytes > 0 BEGIN"
    "  UPDATE jobs SET children_bytes = children_bytes - old.bytes WHERE id = old.parent;"
    "END;"

    /*
     * By day since 1970: the jobs that ended, and each change in a job's `timings`. It is written in the same
     * commit as they are, so it agrees with them after any crash.
     */
    "CREATE TABLE ledger ("
    "  day INTEGER NOT NULL,"
    "  user TEXT NOT NULL,"
    "  jobs INTEGER NOT NULL,"
    "  compute_ms REAL NOT NULL,"
    "  PRIMARY KEY (day, user)) WITHOUT ROWID;"
    /* An upsert, since GROUP BY would sort all the jobs in memory. */
    "INSERT INTO ledger SELECT " DAY_OF("finished_at") ", user, parent IS NULL, " COMPUTE_MS("jobs")
    "  FROM jobs WHERE finished_at IS NOT NULL " ADD_TO_LEDGER
    "CREATE TRIGGER job_timed AFTER UPDATE OF timings ON jobs BEGIN"
    "  INSERT INTO ledger VALUES ("
    "    " DAY_OF("coalesce(new.finished_at, unixepoch() * 1000000)") ", new.user,"
    "    new.parent IS NULL AND new.finished_at IS NOT NULL AND old.finished_at IS NULL,"
    "    " COMPUTE_MS("new") " - " COMPUTE_MS("old") ") " ADD_TO_LEDGER
    "END;";
// clang-format on

const char *const MIGRATIONS[SCHEMA_FORMAT] = {[3] = TO_FORMAT_4};

/* For lists. They hold the columns that are filtered on, so that a job that does not match is never read. */
const char OPTIONAL_INDEXES[] =
    "CREATE INDEX IF NOT EXISTS jobs_without_parent ON jobs (parent, id, user, kind, name) "
    "  WHERE parent IS NULL;"
    "CREATE INDEX IF NOT EXISTS jobs_with_name ON jobs (id, user, name) WHERE name IS NOT NULL;";
