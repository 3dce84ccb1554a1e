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
#pragma once

#include "gpu/device/warp.cuh"
#include "gpu/kinds/life/nvrtc/gates.cuh"
#include "gpu/kinds/life/ops/census.h"

constexpr int GROUP_WORDS = 4;
constexpr int GROUP_COLUMNS = 128;
constexpr int WRITING_LANES = WARP_LANES - 2;
constexpr int STRIP_THREADS = 128;
constexpr int RING_ROWS = 8;

/* A stage rotates three row sums, so unrolling by three needs no register moves. */
constexpr int ROWS_UNROLLED = 3;
constexpr int FULL_DEPTH = 8; /* what 255 registers hold */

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
    life_census census;
};

/* Which bits of a group, that starts `columns` before the right edge, are cells of the grid. */
__device__ inline group columns_within(int columns)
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
template <typename Gates, bool TORUS> struct stage {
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
                Gates::next(pass.table, above[k], middle[k], below, waiting.cells.word[k]);
            next.cells.word[k] = TORUS ? cells : gate_all(cells, columns.word[k], next.within);
            above[k] = middle[k];
            middle[k] = below;
        }
        waiting = row;
        return next;
    }
};

/* From sm_80 on, a copy to shared memory does not wait for its data. Copies are awaited in batches. */
__device__ inline void start_copy(group *to, const group *from)
{
#if __CUDA_ARCH__ >= 800
    const unsigned address = (unsigned)__cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
#else
    *to = *from;
#endif
}

__device__ inline void end_batch_of_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;");
#endif
}

template <int PENDING_BATCHES> __device__ void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING_BATCHES) : "memory");
#endif
}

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
            start_copy(slot, top + (int64_t)y * groups);
        } else {
            *slot = {};
        }
        end_batch_of_copies();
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
        await_copies<RING_ROWS - 1>();
        return ring[index % RING_ROWS][threadIdx.x];
    }
};

__device__ inline uint32_t count_group(const group &cells, const group &within)
{
    uint32_t alive = 0;
    for (int k = 0; k < GROUP_WORDS; k++) {
        alive += count_live(cells.word[k] & within.word[k]);
    }
    return alive;
}

/* With CENSUS, each stage counts the rows that this lane is to write. */
template <int DEPTH, typename Gates, bool TORUS, bool CENSUS>
__device__ __forceinline__ void advance_strip(const strip_pass &pass)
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

    stage<Gates, TORUS> stages[DEPTH] = {};
    uint32_t alive[DEPTH] = {};
    const auto push_row = [&](int index, int busy_stages) {
        const bool within = (unsigned)(top - DEPTH + index) < (unsigned)pass.height;
        strip_row row = {reader.take(index), within ? ~0U : 0};
#pragma unroll
        for (int generation = 0; generation < DEPTH; generation++) {
            if (generation < busy_stages) {
                row = stages[generation].advance(row, pass, columns);
                const bool is_own = (unsigned)(index - DEPTH - generation - 1) < (unsigned)rows_to_write;
                alive[generation] += CENSUS && is_own ? count_group(row.cells, columns) : 0;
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
    await_copies<0>();

#pragma unroll
    for (int generation = 0; CENSUS && generation < DEPTH; generation++) {
        uint64_t *const entry = life_census_entry(pass.census, generation + 1);
        if (entry != nullptr) {
            warp_add(entry, alive[generation]);
        }
    }
}
