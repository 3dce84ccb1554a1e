/* The list of kinds, through which the rest of the program finds them. */
#pragma once

#include "protocol/job/spec.h"

/* Ends with NULL. */
extern const job_kind *const KINDS[];

int kind_index(const job_kind *kind);

/* NULL if there is none. Letter case is ignored. */
const job_kind *kind_named(const char *name);

/* spec_read_among, for a spec of any of these kinds. */
bool spec_read(job_spec *spec, const json_t *document, failure *why);
