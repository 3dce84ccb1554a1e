/* Hashes the files that a spec names, to check the digests that it gives and to record the others. */
#pragma once

#include "protocol/job/spec.h"
#include "server/jobs/digests.h"

/* Both objects are keyed by reference_name. A file is hashed if its digest is needed and not known. */
typedef struct {
    const json_t *paths; /* of the files that exist by now */
    json_t *known;
    const source_location *reading; /* for its keep_going */
} digest_table;

/* Fails with FAIL_INVALID if a spec gives a digest that is not its file's. */
bool digests_check(const digest_table *table, const job_spec *spec, failure *why);

/* Gives the references of `spec` their digests in `recorded`, its JSON. */
bool digests_record(const digest_table *table, const job_spec *spec, json_t *recorded, failure *why);
