/*
 * The SHA-256 digests in a stored spec. An id means another file on another server, so each reference to a
 * file is stored with that file's digest. `known` maps a reference_name to a digest.
 */
#pragma once

#include "protocol/job/sweep.h"

/* A new reference to `value` with the known digests added. What changes is copied, and the rest shared. */
json_t *digests_added_to(const json_t *known, json_t *value);

/* The same for the spec of a sweep's parent, which may also sweep a reference's id or file. */
json_t *digests_added_to_sweep(const json_t *known, json_t *document, const sweep *parent);

/* Adds to `known` those that are recorded anywhere in `value`. */
void digests_collect(json_t *known, json_t *value);
