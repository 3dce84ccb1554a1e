#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation LIFE_SIMULATION;
