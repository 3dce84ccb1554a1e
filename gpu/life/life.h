#pragma once

#include "gpu/simulation.h"

extern const simulation LIFE_SIMULATION;
