#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation POPULATION_SIMULATION;
