/* Launches the strips of nvrtc/strips.cuh, and converts a grid to their layout and back. */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/nvrtc/strips.cuh"

#include <type_traits>
#include <utility>

namespace
{

constexpr int MAX_WAVES = 8;
constexpr int SEAM_COLUMNS = FULL_DEPTH;

/* With a table's gates, or a census, half the depth already hides the memory traffic. */
constexpr int HALF_DEPTH = FULL_DEPTH / 2;

/* Below this, bands are so short that their halos outweigh what blocks lose to memory. */
constexpr int64_t MIN_CELLS_TO_BEAT_BLOCKS = 1 << 25;

template <int DEPTH, typename Rule, bool TORUS, bool CENSUS>
__global__ __launch_bounds__(STRIP_THREADS,
                             (std::is_same_v<Rule, life_like_rule>
                                  ? 3
                                  : 2)) void advance_strips(const __grid_constant__ strip_pass pass)
{
    advance_strip<DEPTH, Rule, TORUS, CENSUS, true>(pass);
}

__device__ life_word *word_of_column(group *row, int x)
{
    return &row[x / GROUP_COLUMNS].word[x % GROUP_WORDS];
}

__device__ int bit_of_column(int x)
{
    return x % GROUP_COLUMNS / GROUP_WORDS;
}

/*
 * The strips join the last group of a row to the first. Where the width is not a whole number of groups,
 * that makes a torus only if the padding begins as the row begins and ends as the row ends.
 */
__global__ void copy_seam(group *cells, int groups, int width, int64_t rows)
{
    for (int64_t i = thread_index(); i < rows * 2 * SEAM_COLUMNS; i += thread_count()) {
        group *const row = cells + i / (2 * SEAM_COLUMNS) * groups;
        const int offset = (int)(i % (2 * SEAM_COLUMNS) - SEAM_COLUMNS);
        const int source = wrap(offset, width);
        const int copy = offset < 0 ? groups * GROUP_COLUMNS + offset : width + offset;
        if (*word_of_column(row, source) >> bit_of_column(source) & 1) {
            atomicOr(word_of_column(row, copy), 1U << bit_of_column(copy));
        } else {
            atomicAnd(word_of_column(row, copy), ~(1U << bit_of_column(copy)));
        }
    }
}

/* Bits 0, 4, 8, ... of a word, as a byte. */
__device__ uint32_t gather_fourths(uint32_t word)
{
    word &= 0x11111111;
    word = (word | word >> 3) & 0x03030303;
    word = (word | word >> 6) & 0x000F000F;
    return (word | word >> 12) & 0xFF;
}

__device__ uint32_t scatter_fourths(uint32_t byte)
{
    byte &= 0xFF;
    byte = (byte | byte << 12) & 0x000F000F;
    byte = (byte | byte << 6) & 0x03030303;
    return (byte | byte << 3) & 0x11111111;
}

template <bool INTERLEAVE> __global__ void reorder_columns(group *cells, int64_t count)
{
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        const group before = cells[i];
        group after = {};
        for (int quarter = 0; quarter < GROUP_WORDS; quarter++) {
            for (int k = 0; k < GROUP_WORDS; k++) {
                if (INTERLEAVE) {
                    after.word[k] |= gather_fourths(before.word[quarter] >> k) << 8 * quarter;
                } else {
                    after.word[quarter] |= scatter_fourths(before.word[k] >> 8 * quarter) << k;
                }
            }
        }
        cells[i] = after;
    }
}

__global__ void count_groups(const life_grid grid, int groups, uint64_t *total)
{
    uint64_t population = 0;
    for (int64_t i = thread_index(); i < groups * grid.height; i += thread_count()) {
        group occupied = {};
        for (int plane = 0; plane < grid.planes; plane++) {
            const group found = ((const group *)life_grid_row(&grid, i / groups, plane))[i % groups];
            for (int k = 0; k < GROUP_WORDS; k++) {
                occupied.word[k] |= found.word[k];
            }
        }
        population += count_group(occupied, columns_within((int)(grid.width - i % groups * GROUP_COLUMNS)));
    }
    warp_add(total, population);
}

int row_groups(const life_grid &grid)
{
    return (int)(grid.pitch * 64 / GROUP_COLUMNS);
}

int64_t group_count(const life_grid &grid)
{
    return row_groups(grid) * grid.height * grid.planes;
}

bool has_seam(int64_t width, bool torus)
{
    return torus && width % GROUP_COLUMNS != 0;
}

/*
 * A band reads 2 * depth rows of halo, so use as few bands as fill the device in whole waves. One wave is
 * best unless the grid is very wide. Where the halo would be most of the work, use half as many.
 */
int rows_per_band(const life_grid &grid, int64_t resident_lanes, int depth)
{
    int64_t best_bands = 1;
    int64_t min_rows = INT64_MAX;
    for (int waves = 1; waves <= MAX_WAVES; waves++) {
        const int64_t bands = waves * resident_lanes / (row_groups(grid) + 2);
        const int64_t rows = bands > 0 ? waves * (divide_up(grid.height, bands) + 2 * depth) : INT64_MAX;
        if (rows < min_rows) {
            min_rows = rows;
            best_bands = bands;
        }
    }
    const bool is_short = grid.height < best_bands * 4 * depth;
    return (int)divide_up(grid.height, is_short ? greater(best_bands / 2, 1) : best_bands);
}

/* Advances by as many passes of this depth as fit, and returns the generations that are left. */
template <typename Launch>
uint64_t run_passes(life_board *board, uint64_t generations, int depth, int resident, Launch launch)
{
    life_grid &grid = board->grid;
    constexpr int writers_in_block = STRIP_THREADS / WARP_LANES * WRITING_LANES;
    const int groups = row_groups(grid);
    const int band_rows = rows_per_band(grid, (int64_t)resident * writers_in_block, depth);
    const unsigned blocks = divide_up(divide_up(grid.height, band_rows) * (groups + 2), writers_in_block);

    for (; generations >= (uint64_t)depth; generations -= depth) {
        if (has_seam(grid.width, board->torus)) {
            const int64_t rows = grid.height * grid.planes;
            launch_striding(board->stream, rows * 2 * SEAM_COLUMNS, copy_seam, (group *)grid.words, groups,
                            grid.width, rows);
        }
        launch(blocks, strip_pass{(const group *)grid.words, (group *)board->spare, groups, (int)grid.width,
                                  (int)grid.height, band_rows, board->rule, board->census});
        std::swap(grid.words, board->spare);
        board->census = life_census_after(board->census, depth);
    }
    return generations;
}

/* These two return the generations that are left. */
template <int DEPTH, typename Rule, bool TORUS, bool CENSUS>
uint64_t run_built_in(life_board *board, uint64_t generations)
{
    device_stream *const stream = board->stream;
    const auto kernel = advance_strips<DEPTH, Rule, TORUS, CENSUS>;
    const auto launch = [=](unsigned blocks, const strip_pass &pass) {
        trace_launch(CENSUS ? "life/strips/census" : "life/strips");
        kernel<<<blocks, STRIP_THREADS, 0, stream->cuda>>>(pass);
        check_launch(stream);
    };
    if (generations < DEPTH) {
        return generations;
    }
    return run_passes(board, generations, DEPTH, resident_blocks(stream, kernel, STRIP_THREADS), launch);
}

uint64_t run_compiled(life_board *board, uint64_t generations)
{
    module_kernel kernel;
    if (board->module == nullptr ||
        !module_find_kernel(board->stream, board->module, LIFE_COMPILED_KERNEL, STRIP_THREADS, 0, &kernel)) {
        return generations;
    }
    const auto launch = [&](unsigned blocks, const strip_pass &pass) {
        trace_launch("life/strips/compiled");
        module_launch(board->stream, &kernel, {blocks, 1, 1}, &pass);
    };
    const int depth = strip_depth(board->rule.circuit, board->rule.states);
    return run_passes(board, generations, depth, kernel.resident_blocks, launch);
}

/* What the passes of DEPTH leave goes to shallower ones. */
template <int DEPTH, typename Rule, bool TORUS, bool CENSUS>
void run_all(life_board *board, uint64_t generations)
{
    const uint64_t left = run_built_in<DEPTH, Rule, TORUS, CENSUS>(board, generations);
    if constexpr (DEPTH > 1) {
        run_all<(CENSUS ? 1 : DEPTH / 2), Rule, TORUS, CENSUS>(board, left);
    }
}

template <bool TORUS> void advance_within(life_board *board, uint64_t generations)
{
    const bool is_conway = board->rule.table.is_conway;
    if (board->census.populations != nullptr && is_conway) {
        run_all<HALF_DEPTH, conway_rule, TORUS, true>(board, generations);
    } else if (board->census.populations != nullptr) {
        run_all<HALF_DEPTH, life_like_rule, TORUS, true>(board, generations);
    } else if (is_conway) {
        run_all<FULL_DEPTH, conway_rule, TORUS, false>(board, generations);
    } else {
        run_all<HALF_DEPTH, life_like_rule, TORUS, false>(board, run_compiled(board, generations));
    }
}

void advance(life_board *board, uint64_t generations)
{
    if (board->torus) {
        advance_within<true>(board, generations);
    } else {
        advance_within<false>(board, generations);
    }
}

template <bool INTERLEAVE> void reorder(life_board *board)
{
    const int64_t count = group_count(board->grid);
    launch_striding(board->stream, count, reorder_columns<INTERLEAVE>, (group *)board->grid.words, count);
}

/* Strips run whole passes that take no census. The rest goes to LIFE_BLOCKS, in the plain layout. */
void advance_other_rule(life_board *board, uint64_t generations)
{
    if (board->census.populations == nullptr && !board->rule.is_brians_brain) {
        generations = run_compiled(board, generations);
    } else if (board->census.populations == nullptr) {
        generations = board->torus ? run_built_in<OTHER_DEPTH, brain_rule, true, false>(board, generations)
                                   : run_built_in<OTHER_DEPTH, brain_rule, false, false>(board, generations);
    }
    if (generations == 0) {
        return;
    }
    kernel_module *const module = std::exchange(board->module, nullptr); /* its kernel is for strips */
    reorder<false>(board);

    /* Blocks write no padding, and where the plain layout has padding the interleaved one has cells. */
    device_clear(board->stream, board->spare, (size_t)life_grid_words(&board->grid) * sizeof *board->spare);
    LIFE_BLOCKS.advance(board, generations);
    reorder<true>(board);
    board->module = module;
}

void add_population(const life_board *board, uint64_t *total)
{
    const life_grid &grid = board->grid;
    launch_striding(board->stream, row_groups(grid) * grid.height, count_groups, grid, row_groups(grid),
                    total);
}

} // namespace

const life_stepper LIFE_STRIPS = {FULL_DEPTH,      FULL_DEPTH,    {LIFE_STRIPS_KERNEL, false},
                                  life_grid_words, reorder<true>, advance,
                                  add_population,  reorder<false>};

const life_stepper LIFE_OTHER_STRIPS = {OTHER_DEPTH,     2 * OTHER_DEPTH, {LIFE_STRIPS_KERNEL, false},
                                        life_grid_words, reorder<true>,   advance_other_rule,
                                        add_population,  reorder<false>};

bool life_strips_beat_blocks(const life_grid *grid)
{
    return grid->planes <= 2 && grid->width * grid->height >= MIN_CELLS_TO_BEAT_BLOCKS;
}

int64_t life_strips_pitch(int64_t width, bool torus)
{
    const int64_t columns = has_seam(width, torus) ? width + 2 * SEAM_COLUMNS : width;
    return divide_up(columns, GROUP_COLUMNS) * GROUP_COLUMNS / 64;
}
