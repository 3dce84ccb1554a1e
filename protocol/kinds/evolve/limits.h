/* The limits of `evolve`. Kernels include this too. */
#pragma once

enum {
    EVOLVE_MAX_FIELDS = 16,
    EVOLVE_MAX_MEASURES = 16,
    EVOLVE_MAX_OPERATIONS = 2000, /* in one formula */
    EVOLVE_MAX_FRAMES = 10000     /* of the animation */
};
