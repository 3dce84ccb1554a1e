/* Parses the formulas of `evolve`'s cells, and checks what each names. */
#pragma once

#include "protocol/kinds/evolve/spec.h"

/* The names that neither a constant nor a field may have, ending with NULL. */
extern const char *const EVOLVE_RESERVED_NAMES[];

/* Once the fields have their names and roles. */
bool evolve_parse_formulas(evolve_spec *spec, formula_constants constants, failure *why);

/* Once the grid is known: z needs a third axis, and pixel an image. */
bool evolve_check_formulas_on_grid(const evolve_spec *spec, failure *why);

/* For any formula that has been parsed. */
bool evolve_check_operations(const formula_field *field, failure *why);
