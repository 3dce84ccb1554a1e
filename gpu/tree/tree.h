#pragma once

#include "gpu/simulation.h"

extern const simulation TREE_SIMULATION;
