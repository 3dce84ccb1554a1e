/*
 * A submission: one spec or sweep, on its way from a request's body to the queue. Each stage hands it to the
 * next, or skips to the reply on failure:
 *
 *   read       api/submit.c        the body, and the Idempotency-Key
 *   validate   intake/validate.c   parse it, look up the files that it names, and resolve each job
 *   store      intake/commit.c     commit it to the database
 *   queue      intake/enqueue.c    give its jobs to the queue
 *   reply      api/job_reply.c     as `on_finished`
 */
#pragma once

#include "protocol/base/sha256.h"
#include "server/intake/resolve.h"
#include "server/store/new_jobs.h"
#include "server/users/users.h"

typedef struct submission submission;
typedef void submission_step(submission *self);

struct submission {
    /* Given. All that these point to outlives the submission. */
    const intake_context *intake;
    const caller *caller;
    const char *text;
    size_t length;
    bool is_dry_run;             /* it is validated, and not stored */
    const char *idempotency_key; /* or NULL */
    sha256_text body_digest;     /* if it has a key */
    submission_step *on_finished;
    void *context; /* for the callbacks */

    /*
     * Called in place of on_finished if, between validating and storing, another request took the key or
     * deleted an input. Starting again then gives the right reply.
     */
    submission_step *on_conflict;

    /* The outcome. */
    failure why;
    int64_t id; /* of the job, or of the sweep's parent */

    /* Set by validation. */
    json_t *document;
    bool is_sweep;
    sweep sweep;
    bool reads_files;
    json_t *references;   /* from references_gather */
    void *next_reference; /* an iterator over those still to be looked up */
    resolve_context resolver;
    json_t *spec; /* resolved, unless the resolver awaits files */
    new_job record;
    job_needs *needs;     /* of the job, or of each child */
    int64_t memory_bytes; /* the largest of those */

    /* Progress through a sweep. */
    size_t pages_stored;
    int64_t children_released;
};

/* Whether its text takes less time to parse or hash than to hand to the thread pool. */
bool submission_is_short(const submission *self);

/* Whether it is short, and neither a sweep nor a job that reads a file. */
bool submission_is_simple(const submission *self);

/* The jobs that will run: itself, or a sweep's children. */
int64_t submission_job_count(const submission *self);

/* Calls `work` and then `then`, with the submission. Unless it `is_quick`, `work` runs on the thread pool. */
void submission_run(submission *self, bool is_quick, runtime_task *work, runtime_task *then);

/* Frees all but what was given, after which it may be started again. */
void submission_reset(submission *self);
