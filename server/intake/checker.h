/*
 * A checker is a child process that resolves specs whose files the daemon should not read itself: large ones,
 * and those that a library decodes. A crash, a hang or a runaway allocation there only refuses the spec. One
 * checker serves all the children of a sweep, and so reads each file once. Its calls block a thread of the
 * pool, which is shared by user.
 */
#pragma once

#include "protocol/job/spec.h"
#include "server/base/runtime.h"

typedef struct checker checker;

/* Its process starts when it is first needed, and again after a crash or checker_stop. */
checker *checker_open(const runtime *daemon);
void checker_stop(checker *self);
void checker_close(checker *self); /* NULL is allowed */

/* Whether any of these files calls for a checker. `paths` is as in job_inputs. */
bool checker_is_needed(checker *self, const json_t *paths);

/*
 * Stands for spec_offer_seed, spec_resolve and spec_to_json, and returns NULL on failure. Of `spec`, it sets
 * only `cost` and `output_bytes`.
 */
json_t *checker_resolve(checker *self, job_spec *spec, seed_field seed, json_t *paths, failure *why);

/* Stands for spec_check_files, of the spec that was last resolved. */
bool checker_check_files(checker *self, const job_spec *spec, failure *why);
