/*
 * The tiles of a sparse grid that are due to be advanced. Each round works through one list, and fills the
 * other for the next round. A flag for each tile keeps it from being listed twice.
 */
#pragma once

#include "protocol/base/portable.h"

/*
 * A round reads one count, adds to the next, and zeroes the one after. With a fourth, their turns go on
 * unbroken when the round's number overflows.
 */
constexpr int DUE_COUNTS = 4;
constexpr uint32_t FLAGS_PER_WORD = 32;

/* All of it starts zeroed. Arrays of two are for even and odd rounds. */
struct due_tiles {
    uint32_t *counts; /* NULL if every tile is due */
    uint32_t *flags[2];
    uint32_t *lists[2];

    __device__ void add(uint32_t round, uint32_t tile) const
    {
        const uint32_t flag = 1U << tile % FLAGS_PER_WORD;
        if ((atomicOr(&flags[round % 2][tile / FLAGS_PER_WORD], flag) & flag) == 0) {
            lists[round % 2][atomicAdd(&counts[round % DUE_COUNTS], 1U)] = tile;
        }
    }

    /* Returns how many are due. Every thread of the round's launch calls it. */
    __device__ uint32_t begin(uint32_t round) const
    {
        if (blockIdx.x == 0 && threadIdx.x == 0) {
            counts[(round + 2) % DUE_COUNTS] = 0;
        }
        return counts[round % DUE_COUNTS];
    }

    /* Nothing sets this round's flags while it runs, so the tile's whole word of them is cleared. */
    __device__ uint32_t take(uint32_t round, uint32_t position) const
    {
        const uint32_t tile = lists[round % 2][position];
        flags[round % 2][tile / FLAGS_PER_WORD] = 0;
        return tile;
    }
};
