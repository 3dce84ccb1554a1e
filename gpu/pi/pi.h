#pragma once

#include "gpu/simulation.h"

extern const simulation PI_SIMULATION;
