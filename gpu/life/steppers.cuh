/* The two ways in which a GPU advances a board. */
#pragma once

#include "gpu/life/backend.h"

extern const life_stepper LIFE_STRIPS; /* any grid */
extern const life_stepper LIFE_TILES;  /* small grids */

/* The words in a row that the strips need, which serves the tiles too. */
int64_t life_strips_pitch(int64_t width, bool torus);

/* Whether the device can hold every tile of this board at once. */
bool life_tiles_fit(const life_board *board);
