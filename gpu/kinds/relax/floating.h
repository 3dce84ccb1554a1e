/* Where nothing grounds a problem or a piece of it, a constant may be added to u there. This picks one. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* Gives the field a mean of 0 over a singular problem, or over each floating piece. */
void floating_centre(relax_problem *problem, void *field);
