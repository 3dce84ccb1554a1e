/* Sets up a problem from its spec: the coefficients, the shapes, the right-hand side and the walls. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* Loads `initial` too. load.h does the rest. On failure the run says why, unless the stream has the fault. */
bool medium_load(relax_problem *problem);
