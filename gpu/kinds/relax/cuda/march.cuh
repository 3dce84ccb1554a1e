/*
 * What the fused passes share. A thread marches along the last axis with a few cells of each slice, and
 * passes every slice that it loads through a pipeline of stages, each a sweep or one colour of one. A stage
 * takes a slice, and gives out the one before it, swept.
 *
 * Each stage spoils one more cell at the edges of what a block holds, so neighbouring blocks overlap.
 */
#pragma once

#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/stencil.h"

constexpr int VECTOR_CELLS = 16 / sizeof(real);
constexpr int FLAT_PLACES = PLACES * PLACES;

namespace
{

/* A thread's adjacent cells of one row. */
template <int WIDTH> struct alignas(16) cells {
    real at[WIDTH];
};

using cell_vector = cells<VECTOR_CELLS>;

struct alignas(2 * sizeof(real)) wall_weights {
    real own;
    real scale;
};

/* What a stage holds for one cell: the sums begun for it in two slices. */
struct pending {
    real nearer; /* lacks only the slice after */
    real farther;
};

constexpr __host__ __device__ int rounded_up(int count, int multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

/* A barrier must follow. */
__device__ __forceinline__ void stage_wall_weights(wall_weights *shared, const relax_level &level, int count)
{
    for (int place = (int)threadIdx.x; place < count; place += (int)blockDim.x) {
        shared[place] = {(real)level.weights.by_place[place].own, (real)level.weights.by_place[place].scale};
    }
}

/* The cell that a coordinate stands for, or -1 beyond a wall. */
__device__ __forceinline__ int cell_along(const relax_level &level, int axis, int at)
{
    const int count = level.shape.cells[axis];
    if (at >= 0 && at < count) {
        return at;
    }
    return level_wraps(&level, axis) ? wrap(at, count) : -1;
}

template <int WIDTH> __device__ __forceinline__ cells<WIDTH> scaled(real factor, cells<WIDTH> row)
{
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        row.at[i] *= factor;
    }
    return row;
}

/* A cell with its neighbours along x, which at either end are another lane's. */
template <int WIDTH> __device__ __forceinline__ neighbourhood along_row(const cells<WIDTH> &row, int i)
{
    const real before = i > 0 ? row.at[i - 1] : __shfl_up_sync(ALL_LANES, row.at[WIDTH - 1], 1);
    const real after = i < WIDTH - 1 ? row.at[i + 1] : __shfl_down_sync(ALL_LANES, row.at[0], 1);
    return {row.at[i], {{before, after}, {}, {}}};
}

/*
 * Each stage needs the load of a slice one step later than the last did. Until then it waits in shared
 * memory, where every thread has its own ring of them.
 */
template <typename Slice, int LENGTH, int THREADS> struct load_ring {
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a slice may be a single vector */
    static constexpr int VECTORS = sizeof(Slice) / sizeof(cell_vector);
    static constexpr size_t BYTES = sizeof(Slice) * LENGTH * THREADS;

    cell_vector *mine;
    int newest = 0;

    __device__ explicit load_ring(cell_vector *shared) : mine(shared + threadIdx.x)
    {
        for (int k = 0; k < LENGTH * VECTORS; k++) {
            mine[k * THREADS] = {};
        }
    }

    __device__ void push(const Slice &slice)
    {
        newest = newest + 1 < LENGTH ? newest + 1 : 0;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            mine[(newest * VECTORS + k) * THREADS] = reinterpret_cast<const cell_vector *>(&slice)[k];
        }
    }

    __device__ Slice aged(int age) const
    {
        const int slot = newest >= age ? newest - age : newest - age + LENGTH;
        Slice slice;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            reinterpret_cast<cell_vector *>(&slice)[k] = mine[(slot * VECTORS + k) * THREADS];
        }
        return slice;
    }
};

/* The places of the slices last loaded, two bits each, which is cheaper than finding them at every stage. */
struct place_history {
    uint64_t bits = UINT64_MAX; /* all outside */

    __device__ void push(axis_place place)
    {
        bits = bits << 2 | place;
    }

    __device__ int aged(int age) const
    {
        return (int)(bits >> 2 * age) & 3;
    }
};

/* Each kernel has three copies of its loop, since what the last two must allow for is slow. */
enum block_case {
    CLEAR, /* of every edge of the box */
    NEAR_EDGE,
    CUT_SHORT /* the last pass of a run, with fewer stages */
};

/* Which of a cell's slices a stage sweeps: Jacobi all, and a colour every other. */
struct turn {
    bool of_this_slice;
    bool of_the_two_beside;
};

template <fusion TYPE> constexpr __device__ turn turn_of(int parity)
{
    return TYPE == FUSED_JACOBI ? turn{true, true} : turn{parity % 2 == 0, parity % 2 != 0};
}

/*
 * One cell's way through a stage. `own` is for this slice, `scale` for the one before, and `gained_load` for
 * the one after. A caller that knows of no wall passes a literal 1, and the product goes away; so does
 * that of an `own` that is known to be 0.
 */
template <int AXES_USED, bool HAS_OWN = true>
__device__ __forceinline__ real pass_cell(pending &sums, const uniform_weights &weights, turn sweeps,
                                          const neighbourhood &u, real own, real scale, real gained_load)
{
    const real finished = sweeps.of_the_two_beside
                              ? scale * add_slice(&weights, AXES_USED, sums.nearer, u.centre)
                              : sums.nearer;
    const real begun = HAS_OWN ? add_own_slice(&weights, AXES_USED, sums.farther, own, &u)
                               : add_beside(&weights, AXES_USED, sums.farther, &u);
    sums.nearer = sweeps.of_this_slice ? begun : u.centre;
    sums.farther = sweeps.of_the_two_beside ? add_slice(&weights, AXES_USED, gained_load, u.centre) : 0;
    return finished;
}

/*
 * How many slices a block should march over: an even number, so that colours line up. Blocks run in waves,
 * and each first spends `filling` steps on its pipeline; of the numbers up to `most`, this takes the
 * quickest.
 */
int slices_for_each(int slices, int64_t blocks_abreast, int resident, int filling, int most)
{
    int best = 2;
    int64_t min_steps = INT64_MAX;
    for (int each = 2; each <= lesser(most, slices + 1); each += 2) {
        const int64_t waves = divide_up(blocks_abreast * divide_up(slices, each), greater(resident, 1));
        if (waves * (each + filling) < min_steps) {
            min_steps = waves * (each + filling);
            best = each;
        }
    }
    return best;
}

} // namespace
