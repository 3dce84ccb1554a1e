/* The registry of what each kind of job does. */
#pragma once

#include "gpu/runtime/simulation.h"

const simulation *simulation_for(const job_kind *kind);
