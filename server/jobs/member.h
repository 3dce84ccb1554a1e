/* One job that runs, alone or as a sweep's child: from the spec as it was given to what the store keeps. */
#pragma once

#include "protocol/job/sweep.h"
#include "server/jobs/needs.h"

/* What resolving has at hand. One serves all the children of a sweep, so that each file is read once. */
typedef struct {
    capacity offered;
    json_t *paths;           /* by reference_name, of the files that exist by now */
    json_t *digests;         /* the same, of those that have been hashed */
    source_location reading; /* with the memo */
    bool awaits_files;       /* in which case specs are recorded as they were given */
} resolver;

void resolver_open(resolver *self, service *owner);
void resolver_close(resolver *self);

/* Start with {0}. */
typedef struct {
    int64_t index; /* in its sweep */
    const job_kind *kind;
    json_t *given;
    json_t *spec;
    json_t *inputs; /* by references_of */
    job_needs needs;
    double output_bytes;
} member;

bool member_resolve(member *self, const resolver *means, const json_t *document, failure *why);

/* `self` may hold the child before. One that differs from that only in its seed is not checked again. */
bool member_resolve_child(member *self, const resolver *means, const sweep *family, int64_t index,
                          failure *why);

/* Borrowed. NULL if it was given one, or takes none. */
json_t *member_drawn_seed(const member *self);

/* As a layer above `base`, which may be NULL. */
json_t *member_submitted(const member *self, const json_t *base);

void member_free(member *self);
