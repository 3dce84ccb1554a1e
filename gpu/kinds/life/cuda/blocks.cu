/* Chooses the kernel and the shape for the blocks of nvrtc/blocks.cuh, and launches them. */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/nvrtc/blocks.cuh"

#include <cmath>
#include <utility>

namespace
{

template <life_circuit CIRCUIT, int MAX_STATES, bool CENSUS>
__global__
__launch_bounds__(MAX_WARPS *WARP_LANES) void advance_blocks(const __grid_constant__ tile_pass pass)
{
    advance_block<table_rule<CIRCUIT, MAX_STATES>, lane_rows(CIRCUIT, MAX_STATES), CENSUS>(pass);
}

struct tile_kernel {
    void (*function)(tile_pass);
    int rows; /* of a lane */
};

template <life_circuit CIRCUIT, int MAX_STATES, bool CENSUS = false> tile_kernel kernel_of()
{
    return {advance_blocks<CIRCUIT, MAX_STATES, CENSUS>, lane_rows(CIRCUIT, MAX_STATES)};
}

template <life_circuit CIRCUIT> tile_kernel kernel_for_states(int states, bool census)
{
    if (census) { /* with fewer kernels, for the build's sake */
        return states <= 16 ? kernel_of<CIRCUIT, 16, true>()
                            : kernel_of<CIRCUIT, 1 << LIFE_MAX_PLANES, true>();
    }
    if constexpr (CIRCUIT != LIFE_BY_COUNT) {
        if (states == 2) {
            return kernel_of<CIRCUIT, 2>();
        }
    }
    if (states <= 4) {
        return states == 3 ? kernel_of<CIRCUIT, 3>() : kernel_of<CIRCUIT, 4>();
    }
    return states <= 16 ? kernel_of<CIRCUIT, 16>() : kernel_of<CIRCUIT, 1 << LIFE_MAX_PLANES>();
}

tile_kernel kernel_for(const life_compiled_rule &rule, bool census)
{
    if (rule.circuit == LIFE_BY_ARRANGEMENT) {
        return kernel_for_states<LIFE_BY_ARRANGEMENT>(rule.states, census);
    }
    if (rule.circuit == LIFE_BY_BIRTHS && rule.states <= 4 && !census) {
        return rule.states == 3 ? kernel_of<LIFE_BY_BIRTHS, 3>() : kernel_of<LIFE_BY_BIRTHS, 4>();
    }
    return rule.circuit != LIFE_BY_SUBSET ? kernel_for_states<LIFE_BY_COUNT>(rule.states, census)
                                          : kernel_for_states<LIFE_BY_SUBSET>(rule.states, census);
}

struct tile_shape {
    int warps;
    int depth;
};

int64_t tiles_across(const life_grid &grid)
{
    return divide_up(grid.width, WORDS_WRITTEN * LIFE_WORD_CELLS);
}

int64_t tile_count(const life_grid &grid, int rows, tile_shape shape)
{
    return tiles_across(grid) * divide_up(grid.height, shape.warps * rows - 2 * shape.depth);
}

/*
 * Tall tiles waste less on their halo; short ones spread a small grid over the card. This cost model counts
 * time in rows advanced by one warp.
 */
tile_shape best_shape(const life_board *board, int rows)
{
    const bool is_slow = board->rule.circuit == LIFE_BY_ARRANGEMENT;
    const double memory_cost = is_slow ? 1 : 3; /* to read and write a tile, in generations */
    const double launch_cost = is_slow ? 80 : 320;
    tile_shape best = {};
    double min_time = INFINITY;
    for (int warps = 4; warps <= MAX_WARPS; warps *= 2) {
        for (int depth = 4; depth <= MAX_DEPTH && 2 * depth < warps * rows; depth *= 2) {
            const int64_t waves =
                divide_up(tile_count(board->grid, rows, {warps, depth}), board->stream->processors);
            const double time = ((double)waves * warps * rows * (depth + memory_cost) + launch_cost) / depth;
            if (time < min_time) {
                min_time = time;
                best = {warps, depth};
            }
        }
    }
    return best;
}

void advance(life_board *board, uint64_t generations)
{
    life_grid &grid = board->grid;
    device_stream *const stream = board->stream;
    const bool census = board->census.populations != nullptr;
    const tile_kernel kernel = kernel_for(board->rule, census);
    tile_shape shape = best_shape(board, kernel.rows);
    const int threads = shape.warps * WARP_LANES;
    module_kernel compiled;
    const bool is_compiled =
        board->module != nullptr && !census &&
        module_find_kernel(stream, board->module, LIFE_COMPILED_KERNEL, threads, 0, &compiled);
    for (; generations > 0; generations -= shape.depth) {
        shape.depth = (int)lesser(shape.depth, (int64_t)generations);
        const tile_pass pass = {
            grid,        board->spare, board->torus, shape.depth, (unsigned)tiles_across(grid),
            board->rule, board->census};
        const int64_t tiles = tile_count(grid, kernel.rows, shape);
        trace_launch(is_compiled ? "life/blocks/compiled" : census ? "life/blocks/census" : "life/blocks");
        if (is_compiled) {
            module_launch(stream, &compiled, {tiles, 1, 1}, &pass);
        } else {
            kernel.function<<<tiles, threads, 0, stream->cuda>>>(pass);
            check_launch(stream);
        }
        std::swap(grid.words, board->spare);
        board->census = life_census_after(board->census, shape.depth);
    }
}

} // namespace

const life_stepper LIFE_BLOCKS = {MAX_DEPTH, MAX_DEPTH, {LIFE_BLOCKS_KERNEL, false}, life_grid_words,
                                  nullptr,   advance,   life_count_on_gpu,           nullptr};
