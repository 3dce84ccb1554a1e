/* The warnings that the kinds of population genetics share. */
#pragma once

#include "gpu/runtime/simulation.h"

/* `share` is that of a DFE's draws which are kept at -1. */
void warn_if_clipped(job_run *run, double share);
