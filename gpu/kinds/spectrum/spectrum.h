#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation SPECTRUM_SIMULATION;
