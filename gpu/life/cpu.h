/* The ways in which the CPU advances a board, and what they share. */
#pragma once

#include "gpu/life/backend.h"

extern const life_stepper LIFE_BANDS;    /* a plain law */
extern const life_stepper LIFE_IN_PLACE; /* any other */

int life_threads_for(const life_board *board);
void life_count_on_cpu(const life_board *board, uint64_t *total);
