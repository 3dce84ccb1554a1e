/* The keys of `relax` that say where things are: cells, size, origin and probes. */
#pragma once

#include "protocol/kinds/relax/spec.h"

/* Sets the spec's box, but for its walls, and its probes' points. */
bool geometry_resolve(relax_spec *spec, const job_inputs *inputs, failure *why);
