#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation RELAX_SIMULATION;
