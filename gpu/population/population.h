#pragma once

#include "gpu/simulation.h"

extern const simulation POPULATION_SIMULATION;
