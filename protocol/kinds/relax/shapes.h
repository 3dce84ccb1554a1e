/* Checks the keys of `relax` that make a box more than plain: fixed, through and geometry. */
#pragma once

#include "protocol/kinds/relax/spec.h"

/* What needs no file. Values must lie within `range`. */
bool shapes_check(relax_spec *spec, grid_range range, failure *why);

/* After the grid has been resolved. It resolves the boundary too, some of whose walls these keys decide. */
bool shapes_resolve(relax_spec *spec, const job_inputs *inputs, failure *why);

/* After the fields have been resolved: refuses what only multigrid can solve. */
bool shapes_check_method(const relax_spec *spec, failure *why);
