#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation PI_SIMULATION;
