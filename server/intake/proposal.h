/* A spec or a sweep on its way to the store: the work on it that may be slow, and needs no event loop. */
#pragma once

#include "server/jobs/member.h"
#include "server/store/records.h"

/* Start with {document}. */
typedef struct {
    const json_t *document;

    /* Set by proposal_read. */
    bool is_sweep;
    sweep family;
    bool reads_files;
    json_t *references; /* by references_gather */

    /* Set by proposal_resolve. */
    json_t *spec;         /* as it is recorded */
    new_job record;       /* but for who asks */
    job_needs *needs;     /* of the job, or of each child */
    int64_t memory_bytes; /* the most of any */
} proposal;

/* Checks each key by itself, for every child. Call proposal_free afterwards, whether or not it succeeds. */
bool proposal_read(proposal *self, const settings *limits, failure *why);

/* Checks the whole. */
bool proposal_resolve(proposal *self, const resolver *means, failure *why);

/* Those that run: the job, or its children. */
int64_t proposal_job_count(const proposal *self);

void proposal_free(proposal *self);
