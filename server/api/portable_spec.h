/* A recorded spec as a spec file that runs on any server: it names files beside it, and no upload or job. */
#pragma once

#include "protocol/base/failure.h"

/*
 * Returns {spec, inputs}, where `inputs` lists the {path, url} of each file; or NULL. `has_digests` is false
 * for a job that 0.1.0 stored.
 */
json_t *portable_spec(const json_t *recorded, bool has_digests, failure *why);
