/* The sizes and masks that evolve's kernels and the host agree on, in either precision. */
#pragma once

#include "protocol/grid/box.h"

enum {
    MAX_PASSED_NUMBERS = 128,
    PROGRAM_BLOCK_THREADS = 256, /* of a kernel that runs one program */
    MAX_CELLS_ONE_BY_ONE = 1024  /* for each multiprocessor, up to which the interpreter gives a thread one */
};

/* In a mask of a field's walls. */
PORTABLE unsigned wall_bit(int axis, int side)
{
    return 1U << (2 * axis + side);
}

/* A mask with four bits to an axis, for the offsets -1, -2, 1 and 2. */
PORTABLE unsigned offset_mask(int dx, int dy, int dz)
{
    const int offset[AXES] = {dx, dy, dz};
    unsigned mask = 0;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        const int bits = offset[axis] < 0 ? -offset[axis] : 4 * offset[axis];
        mask |= (unsigned)bits << 4 * axis;
    }
    return mask;
}
