#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation FIT_SIMULATION;
