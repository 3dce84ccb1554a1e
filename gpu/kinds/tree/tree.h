#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation TREE_SIMULATION;
