/*
 * Larger than Life on a GPU. A warp is one sliding window of ops/larger_than_life.h, and a launch is one
 * generation.
 *
 * Invariant: windows read their neighbours only from the alive mask, which a first kernel builds, and each
 * cell is written by one window. So the grid is updated in place.
 */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/ops/larger_than_life.h"

namespace
{

constexpr int WINDOW_THREADS = 64;
constexpr int WINDOWS_PER_PROCESSOR = 12; /* enough to keep it busy, while the bands stay long */
constexpr int MIN_BAND_ROWS = 4;
constexpr int CHUNK_WORDS = 1024;

__host__ __device__ int64_t chunks_per_row(const life_alive_mask &alive_mask)
{
    return divide_up(2 * alive_mask.pitch, CHUNK_WORDS);
}

/* One warp for each chunk of a row. */
__global__ void build_alive_mask(const life_grid grid, bool torus, const life_alive_mask alive_mask)
{
    const int whole_words = (int)(grid.width / LIFE_WORD_CELLS);
    const int64_t across = chunks_per_row(alive_mask);
    for (int64_t chunk = thread_index() / WARP_LANES; chunk < across * grid.height;
         chunk += thread_count() / WARP_LANES) {
        const int64_t y = chunk / across;
        const int first = (int)(chunk % across) * CHUNK_WORDS;
        const int end = (int)lesser(first + CHUNK_WORDS, 2 * alive_mask.pitch);
        life_stored_word *const row = (life_stored_word *)(alive_mask.words + y * alive_mask.pitch);
#pragma unroll 4
        for (int index = first + lane_index(); index < end; index += WARP_LANES) {
            const int own = index - LIFE_HALO / LIFE_WORD_CELLS;
            row[index] = own >= 0 && own < whole_words
                             ? life_stored_alive(&grid, y, own)
                             : life_alive_from(&grid, torus, (int64_t)own * LIFE_WORD_CELLS, y);
        }
    }
}

__device__ int32_t warp_exclusive_scan(int32_t own, int lane)
{
    int32_t sum = own;
    for (int distance = 1; distance < WARP_LANES; distance *= 2) {
        const int32_t other = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane >= distance ? other : 0;
    }
    return sum - own;
}

template <bool DIAMOND, int MAX_STATES>
__global__ __launch_bounds__(WINDOW_THREADS) void advance_windows(const __grid_constant__ life_ltl_pass pass,
                                                                  int64_t windows)
{
    const int64_t window = thread_index() / WARP_LANES;
    if (window >= windows) {
        return;
    }
    const life_lane lane = life_lane_of(&pass, window, lane_index());
    life_corner_set corners = life_corners_of(DIAMOND, &pass, &lane);
    life_corner_cells ahead = life_read_corners(DIAMOND, &pass, &corners);
    life_counts counts = {};
    life_counts older = {};
#pragma unroll 2
    for (int y = lane.top - 2 * pass.ltl.range; y < lane.bottom; y++) {
        const bool writes = lane.writes && y >= lane.top;
        life_word state[LIFE_MAX_PLANES] = {};
        if (writes) {
            life_load_lane(MAX_STATES, &pass, &lane, y, state);
        }
        life_counts sum = life_sum_corners(DIAMOND, &ahead);
        ahead = life_read_corners(DIAMOND, &pass, &corners);
        if (DIAMOND) {
            /* The window's first and last counts are always 0, so the shuffles may wrap round. */
            const uint32_t west = __shfl_sync(ALL_LANES, counts.pair[LIFE_PAIRS - 1], lane.number - 1);
            const uint32_t east = __shfl_sync(ALL_LANES, counts.pair[0], lane.number + 1);
            const life_counts next = life_move_diamond(&counts, &older, &sum, west, east);
            older = counts;
            counts = next;
        } else {
            const int32_t total = life_prefix_sum(&sum);
            life_move_square(&counts, &sum, warp_exclusive_scan(total, lane.number));
        }
        if (writes) {
            life_update_lane(MAX_STATES, &pass, &lane, y, &counts, state);
        }
    }
}

template <bool DIAMOND> auto kernel_for(int states)
{
    return states == 2 ? advance_windows<DIAMOND, 2> : advance_windows<DIAMOND, 1 << LIFE_MAX_PLANES>;
}

void advance(life_board *board, uint64_t generations)
{
    const life_grid &grid = board->grid;
    const life_compiled_rule &rule = board->rule;
    life_ltl_pass pass = {grid, life_alive_mask_at(board->spare, &grid), rule.ltl, rule.states, board->torus,
                          0};
    const int64_t across = life_windows_across(&pass);
    const int64_t bands = greater((int64_t)board->stream->processors * WINDOWS_PER_PROCESSOR / across, 1);
    pass.band_rows = (int)greater(divide_up(grid.height, bands), MIN_BAND_ROWS);
    const int64_t windows = across * divide_up(grid.height, pass.band_rows);
    const unsigned blocks = divide_up(windows * WARP_LANES, WINDOW_THREADS);
    const auto kernel = rule.ltl.is_diamond ? kernel_for<true>(rule.states) : kernel_for<false>(rule.states);

    for (uint64_t generation = 0; generation < generations; generation++) {
        launch_striding(board->stream, WARP_LANES * chunks_per_row(pass.alive_mask) * grid.height,
                        build_alive_mask, grid, board->torus, pass.alive_mask);
        trace_launch(rule.ltl.is_diamond ? "life/ltl/diamond" : "life/ltl/square");
        kernel<<<blocks, WINDOW_THREADS, 0, board->stream->cuda>>>(pass, windows);
        check_launch(board->stream);
    }
}

} // namespace

const life_stepper LIFE_WINDOWS = {1,      0, {}, life_alive_mask_words, nullptr, advance, life_count_on_gpu,
                                   nullptr};
