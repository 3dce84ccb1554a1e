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
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/ops/alive_mask.h"

#include <cmath>
#include <utility>

namespace
{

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
};

template <int ROWS> struct lane_cells {
    life_word state[ROWS][LIFE_MAX_PLANES];
    life_word within[ROWS]; /* which are cells of the grid */
};

template <int MAX_STATES, int ROWS>
__device__ void read_cells(lane_cells<ROWS> &cells, const tile_pass &pass, int64_t x, int top)
{
    const int planes = life_planes_for(MAX_STATES);
    const life_grid &grid = pass.from;
    const int height = (int)grid.height;
    const int first_y = pass.torus ? wrap(top, height) : top;
    life_segment_cursor cursor = life_first_segment(&grid, pass.torus, x);
    for (life_segment segment = life_next_segment(&grid, pass.torus, &cursor); segment.mask != 0;
         segment = life_next_segment(&grid, pass.torus, &cursor)) {
        int y = first_y;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const bool is_within = (unsigned)y < (unsigned)height;
            const life_word mask = is_within ? segment.mask : 0;
            const life_word *const words =
                (life_word *)life_grid_row(&grid, is_within ? y : 0, 0) + segment.index;
            cells.within[row] |= mask;
#pragma unroll
            for (int plane = 0; plane < planes; plane++) {
                const life_word word = planes <= 2 || plane < grid.planes ? words[2 * grid.pitch * plane] : 0;
                cells.state[row][plane] |= life_rotate(word, segment.rotation) & mask;
            }
            y = pass.torus && y + 1 == height ? 0 : y + 1;
        }
    }
}

__device__ life_triple with_neighbours(life_word alive)
{
    return {__funnelshift_l(__shfl_up_sync(ALL_LANES, alive, 1), alive, 1), alive,
            __funnelshift_r(alive, __shfl_down_sync(ALL_LANES, alive, 1), 1)};
}

template <life_circuit CIRCUIT, int MAX_STATES, int ROWS>
__device__ void step_cells(lane_cells<ROWS> &cells, const life_compiled_rule &rule, life_word row_above,
                           life_word row_below)
{
    life_triple above = with_neighbours(row_above);
    life_triple middle = with_neighbours(life_alive(MAX_STATES, cells.state[0]));
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const life_triple below =
            with_neighbours(row + 1 < ROWS ? life_alive(MAX_STATES, cells.state[row + 1]) : row_below);
        const life_word next_alive = life_next_alive(CIRCUIT, &rule, above, middle, below);
        life_age(MAX_STATES, rule.states, cells.state[row], next_alive & cells.within[row]);
        above = middle;
        middle = below;
    }
}

template <life_circuit CIRCUIT, int MAX_STATES>
__global__
__launch_bounds__(MAX_WARPS *WARP_LANES) void advance_blocks(const __grid_constant__ tile_pass pass)
{
    constexpr int ROWS = lane_rows(CIRCUIT, MAX_STATES);
    const int planes = life_planes_for(MAX_STATES);
    const life_grid &grid = pass.from;
    const int lane = (int)threadIdx.x;
    const int warp = (int)threadIdx.y;
    const int warps = (int)blockDim.y;
    const int rows_written = warps * ROWS - 2 * pass.depth;
    const int64_t index = (int64_t)(blockIdx.x % pass.across) * WORDS_WRITTEN + lane;
    const int first_written = (int)(blockIdx.x / pass.across) * rows_written;
    const int top = first_written - pass.depth + warp * ROWS;

    lane_cells<ROWS> cells = {};
    read_cells<MAX_STATES>(cells, pass, index * LIFE_WORD_CELLS - MAX_DEPTH, top);

    /* Double-buffered, so that one barrier a generation is enough. */
    __shared__ life_word first_rows[2][MAX_WARPS][WARP_LANES];
    __shared__ life_word last_rows[2][MAX_WARPS][WARP_LANES];
#pragma unroll 1
    for (int generation = 0; generation < pass.depth; generation++) {
        const int buffer = generation % 2;
        first_rows[buffer][warp][lane] = life_alive(MAX_STATES, cells.state[0]);
        last_rows[buffer][warp][lane] = life_alive(MAX_STATES, cells.state[ROWS - 1]);
        __syncthreads();
        step_cells<CIRCUIT, MAX_STATES>(cells, pass.rule, last_rows[buffer][max(warp - 1, 0)][lane],
                                        first_rows[buffer][min(warp + 1, warps - 1)][lane]);
    }

    const bool writes = lane < WORDS_WRITTEN && index * LIFE_WORD_CELLS < grid.width;
    const int past_written = (int)lesser((int64_t)first_written + rows_written, grid.height);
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

struct tile_kernel {
    void (*function)(tile_pass);
    int rows; /* of a lane */
};

template <life_circuit CIRCUIT, int MAX_STATES> tile_kernel kernel_of()
{
    return {advance_blocks<CIRCUIT, MAX_STATES>, lane_rows(CIRCUIT, MAX_STATES)};
}

template <life_circuit CIRCUIT> tile_kernel kernel_for_states(int states)
{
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

tile_kernel kernel_for(const life_compiled_rule &rule)
{
    if (rule.circuit == LIFE_BY_ARRANGEMENT) {
        return kernel_for_states<LIFE_BY_ARRANGEMENT>(rule.states);
    }
    if (rule.circuit == LIFE_BY_BIRTHS && rule.states <= 4) {
        return rule.states == 3 ? kernel_of<LIFE_BY_BIRTHS, 3>() : kernel_of<LIFE_BY_BIRTHS, 4>();
    }
    return rule.circuit != LIFE_BY_SUBSET ? kernel_for_states<LIFE_BY_COUNT>(rule.states)
                                          : kernel_for_states<LIFE_BY_SUBSET>(rule.states);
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
    const tile_kernel kernel = kernel_for(board->rule);
    tile_shape shape = best_shape(board, kernel.rows);
    for (; generations > 0; generations -= shape.depth) {
        shape.depth = (int)lesser(shape.depth, (int64_t)generations);
        const tile_pass pass = {
            grid, board->spare, board->torus, shape.depth, (unsigned)tiles_across(grid), board->rule};
        const dim3 threads(WARP_LANES, shape.warps);
        trace_launch("life/blocks");
        kernel.function<<<tile_count(grid, kernel.rows, shape), threads, 0, board->stream->cuda>>>(pass);
        check_launch(board->stream);
        std::swap(grid.words, board->spare);
    }
}

} // namespace

const life_stepper LIFE_BLOCKS = {MAX_DEPTH, life_grid_words, nullptr, advance, life_count_on_gpu, nullptr};
