/*
 * Large grids of up to four states: a warp streams down a strip, with several generations pipelined in its
 * registers.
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

#include "gpu/kinds/life/nvrtc/rules.cuh"
#include "gpu/kinds/life/ops/census.h"

constexpr int GROUP_WORDS = 4;
constexpr int GROUP_COLUMNS = 128;
constexpr int WRITING_LANES = WARP_LANES - 2;
constexpr int STRIP_THREADS = 128;
constexpr int RING_ROWS = 8;

/* A stage rotates three row sums, so unrolling by three needs no register moves. */
constexpr int ROWS_UNROLLED = 3;
constexpr int FULL_DEPTH = 8;  /* what 255 registers hold of a Life-like rule */
constexpr int OTHER_DEPTH = 6; /* and of one with two planes */

/* For a rule with a circuit of its own. One that reads single neighbours holds more words in each stage. */
__host__ __device__ constexpr int strip_depth(life_circuit circuit, int states)
{
    if (circuit == LIFE_BY_ARRANGEMENT || (circuit == LIFE_BY_SUBSET && states > 2)) {
        return OTHER_DEPTH / 2;
    }
    return circuit == LIFE_BY_COUNT && states == 2 ? FULL_DEPTH : OTHER_DEPTH;
}

struct alignas(16) group {
    life_word word[GROUP_WORDS];
};

struct strip_pass {
    const group *from;
    group *to;
    int groups; /* in each plane of a row */
    int width;
    int height;
    int band_rows;
    life_compiled_rule rule;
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

template <int PLANES> struct strip_row {
    life_word state[GROUP_WORDS][PLANES];
    life_word within; /* all ones, or 0 for a row beyond a dead edge */

    __device__ group plane(int index) const
    {
        return {{state[0][index], state[1][index], state[2][index], state[3][index]}};
    }
};

/* One generation of the pipeline: takes a row, and gives the row before it, a generation later. */
template <typename Rule, bool TORUS> struct stage {
    using row_type = strip_row<life_planes_for(Rule::MAX_STATES)>;

    row_word above[GROUP_WORDS];
    row_word middle[GROUP_WORDS];
    row_type waiting;

    __device__ row_type advance(const row_type &row, const strip_pass &pass, const group &columns)
    {
        life_word line[1 + GROUP_WORDS + 1];
#pragma unroll
        for (int k = 0; k < GROUP_WORDS; k++) {
            line[1 + k] = life_alive(Rule::MAX_STATES, row.state[k]);
        }
        const life_word first = line[1];
        const life_word last = line[GROUP_WORDS];
        line[0] = __funnelshift_l(__shfl_up_sync(ALL_LANES, last, 1), last, 1);
        line[1 + GROUP_WORDS] = __funnelshift_r(first, __shfl_down_sync(ALL_LANES, first, 1), 1);

        row_type next = waiting;
#pragma unroll
        for (int k = 0; k < GROUP_WORDS; k++) {
            const row_word below = row_word_of(line[k], line[k + 1], line[k + 2]);
            const life_word alive = Rule::next_alive(pass.rule, above[k], middle[k], below);
            life_age(Rule::MAX_STATES, Rule::states(pass.rule), next.state[k],
                     TORUS ? alive : gate_all(alive, columns.word[k], next.within));
            above[k] = middle[k];
            middle[k] = below;
        }
        waiting = row;
        return next;
    }
};

/* In bytes, the address is a single multiply-add. */
template <int PLANES, typename Group> __device__ Group *row_at(Group *top, int y, int groups)
{
    const unsigned row_bytes = (unsigned)groups * PLANES * sizeof(group);
    return (Group *)((char *)top + (uint64_t)(unsigned)y * row_bytes);
}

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
template <int PLANES, bool TORUS> struct column_reader {
    group (*ring)[PLANES][STRIP_THREADS];
    const group *top;
    int groups;
    int height; /* 0 for a column past a dead edge */
    int y;

    __device__ void request(unsigned index)
    {
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            group *const slot = &ring[index % RING_ROWS][plane][threadIdx.x];
            if (TORUS || (unsigned)y < (unsigned)height) {
                start_copy(slot, row_at<PLANES>(top + plane * groups, y, groups));
            } else {
                *slot = {};
            }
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
    __device__ strip_row<PLANES> take(unsigned index)
    {
        request(index + RING_ROWS - 1);
        await_copies<RING_ROWS - 1>();
        strip_row<PLANES> row;
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            const group cells = ring[index % RING_ROWS][plane][threadIdx.x];
#pragma unroll
            for (int k = 0; k < GROUP_WORDS; k++) {
                row.state[k][plane] = cells.word[k];
            }
        }
        return row;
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

/*
 * With CENSUS, which is for two states, each stage counts the rows that this lane is to write. UNROLLS_FILL
 * saves about DEPTH rows' time in each band, but makes the code four times as long.
 */
template <int DEPTH, typename Rule, bool TORUS, bool CENSUS, bool UNROLLS_FILL>
__device__ __forceinline__ void advance_strip(const strip_pass &pass)
{
    constexpr int PLANES = life_planes_for(Rule::MAX_STATES);
    const int lane = lane_index();
    const int64_t place = thread_index() / WARP_LANES * WRITING_LANES + lane;
    const int column = (int)(place % (pass.groups + 2) - 1);
    const int top = (int)lesser(place / (pass.groups + 2) * pass.band_rows, pass.height);

    const bool in_row = column >= 0 && column < pass.groups;
    const bool writes = in_row && lane > 0 && lane <= WRITING_LANES;
    const int rows_to_write = writes ? min(pass.band_rows, pass.height - top) : 0;
    const group columns = columns_within(in_row ? pass.width - column * GROUP_COLUMNS : 0);
    group *const output = pass.to + (int64_t)top * PLANES * pass.groups + column;

    __shared__ group ring[RING_ROWS][PLANES][STRIP_THREADS];
    column_reader<PLANES, TORUS> reader = {ring, pass.from + wrap(column, pass.groups), pass.groups,
                                           TORUS || in_row ? pass.height : 0,
                                           TORUS ? wrap(top - DEPTH, pass.height) : top - DEPTH};
    reader.start();

    stage<Rule, TORUS> stages[DEPTH] = {};
    uint32_t alive[DEPTH] = {};
    const auto push_row = [&](int index, int busy_stages) {
        strip_row<PLANES> row = reader.take(index);
        row.within = (unsigned)(top - DEPTH + index) < (unsigned)pass.height ? ~0U : 0;
#pragma unroll
        for (int generation = 0; generation < DEPTH; generation++) {
            if (generation < busy_stages) {
                row = stages[generation].advance(row, pass, columns);
                const bool is_own = (unsigned)(index - DEPTH - generation - 1) < (unsigned)rows_to_write;
                alive[generation] += CENSUS && is_own ? count_group(row.plane(0), columns) : 0;
            }
        }
        return row;
    };

    /* While the pipeline fills, a stage has nothing to do until the one before it has seen three rows. */
    constexpr int FILLING_ROWS = UNROLLS_FILL ? 2 * DEPTH : 0;
#pragma unroll
    for (int index = 0; index < FILLING_ROWS; index++) {
        push_row(index, index / 2 + 1);
    }
#pragma unroll 1
    for (int first = FILLING_ROWS - 2 * DEPTH; first < pass.band_rows; first += ROWS_UNROLLED) {
#pragma unroll
        for (int k = 0; k < ROWS_UNROLLED; k++) {
            const int y = first + k;
            const strip_row<PLANES> row = push_row(2 * DEPTH + y, DEPTH);
#pragma unroll
            for (int plane = 0; plane < PLANES; plane++) {
                if ((unsigned)y < (unsigned)rows_to_write) {
                    *row_at<PLANES>(output + plane * pass.groups, y, pass.groups) = row.plane(plane);
                }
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
