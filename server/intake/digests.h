/*
 * The SHA-256 of the files that specs name. An id means another file on another server, so a recorded spec
 * gives each reference its file's digest, and one that comes with a digest is checked against it.
 */
#pragma once

#include "protocol/job/spec.h"
#include "protocol/job/sweep.h"

#include <gnutls/crypto.h>

typedef struct {
    char text[SHA256_DIGITS + 1];
} sha256_text;

gnutls_hash_hd_t sha256_begin(void);
sha256_text sha256_end(gnutls_hash_hd_t hash);

/* Both objects are by reference_name. A file is read when its digest is first needed, and only then. */
typedef struct {
    const json_t *paths; /* of the files that exist by now */
    json_t *known;
    const source_location *reading; /* for its keep_going */
} digest_table;

/* Fails with FAIL_INVALID if a spec gives a digest that is not its file's. */
bool digests_check(const digest_table *table, const job_spec *spec, failure *why);

/* Gives the references of `spec` their digests in `recorded`, its JSON. */
bool digests_record(const digest_table *table, const job_spec *spec, json_t *recorded, failure *why);

/* A new reference to `value` with the known digests added. What changes is copied, and the rest shared. */
json_t *digests_added_to(const json_t *known, json_t *value);

/* The same for the spec of a sweep's parent, which may also sweep a reference's id or file. */
json_t *digests_added_to_sweep(const json_t *known, json_t *document, const sweep *family);

/* Adds to `known` those that are recorded anywhere in `value`. */
void digests_collect(json_t *known, json_t *value);
