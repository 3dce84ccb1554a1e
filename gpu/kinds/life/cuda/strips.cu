/*
 * Large grids: a warp streams down a strip, with several generations pipelined in its registers.
 *
 * A lane holds a group of 128 columns as four words, interleaved (column 4j + k is bit j of word k), so that
 * a word's neighbours are the words beside it and only two of eight need a shift and a shuffle. Each row read
 * passes through DEPTH stages, each a generation later and a row behind the one before, and one row is
 * written: a pass over memory advances the grid DEPTH generations.
 *
 * The rows are cut into bands, and a band is a line of lanes: one for each group, and a halo lane at either
 * end. All bands are laid end to end and dealt to the warps, each overlapping the next by two lanes.
 *
 * Invariant: each generation invalidates one more column, or row, at the edges of what a warp has read. So a
 * lane writes only if it has both its neighbours in the warp, and only the rows that lie DEPTH or more inside
 * those it read.
 */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"

#include <cuda_pipeline_primitives.h>
#include <utility>

namespace
{

constexpr int GROUP_WORDS = 4;
constexpr int GROUP_COLUMNS = 128;
constexpr int WRITING_LANES = WARP_LANES - 2;
constexpr int STRIP_THREADS = 128;
constexpr int RING_ROWS = 8;
constexpr int MAX_WAVES = 8;

/* A stage rotates three row sums, so unrolling by three needs no register moves. */
constexpr int ROWS_UNROLLED = 3;
constexpr int CONWAY_DEPTH = 8;   /* what 255 registers hold */
constexpr int ANY_RULE_DEPTH = 4; /* with twice the gates, half the depth already hides the memory traffic */
constexpr int SEAM_COLUMNS = CONWAY_DEPTH;

struct alignas(16) group {
    life_word word[GROUP_WORDS];
};

struct strip_pass {
    const group *from;
    group *to;
    int groups; /* in a row */
    int width;
    int height;
    int band_rows;
    life_table table;
};

/* Which bits of a group, that starts `columns` before the right edge, are cells of the grid. */
__device__ group columns_within(int columns)
{
    group mask;
    for (int k = 0; k < GROUP_WORDS; k++) {
        mask.word[k] = (life_word)low_bits((columns - k + GROUP_WORDS - 1) / GROUP_WORDS);
    }
    return mask;
}

struct strip_row {
    group cells;
    life_word within; /* all ones, or 0 for a row beyond a dead edge */
};

/* One generation of the pipeline: takes a row, and gives the row before it, a generation later. */
template <bool CONWAY, bool TORUS> struct stage {
    life_row_sum above[GROUP_WORDS];
    life_row_sum middle[GROUP_WORDS];
    strip_row waiting;

    __device__ strip_row advance(const strip_row &row, const strip_pass &pass, const group &columns)
    {
        const life_word *word = row.cells.word;
        const life_word west = __shfl_up_sync(ALL_LANES, word[3], 1);
        const life_word east = __shfl_down_sync(ALL_LANES, word[0], 1);
        const life_word leftmost = __funnelshift_l(west, word[3], 1);
        const life_word rightmost = __funnelshift_r(word[0], east, 1);
        const life_word line[] = {leftmost, word[0], word[1], word[2], word[3], rightmost};

        strip_row next;
        next.within = waiting.within;
#pragma unroll
        for (int k = 0; k < GROUP_WORDS; k++) {
            const life_row_sum below = life_sum_row(line[k], line[k + 1], line[k + 2]);
            const life_word cells =
                life_next(CONWAY, &pass.table, above[k], middle[k], below, waiting.cells.word[k]);
            next.cells.word[k] = TORUS ? cells : gate_all(cells, columns.word[k], next.within);
            above[k] = middle[k];
            middle[k] = below;
        }
        waiting = row;
        return next;
    }
};

/*
 * Reads down a lane's column of groups, which wraps round a torus and is empty past a dead edge. Rows are
 * prefetched asynchronously into a ring in shared memory, since nvcc would sink a plain load to its use.
 */
template <bool TORUS> struct column_reader {
    group (*ring)[STRIP_THREADS];
    const group *top;
    int groups;
    int height; /* 0 for a column past a dead edge */
    int y;

    __device__ void request(unsigned index)
    {
        group *const slot = &ring[index % RING_ROWS][threadIdx.x];
        if (TORUS || (unsigned)y < (unsigned)height) {
            __pipeline_memcpy_async(slot, top + (int64_t)y * groups, sizeof(group));
        } else {
            *slot = {};
        }
        __pipeline_commit();
        y = TORUS && y + 1 == height ? 0 : y + 1;
    }

    __device__ void start()
    {
        for (int index = 0; index < RING_ROWS - 1; index++) {
            request(index);
        }
    }

    /* Rows are taken in order, from 0. */
    __device__ group take(unsigned index)
    {
        request(index + RING_ROWS - 1);
        __pipeline_wait_prior(RING_ROWS - 1);
        return ring[index % RING_ROWS][threadIdx.x];
    }
};

template <int DEPTH, bool CONWAY, bool TORUS>
__global__ __launch_bounds__(STRIP_THREADS,
                             CONWAY ? 2 : 3) void advance_strips(const __grid_constant__ strip_pass pass)
{
    const int lane = (int)(threadIdx.x % WARP_LANES);
    const int64_t place = thread_index() / WARP_LANES * WRITING_LANES + lane;
    const int column = (int)(place % (pass.groups + 2) - 1);
    const int top = (int)lesser(place / (pass.groups + 2) * pass.band_rows, pass.height);

    const bool in_row = column >= 0 && column < pass.groups;
    const bool writes = in_row && lane > 0 && lane <= WRITING_LANES;
    const int rows_to_write = writes ? min(pass.band_rows, pass.height - top) : 0;
    const group columns = columns_within(in_row ? pass.width - column * GROUP_COLUMNS : 0);
    group *const output = pass.to + (int64_t)top * pass.groups + column;

    __shared__ group ring[RING_ROWS][STRIP_THREADS];
    column_reader<TORUS> reader = {ring, pass.from + wrap(column, pass.groups), pass.groups,
                                   TORUS || in_row ? pass.height : 0,
                                   TORUS ? wrap(top - DEPTH, pass.height) : top - DEPTH};
    reader.start();

    stage<CONWAY, TORUS> stages[DEPTH] = {};
    const auto push_row = [&](int index, int busy_stages) {
        const bool within = (unsigned)(top - DEPTH + index) < (unsigned)pass.height;
        strip_row row = {reader.take(index), within ? ~0U : 0};
#pragma unroll
        for (int generation = 0; generation < DEPTH; generation++) {
            if (generation < busy_stages) {
                row = stages[generation].advance(row, pass, columns);
            }
        }
        return row.cells;
    };

    /* While the pipeline fills, a stage has nothing to do until the one before it has seen three rows. */
#pragma unroll
    for (int index = 0; index < 2 * DEPTH; index++) {
        push_row(index, index / 2 + 1);
    }
    for (int first = 0; first < pass.band_rows; first += ROWS_UNROLLED) {
#pragma unroll
        for (int y = first; y < first + ROWS_UNROLLED; y++) {
            const group cells = push_row(2 * DEPTH + y, DEPTH);
            if (y < rows_to_write) {
                output[(int64_t)y * pass.groups] = cells;
            }
        }
    }
    __pipeline_wait_prior(0);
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
__global__ void copy_seam(group *cells, int groups, int width, int height)
{
    for (int64_t i = thread_index(); i < (int64_t)height * 2 * SEAM_COLUMNS; i += thread_count()) {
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

__global__ void count_groups(const group *cells, int groups, int width, int64_t count, uint64_t *total)
{
    uint64_t alive = 0;
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        const group within = columns_within((int)(width - i % groups * GROUP_COLUMNS));
        const group found = cells[i];
        for (int k = 0; k < GROUP_WORDS; k++) {
            alive += count_bits(found.word[k] & within.word[k]);
        }
    }
    warp_add(total, alive);
}

int row_groups(const life_grid &grid)
{
    return (int)(grid.pitch * 64 / GROUP_COLUMNS);
}

int64_t group_count(const life_grid &grid)
{
    return row_groups(grid) * grid.height;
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

/* Advances by as many passes of DEPTH as fit, and leaves the rest to shallower ones. */
template <int DEPTH, bool CONWAY, bool TORUS> void run_passes(life_board *board, uint64_t generations)
{
    life_grid &grid = board->grid;
    const auto kernel = advance_strips<DEPTH, CONWAY, TORUS>;
    const int resident = resident_blocks(board->stream, kernel, STRIP_THREADS);

    constexpr int writers_in_block = STRIP_THREADS / WARP_LANES * WRITING_LANES;
    const int groups = row_groups(grid);
    const int band_rows = rows_per_band(grid, (int64_t)resident * writers_in_block, DEPTH);
    const unsigned blocks = divide_up(divide_up(grid.height, band_rows) * (groups + 2), writers_in_block);

    for (; generations >= DEPTH; generations -= DEPTH) {
        if (has_seam(grid.width, TORUS)) {
            launch_striding(board->stream, grid.height * 2 * SEAM_COLUMNS, copy_seam, (group *)grid.words,
                            groups, grid.width, grid.height);
        }
        const strip_pass pass = {(const group *)grid.words, (group *)board->spare, groups,
                                 (int)grid.width,           (int)grid.height,      band_rows,
                                 board->rule.table};
        trace_launch("life/strips");
        kernel<<<blocks, STRIP_THREADS, 0, board->stream->cuda>>>(pass);
        check_launch(board->stream);
        std::swap(grid.words, board->spare);
    }
    if constexpr (DEPTH > 1) {
        if (generations > 0) {
            run_passes<DEPTH / 2, CONWAY, TORUS>(board, generations);
        }
    }
}

template <bool TORUS> void advance_within(life_board *board, uint64_t generations)
{
    if (board->rule.table.is_conway) {
        run_passes<CONWAY_DEPTH, true, TORUS>(board, generations);
    } else {
        run_passes<ANY_RULE_DEPTH, false, TORUS>(board, generations);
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

void add_population(const life_board *board, uint64_t *total)
{
    const life_grid &grid = board->grid;
    const int64_t count = group_count(grid);
    launch_striding(board->stream, count, count_groups, (const group *)grid.words, row_groups(grid),
                    grid.width, count, total);
}

} // namespace

const life_stepper LIFE_STRIPS = {CONWAY_DEPTH, life_grid_words, reorder<true>,
                                  advance,      add_population,  reorder<false>};

int64_t life_strips_pitch(int64_t width, bool torus)
{
    const int64_t columns = has_seam(width, torus) ? width + 2 * SEAM_COLUMNS : width;
    return divide_up(columns, GROUP_COLUMNS) * GROUP_COLUMNS / 64;
}
