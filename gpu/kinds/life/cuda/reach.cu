/* Larger than Life on a GPU: a warp is one of reach.h's windows, and a launch is one generation. */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/reach.h"

namespace
{

constexpr int WINDOW_THREADS = 64;
constexpr int WINDOWS_A_PROCESSOR = 12; /* enough to keep it busy, while the bands stay long */
constexpr int FEWEST_BAND_ROWS = 4;
constexpr int STRETCH_WORDS = 1024;

__host__ __device__ int64_t stretches_in_a_row(const life_living &living)
{
    return divide_up(2 * living.pitch, STRETCH_WORDS);
}

/* A warp to each stretch of a row. */
__global__ void copy_living(const life_grid grid, bool torus, const life_living living)
{
    const int whole_words = (int)(grid.width / LIFE_WORD_CELLS);
    const int64_t across = stretches_in_a_row(living);
    for (int64_t stretch = thread_index() / WARP_LANES; stretch < across * grid.height;
         stretch += thread_count() / WARP_LANES) {
        const int64_t y = stretch / across;
        const int first = (int)(stretch % across) * STRETCH_WORDS;
        const int end = (int)lesser(first + STRETCH_WORDS, 2 * living.pitch);
        life_stored_word *const row = (life_stored_word *)(living.words + y * living.pitch);
#pragma unroll 4
        for (int index = first + (int)(threadIdx.x % WARP_LANES); index < end; index += WARP_LANES) {
            const int own = index - LIFE_MARGIN / LIFE_WORD_CELLS;
            row[index] = own >= 0 && own < whole_words
                             ? life_stored_alive(&grid, y, own)
                             : life_alive_from(&grid, torus, (int64_t)own * LIFE_WORD_CELLS, y);
        }
    }
}

__device__ int32_t sum_of_lanes_before(int32_t own, int lane)
{
    int32_t sum = own;
    for (int distance = 1; distance < WARP_LANES; distance *= 2) {
        const int32_t other = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane >= distance ? other : 0;
    }
    return sum - own;
}

template <bool DIAMOND, int MAX_STATES>
__global__
__launch_bounds__(WINDOW_THREADS) void advance_windows(const __grid_constant__ life_reach_pass pass,
                                                       int64_t windows)
{
    const int64_t window = thread_index() / WARP_LANES;
    if (window >= windows) {
        return;
    }
    const life_lane lane = life_lane_of(&pass, window, (int)(threadIdx.x % WARP_LANES));
    life_corner_set corners = life_corners_of(DIAMOND, &pass, &lane);
    life_corner_cells ahead = life_take_corners(DIAMOND, &pass, &corners);
    life_counts counts = {};
    life_counts older = {};
#pragma unroll 2
    for (int y = lane.top - 2 * pass.reach.range; y < lane.bottom; y++) {
        const bool writes = lane.writes && y >= lane.top;
        life_word state[LIFE_MAX_PLANES] = {};
        if (writes) {
            life_fetch_lane(MAX_STATES, &pass, &lane, y, state);
        }
        life_counts sum = life_sum_corners(DIAMOND, &ahead);
        ahead = life_take_corners(DIAMOND, &pass, &corners);
        if (DIAMOND) {
            /* The window's first and last counts are always 0, so it may as well be a ring. */
            const uint32_t west = __shfl_sync(ALL_LANES, counts.pair[LIFE_PAIRS - 1], lane.number - 1);
            const uint32_t east = __shfl_sync(ALL_LANES, counts.pair[0], lane.number + 1);
            const life_counts next = life_move_diamond(&counts, &older, &sum, west, east);
            older = counts;
            counts = next;
        } else {
            const int32_t total = life_add_across(&sum);
            life_move_square(&counts, &sum, sum_of_lanes_before(total, lane.number));
        }
        if (writes) {
            life_settle_lane(MAX_STATES, &pass, &lane, y, &counts, state);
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
    const life_law &law = board->law;
    life_reach_pass pass = {grid, life_living_at(board->spare, &grid), law.reach, law.states, board->torus,
                            0};
    const int64_t across = life_windows_across(&pass);
    const int64_t bands = greater((int64_t)board->stream->processors * WINDOWS_A_PROCESSOR / across, 1);
    pass.band_rows = (int)greater(divide_up(grid.height, bands), FEWEST_BAND_ROWS);
    const int64_t windows = across * divide_up(grid.height, pass.band_rows);
    const unsigned blocks = divide_up(windows * WARP_LANES, WINDOW_THREADS);
    const auto kernel = law.reach.is_diamond ? kernel_for<true>(law.states) : kernel_for<false>(law.states);

    for (uint64_t generation = 0; generation < generations; generation++) {
        launch_striding(board->stream, WARP_LANES * stretches_in_a_row(pass.living) * grid.height,
                        copy_living, grid, board->torus, pass.living);
        kernel<<<blocks, WINDOW_THREADS, 0, board->stream->cuda>>>(pass, windows);
        check_launch(board->stream);
    }
}

} // namespace

const life_stepper LIFE_WINDOWS = {1, life_living_words, nullptr, advance, life_count_on_gpu, nullptr};
