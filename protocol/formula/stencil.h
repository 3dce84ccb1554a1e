/* The leaves of a formula that read a field on a grid: u, u[1,0], dx(u), laplace(u) and diffuse(a, u). */
#pragma once

#include "protocol/formula/scanner.h"
#include "protocol/formula/tree.h"

/* dx, dy, dz, laplace and diffuse, ending with NULL. */
extern const char *const STENCIL_OPERATORS[];

/* Whether a name is one of those, or of `fields`, which ends with NULL. */
bool stencil_begins_with(const char *name, const char *const *fields);

/* Reads what follows such a name. */
bool stencil_read(formula_scanner *in, const char *name, const char *const *fields, formula_node *leaf);
