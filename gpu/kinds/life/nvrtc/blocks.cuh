/*
 * Any rule of range 1, with any number of states: a block holds a tile in registers for several generations.
 *
 * A lane has a word of 32 columns in each of a few rows, and a warp spans the tile's 1024 columns. The warps
 * are stacked vertically, and exchange their edge rows through shared memory in each generation. The tile is
 * read from the grid's stored layout, so nothing is packed.
 *
 * Invariant: each generation invalidates one more row and column on each side of the tile. So a tile has a
 * halo of `depth` rows and half a word of columns, and runs for at most that many generations.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/lane_cells.cuh"
#include "gpu/kinds/life/ops/census.h"

constexpr int MAX_DEPTH = LIFE_WORD_CELLS / 2;
constexpr int WORDS_WRITTEN = WARP_LANES - 1;
constexpr int MAX_WARPS = 16;

/* As many rows as fit in a thread's 128 registers. */
__host__ __device__ constexpr int lane_rows(life_circuit circuit, int max_states)
{
    return circuit == LIFE_BY_ARRANGEMENT || max_states > 16 ? 8 : 16;
}

struct tile_pass {
    life_grid from;
    uint64_t *to;
    bool torus;
    int depth;
    unsigned across; /* tiles */
    life_compiled_rule rule;
    life_census census;
};

__device__ inline row_word with_neighbours(life_word alive)
{
    return row_word_of(__funnelshift_l(__shfl_up_sync(ALL_LANES, alive, 1), alive, 1), alive,
                       __funnelshift_r(alive, __shfl_down_sync(ALL_LANES, alive, 1), 1));
}

template <typename Rule, int ROWS>
__device__ void step_cells(lane_cells<ROWS> &cells, const life_compiled_rule &tables, life_word row_above,
                           life_word row_below)
{
    row_word above = with_neighbours(row_above);
    row_word middle = with_neighbours(life_alive(Rule::MAX_STATES, cells.state[0]));
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const row_word below =
            with_neighbours(row + 1 < ROWS ? life_alive(Rule::MAX_STATES, cells.state[row + 1]) : row_below);
        step_word<Rule>(tables, cells.state[row], above, middle, below, cells.within[row]);
        above = middle;
        middle = below;
    }
}

/* Counts those of a lane's rows that are bits of `rows`. */
template <int MAX_STATES, int ROWS>
__device__ uint32_t count_cells(const lane_cells<ROWS> &cells, uint32_t rows, life_word columns)
{
    uint32_t population = 0;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const life_word occupied = cells.state[row][0] | life_dying(MAX_STATES, cells.state[row]);
        population += rows >> row & 1 ? count_live(occupied & columns) : 0;
    }
    return population;
}

template <typename Rule, int ROWS, bool CENSUS>
__device__ __forceinline__ void advance_block(const tile_pass &pass)
{
    constexpr int MAX_STATES = Rule::MAX_STATES;
    const int planes = life_planes_for(MAX_STATES);
    const life_grid &grid = pass.from;
    const int lane = (int)threadIdx.x % WARP_LANES;
    const int warp = (int)threadIdx.x / WARP_LANES;
    const int warps = (int)blockDim.x / WARP_LANES;
    const int rows_written = warps * ROWS - 2 * pass.depth;
    const int64_t index = (int64_t)(blockIdx.x % pass.across) * WORDS_WRITTEN + lane;
    const int first_written = (int)(blockIdx.x / pass.across) * rows_written;
    const int past_written = (int)lesser((int64_t)first_written + rows_written, grid.height);
    const int top = first_written - pass.depth + warp * ROWS;

    lane_cells<ROWS> cells = {};
    read_cells<MAX_STATES>(cells, grid, pass.torus, index * LIFE_WORD_CELLS - MAX_DEPTH, top);

    /* Double-buffered, so that one barrier a generation is enough. */
    __shared__ life_word first_rows[2][MAX_WARPS][WARP_LANES];
    __shared__ life_word last_rows[2][MAX_WARPS][WARP_LANES];
#pragma unroll 1
    for (int generation = 0; generation < pass.depth; generation++) {
        const int buffer = generation % 2;
        first_rows[buffer][warp][lane] = life_alive(MAX_STATES, cells.state[0]);
        last_rows[buffer][warp][lane] = life_alive(MAX_STATES, cells.state[ROWS - 1]);
        __syncthreads();
        step_cells<Rule>(cells, pass.rule, last_rows[buffer][max(warp - 1, 0)][lane],
                         first_rows[buffer][min(warp + 1, warps - 1)][lane]);

        uint64_t *const entry = CENSUS ? life_census_entry(pass.census, generation + 1) : nullptr;
        if (entry != nullptr) {
            const int64_t x = index * LIFE_WORD_CELLS - MAX_DEPTH;
            const int64_t left = (index - lane) * LIFE_WORD_CELLS;
            const int64_t right = lesser(left + WORDS_WRITTEN * LIFE_WORD_CELLS, grid.width);
            const uint32_t population = warp_total(
                count_cells<MAX_STATES>(cells, low_bits(past_written - top) & ~low_bits(first_written - top),
                                        low_bits(right - x) & ~low_bits(left - x)));
            if (lane == 0 && population != 0) {
                add_atomically(entry, population);
            }
        }
    }

    const bool writes = lane < WORDS_WRITTEN && index * LIFE_WORD_CELLS < grid.width;
    life_word *const output = (life_word *)(pass.to + top * grid.pitch * grid.planes) + index;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const bool writes_row = writes && top + row >= first_written && top + row < past_written;
#pragma unroll
        for (int plane = 0; plane < planes; plane++) {
            const life_word own = cells.state[row][plane];
            const life_word word = __funnelshift_r(own, __shfl_down_sync(ALL_LANES, own, 1), MAX_DEPTH);
            if (writes_row && (planes <= 2 || plane < grid.planes)) {
                output[2 * grid.pitch * (row * grid.planes + plane)] = word;
            }
        }
    }
}
