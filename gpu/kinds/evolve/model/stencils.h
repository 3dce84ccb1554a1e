/* Spells out a formula's neighbours and derivatives as loads and arithmetic. */
#pragma once

#include "gpu/kinds/evolve/model/builder.h"
#include "protocol/kinds/evolve/spec.h"

typedef struct {
    program_builder *builder;
    const evolve_spec *spec;
    evolve_copy copy; /* that holds the fields which are advanced */
} stencil_source;

/* For a leaf that reads a field. */
int lower_stencil(const stencil_source *from, const formula_node *leaf);
