/* The three ways in which a `life` job runs. Each is a simulation of its own, and life.c chooses. */
#pragma once

#include "gpu/runtime/simulation.h"

extern const simulation LIFE_ONE_PATTERN;
extern const simulation LIFE_SOUPS_TOGETHER; /* small ones, side by side */
extern const simulation LIFE_SOUPS_IN_TURN;  /* large ones, each on the whole device */
