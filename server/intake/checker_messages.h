/*
 * What the daemon and a checker say to each other, framed as in protocol/wire/message.h.
 *
 *   resolve       spec (a delta from the previous one), seed (to offer), paths, max_bytes
 *                 The reply has spec (a delta from the request's), and estimates.
 *   check_files   of the spec that was last resolved
 *
 * A reply with an `error` has nothing else. Deltas keep a sweep's large inline values from being sent again
 * for each child.
 */
#pragma once

#include "protocol/job/spec.h"

/* The argument with which gpusimd runs as a checker. */
#define CHECKER_ARGUMENT "checker"

/* For each key of `object`, in order: [key] if `base` has the same value, and else [key, value]. */
json_t *delta_encode(const json_t *base, const json_t *object);
json_t *delta_decode(const json_t *base, const json_t *delta);

/* A resolved spec's `cost` and `output_bytes`. */
json_t *estimates_encode(const job_spec *spec);
void estimates_decode(const json_t *estimates, job_spec *spec);

json_t *error_encode(const failure *why);
void error_decode(const json_t *error, failure *why);
