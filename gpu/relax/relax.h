#pragma once

#include "gpu/simulation.h"

extern const simulation RELAX_SIMULATION;
