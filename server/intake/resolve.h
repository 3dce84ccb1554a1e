/*
 * Resolves the spec of one job, alone or a sweep's child: reads its files, fills in its defaults and
 * estimates what it needs. This may be slow, and is safe on the thread pool.
 */
#pragma once

#include "protocol/job/sweep.h"
#include "server/intake/checker.h"
#include "server/intake/context.h"

/* One serves all the children of a sweep, so that each file is read once. */
typedef struct {
    capacity offered;
    json_t *paths;           /* by reference_name, of the files that exist by now */
    json_t *digests;         /* by reference_name, of those that have been hashed */
    source_location reading; /* the limits on reading, and a memo of what was parsed */
    checker *checker;        /* for the files that are not read in this process */
    bool awaits_files;       /* a job has yet to write one, so specs are stored unresolved */
} resolve_context;

/* On the event loop only. */
void resolve_context_open(resolve_context *self, const intake_context *intake);
void resolve_context_close(resolve_context *self);

/* Start with {0}. */
typedef struct {
    int64_t index; /* in its sweep */
    const job_kind *kind;
    json_t *given;
    json_t *spec;
    json_t *inputs; /* from references_of */
    job_needs needs;
    double output_bytes;
} resolved_job;

bool resolve_job(resolved_job *self, const resolve_context *resolver, const json_t *document, failure *why);

/* `self` may hold the previous child. One that differs from that only in its seed is not checked again. */
bool resolve_child(resolved_job *self, const resolve_context *resolver, const sweep *parent, int64_t index,
                   failure *why);

/* Borrowed. NULL if the user gave a seed, or the kind takes none. */
json_t *resolved_job_drawn_seed(const resolved_job *self);

/* The job's `submitted`, as a layer above `base`, which may be NULL. */
json_t *resolved_job_submitted(const resolved_job *self, const json_t *base);

void resolved_job_free(resolved_job *self);
