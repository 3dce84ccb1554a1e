/*
 * Any rule of range 1, on a small or nearly empty grid: a launch is one round, in which a warp advances a
 * tile of 32 by 32 cells by up to 16 generations, from one stored grid to the other.
 *
 * With its halo of 16 cells, a tile is a window of 64 by 64, and a lane has two rows of two words. Three
 * quarters of the work is halo, but no other shape spreads so few cells over so many warps.
 *
 * On a sparse plane a round advances only the tiles that are due: those whose window has a cell, and those
 * that have one left in the grid that is being overwritten. Every other tile is empty in both grids.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/due_tiles.cuh"
#include "gpu/kinds/life/nvrtc/lane_cells.cuh"
#include "gpu/kinds/life/ops/census.h"

constexpr int WARP_TILE_SIDE = LIFE_WORD_CELLS;
constexpr int WARP_TILE_HALO = WARP_TILE_SIDE / 2; /* and so the generations in a round */
constexpr int WARP_TILE_THREADS = 4 * WARP_LANES;

struct warp_tile_pass {
    life_grid from;
    uint64_t *to;
    bool torus;
    int generations;
    uint32_t across; /* tiles */
    uint32_t down;
    uint32_t round;
    due_tiles due;
    life_compiled_rule rule;
    life_census census;

    /* Makes a tile due in some round, unless it lies outside the grid. */
    __device__ void make_due(uint32_t in_round, int64_t column, int64_t row) const
    {
        if (column >= 0 && column < across && row >= 0 && row < down) {
            due.add(in_round, (uint32_t)(row * across + column));
        }
    }
};

/* A lane's part of its warp's window. */
template <typename Rule> struct tile_window {
    static constexpr int MAX_STATES = Rule::MAX_STATES;
    static constexpr int ROWS = 2;

    const warp_tile_pass &pass;
    int column; /* of the tile, among tiles */
    int row;
    int top;           /* of this lane's rows */
    uint32_t own_rows; /* a bit for each of them that is in the tile */
    lane_cells<ROWS> west = {};
    lane_cells<ROWS> east = {};

    __device__ tile_window(const warp_tile_pass &of_pass, uint32_t tile)
        : pass(of_pass), column((int)(tile % pass.across)), row((int)(tile / pass.across))
    {
        const int tile_top = row * WARP_TILE_SIDE;
        const int64_t tile_bottom = lesser((int64_t)tile_top + WARP_TILE_SIDE, pass.from.height);
        top = tile_top - WARP_TILE_HALO + lane_index() * ROWS;
        own_rows = low_bits(tile_bottom - top) & ~low_bits(tile_top - top) & low_bits(ROWS);
        read_cells<MAX_STATES>(west, pass.from, pass.torus, left() - WARP_TILE_HALO, top);
        read_cells<MAX_STATES>(east, pass.from, pass.torus, left() + WARP_TILE_HALO, top);
    }

    __device__ int64_t left() const
    {
        return (int64_t)column * WARP_TILE_SIDE;
    }

    struct window_row {
        row_word west;
        row_word east;
    };

    /* Row k of the lane that is `lanes_on` from this one. The shuffle wraps, which spoils only halo. */
    __device__ __forceinline__ window_row words_of(int k, int lanes_on) const
    {
        life_word low = life_alive(MAX_STATES, west.state[k]);
        life_word high = life_alive(MAX_STATES, east.state[k]);
        if (lanes_on != 0) {
            low = __shfl_sync(ALL_LANES, low, lane_index() + lanes_on);
            high = __shfl_sync(ALL_LANES, high, lane_index() + lanes_on);
        }
        return {row_word_of(low << 1, low, __funnelshift_r(low, high, 1)),
                row_word_of(__funnelshift_l(low, high, 1), high, high >> 1)};
    }

    __device__ __forceinline__ void step()
    {
        const window_row above = words_of(ROWS - 1, -1);
        const window_row below = words_of(0, 1);
        const window_row lines[1 + ROWS + 1] = {above, words_of(0, 0), words_of(1, 0), below};
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
            step_word<Rule>(pass.rule, west.state[k], lines[k].west, lines[k + 1].west, lines[k + 2].west,
                            west.within[k]);
            step_word<Rule>(pass.rule, east.state[k], lines[k].east, lines[k + 1].east, lines[k + 2].east,
                            east.within[k]);
        }
    }

    __device__ life_word tile_word(int k, int plane) const
    {
        return __funnelshift_r(west.state[k][plane], east.state[k][plane], WARP_TILE_HALO);
    }

    /* The tile's cells in row k of this lane that are not in state 0. */
    __device__ life_word occupied(int k) const
    {
        life_word cells = 0;
#pragma unroll
        for (int plane = 0; plane < life_planes_for(MAX_STATES); plane++) {
            cells |= tile_word(k, plane);
        }
        return own_rows >> k & 1 ? cells & low_bits(pass.from.width - left()) : 0;
    }

    __device__ uint32_t population() const
    {
        return warp_total(count_live(occupied(0)) + count_live(occupied(1)));
    }

    __device__ bool has_cells() const
    {
        return __any_sync(ALL_LANES, (occupied(0) | occupied(1)) != 0);
    }

    __device__ void store() const
    {
        life_grid to = pass.from;
        to.words = pass.to;
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
#pragma unroll
            for (int plane = 0; plane < life_planes_for(MAX_STATES); plane++) {
                if ((own_rows >> k & 1) && plane < to.planes) {
                    ((life_word *)life_grid_row(&to, top + k, plane))[column] = tile_word(k, plane);
                }
            }
        }
    }

    /*
     * Makes due the tiles whose windows will see this one's cells. A neighbour's window holds the half or the
     * quarter of this tile that is nearest to it. Nine lanes each decide for one tile.
     */
    __device__ void make_next_due(bool had_cells) const
    {
        const life_word cells = occupied(0) | occupied(1);
        const uint32_t lanes_with_west = __ballot_sync(ALL_LANES, cells << WARP_TILE_HALO != 0);
        const uint32_t lanes_with_east = __ballot_sync(ALL_LANES, cells >> WARP_TILE_HALO != 0);
        const uint32_t upper_lanes = low_bits(WARP_LANES / 2);
        const int right = lane_index() % 3 - 1;
        const int down = lane_index() / 3 - 1;
        const uint32_t near_columns = (right <= 0 ? lanes_with_west : 0) | (right >= 0 ? lanes_with_east : 0);
        const uint32_t near_rows = (down <= 0 ? upper_lanes : 0) | (down >= 0 ? ~upper_lanes : 0);
        const bool is_due = (near_columns & near_rows) != 0 || (had_cells && right == 0 && down == 0);
        if (down <= 1 && is_due) {
            pass.make_due(pass.round + 1, column + right, row + down);
        }
    }
};

template <typename Rule> __device__ __forceinline__ void advance_warp_tiles(const warp_tile_pass &pass)
{
    const bool is_sparse = pass.due.counts != nullptr;
    const uint32_t count = is_sparse ? pass.due.begin(pass.round) : pass.across * pass.down;
    uint64_t population = 0; /* lane k's is that of the warp's tiles after k + 1 generations */
    for (int64_t k = thread_index() / WARP_LANES; k < count; k += thread_count() / WARP_LANES) {
        tile_window<Rule> window(pass, is_sparse ? pass.due.take(pass.round, (uint32_t)k) : (uint32_t)k);
        const bool had_cells = window.has_cells();
#pragma unroll 1
        for (int generation = 0; generation < pass.generations; generation++) {
            window.step();
            if (pass.census.populations != nullptr) {
                const uint32_t of_tile = window.population();
                population += lane_index() == generation ? of_tile : 0;
            }
        }
        window.store();
        if (is_sparse) {
            window.make_next_due(had_cells);
        }
    }
    uint64_t *const entry = population != 0 ? life_census_entry(pass.census, lane_index() + 1) : nullptr;
    if (entry != nullptr) {
        add_atomically(entry, population);
    }
}
