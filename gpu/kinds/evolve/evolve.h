#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation EVOLVE_SIMULATION;
