/* Makes the model of a resolved spec. */
#pragma once

#include "gpu/kinds/evolve/model/model.h"
#include "protocol/kinds/evolve/spec.h"

/* The model points into itself, so it must stay where it is. */
void evolve_model_assemble(evolve_model *model, const evolve_spec *spec);

void evolve_model_free(evolve_model *model);
