#pragma once

#include "protocol/kinds/evolve/spec.h"

/*
 * The parts of a formula that are the same everywhere are worked out in double, and then rounded to the job's
 * precision. This refuses one that fp32 would make infinite, or whose loss would zero a whole product, and
 * coordinates that it would blur. dt and the walls must be known.
 */
bool evolve_check_precision(const evolve_spec *spec, failure *why);
