/* The ways in which the CPU advances a board. */
#pragma once

#include "gpu/kinds/life/backend.h"

extern const life_stepper LIFE_BANDS;    /* a Life-like rule */
extern const life_stepper LIFE_IN_PLACE; /* any other */
