/* Completes a problem's load: moves the walls and the fixed regions into it, and makes it one that can be
 * met. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* After medium_load. On failure the run says why, unless the stream has the fault. */
bool load_complete(relax_problem *problem);
