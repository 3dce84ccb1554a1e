/* Parses the formulas of `evolve`'s cells, and checks what each names. */
#pragma once

#include "protocol/kinds/evolve/spec.h"

/* The names that neither a constant nor a field may have, ending with NULL. */
extern const char *const EVOLVE_RESERVED_NAMES[];

/* Once the fields have their names and roles. */
bool evolve_parse_formulas(evolve_spec *spec, formula_constants constants, failure *why);

/* Once the grid is known: z needs a third axis, and pixel an image. */
bool evolve_check_formulas_on_grid(const evolve_spec *spec, failure *why);

/*
 * For a parsed formula that cannot read fields. It checks its length, and that it has no field's name, such
 * as e or h, which would mean something else there.
 */
bool evolve_check_without_fields(const evolve_spec *spec, const formula_field *field, failure *why);
