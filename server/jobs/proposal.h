/* A spec or a sweep on its way to the store: the work on it that may be slow, and needs no event loop. */
#pragma once

#include "protocol/sweep.h"
#include "server/jobs/needs.h"
#include "server/store/records.h"

/* Start with {document, seed}. */
typedef struct {
    const json_t *document;
    seed_field seed; /* to take in place of drawing one */

    /* Set by proposal_read. */
    bool is_sweep;
    sweep family;
    bool reads_files;
    json_t *references; /* by references_gather */

    /* Set by proposal_resolve. */
    new_job record;       /* but for who asks */
    job_needs *needs;     /* of the job, or of each child */
    int64_t memory_bytes; /* the most of any */
} proposal;

/* Checks each key by itself, for every child. Call proposal_free afterwards, whether or not it succeeds. */
bool proposal_read(proposal *self, failure *why);

/* Checks the whole. With NULL `paths`, files are still awaited, and specs are recorded as they were given. */
bool proposal_resolve(proposal *self, const capacity *offered, const json_t *paths, source_location reading,
                      failure *why);

void proposal_free(proposal *self);
