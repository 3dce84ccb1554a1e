/*
 * Temporal blocking, shared by the fused kernels. A thread marches along the last axis, holding a few cells
 * of each slice (a row in 2-D, a plane in 3-D). Every slice that it loads runs through a pipeline of stages
 * in registers. A stage is one Jacobi sweep, or one colour of a red-black sweep: it takes slice n, and puts
 * out slice n - 1, swept. So many sweeps cost one read and one write of the grid.
 *
 * After k stages, the outer k cells of a tile are invalid. Tiles therefore overlap by a halo at least as deep
 * as the pipeline, which is computed but never stored.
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

/* A stage's state for one cell: its unfinished stencil sums in two consecutive slices. */
struct partial_sums {
    real current; /* lacks only the neighbour in the next slice */
    real next;
};

constexpr __host__ __device__ int round_up(int count, int multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

/* `y` is not negative and a pitch fits in 32 bits, so their product is one instruction. */
__device__ __forceinline__ const real *row_of(const void *field, const grid_shape &shape, int y)
{
    return static_cast<const real *>(field) + (uint64_t)(unsigned)y * (unsigned)shape.pitch;
}

/* Copies the table of wall weights to shared memory. The caller must synchronise before reading it. */
__device__ __forceinline__ void copy_wall_weights(wall_weights *shared, const relax_level &level, int count)
{
    for (int place = (int)threadIdx.x; place < count; place += (int)blockDim.x) {
        shared[place] = {(real)level.weights.by_place[place].own, (real)level.weights.by_place[place].scale};
    }
}

/* Wraps a coordinate on a periodic axis. Returns -1 for one beyond a wall. */
__device__ __forceinline__ int wrapped_index(const relax_level &level, int axis, int at)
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

/* Cell i and its neighbours along x. At a thread's two ends they are shuffled from the adjacent lanes. */
template <int WIDTH> __device__ __forceinline__ neighbourhood along_row(const cells<WIDTH> &row, int i)
{
    const real before = i > 0 ? row.at[i - 1] : __shfl_up_sync(ALL_LANES, row.at[WIDTH - 1], 1);
    const real after = i < WIDTH - 1 ? row.at[i + 1] : __shfl_down_sync(ALL_LANES, row.at[0], 1);
    return {row.at[i], {{before, after}, {}, {}}};
}

/* The same, with 0 beyond the warp's two ends, where a wall may be. */
template <int WIDTH> __device__ __forceinline__ neighbourhood along_walled_row(const cells<WIDTH> &row, int i)
{
    neighbourhood u = along_row(row, i);
    u.beside[0][0] = i == 0 && lane_index() == 0 ? 0 : u.beside[0][0];
    u.beside[0][1] = i == WIDTH - 1 && lane_index() == WARP_LANES - 1 ? 0 : u.beside[0][1];
    return u;
}

/*
 * A delay line for the right-hand side: stage k needs the slice that was loaded k steps ago. To save
 * registers, each thread keeps its own ring buffer in shared memory, interleaved so that accesses have no
 * bank conflicts.
 */
template <typename Slice, int LENGTH, int THREADS> struct rhs_ring {
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a slice may be a single vector */
    static constexpr int VECTORS = sizeof(Slice) / sizeof(cell_vector);
    static constexpr size_t BYTES = sizeof(Slice) * LENGTH * THREADS;

    cell_vector *base;
    int newest = 0;

    __device__ explicit rhs_ring(cell_vector *shared) : base(shared + threadIdx.x)
    {
        for (int k = 0; k < LENGTH * VECTORS; k++) {
            base[k * THREADS] = {};
        }
    }

    __device__ void push(const Slice &slice)
    {
        newest = newest + 1 < LENGTH ? newest + 1 : 0;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            base[(newest * VECTORS + k) * THREADS] = reinterpret_cast<const cell_vector *>(&slice)[k];
        }
    }

    __device__ Slice delayed(int age) const
    {
        const int slot = newest >= age ? newest - age : newest - age + LENGTH;
        Slice slice;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            reinterpret_cast<cell_vector *>(&slice)[k] = base[(slot * VECTORS + k) * THREADS];
        }
        return slice;
    }
};

/* A shift register with the axis_place of each recent slice, 2 bits each, so that no stage recomputes it. */
struct place_history {
    static constexpr uint64_t ALL_INNER = UINT64_MAX / 3 * PLACE_INNER;

    uint64_t bits = UINT64_MAX; /* all outside */

    __device__ void push(axis_place place)
    {
        bits = bits << 2 | place;
    }

    __device__ int delayed(int age) const
    {
        return (int)(bits >> 2 * age) & 3;
    }
};

/* How overlapping tiles cover an axis. A tile needs no halo at a wall, so the first begins there. */
struct tile_axis {
    int cells;
    int side;
    int halo;
    bool wraps;

    __host__ __device__ int stride() const
    {
        return side - 2 * halo;
    }

    __host__ __device__ int count() const
    {
        return (int)greater(divide_up(wraps ? cells : cells - 2 * halo, stride()), 1);
    }

    __device__ int origin(int tile) const
    {
        return tile * stride() - (wraps ? halo : 0);
    }

    __device__ bool is_output(int tile, int at) const
    {
        const int first = !wraps && tile == 0 ? 0 : origin(tile) + halo;
        const int end = tile == count() - 1 ? cells : origin(tile) + side - halo;
        return at >= first && at < end;
    }
};

/* A loop may be compiled three times, so that interior blocks pay for neither of the slow cases. */
enum block_case {
    INTERIOR, /* neither the tile nor its halo touches an edge of the grid */
    BOUNDARY,
    PARTIAL_PASS /* the last pass of a run, with fewer stages */
};

/* The slices in which a stage updates a given column: all of them for Jacobi, alternate ones for a colour. */
struct active_slices {
    bool current;
    bool adjacent;
};

template <fusion TYPE> constexpr __device__ active_slices active_slices_of(int parity)
{
    return TYPE == FUSED_JACOBI ? active_slices{true, true} : active_slices{parity % 2 == 0, parity % 2 != 0};
}

/*
 * A stage's work on one column has two halves. The first finishes the previous slice's cell, whose `scale`
 * this is. It needs no neighbour within the slice, so it can run through all stages before any exchange.
 * Away from walls, callers pass a literal 1, and the product compiles away.
 */
template <int AXES_USED>
__device__ __forceinline__ real finish_cell(const partial_sums &sums, const uniform_weights &weights,
                                            active_slices active, real centre, real scale)
{
    return active.adjacent ? scale * add_slice(&weights, AXES_USED, sums.current, centre) : sums.current;
}

/*
 * The second continues the current slice's sum, whose `own` this is, and starts the next one's with its
 * `scaled_rhs`. HAS_OWN may be false where `own` is 0.
 */
template <int AXES_USED, bool HAS_OWN = true>
__device__ __forceinline__ void continue_sums(partial_sums &sums, const uniform_weights &weights,
                                              active_slices active, const neighbourhood &u, real own,
                                              real scaled_rhs)
{
    const real sum = HAS_OWN ? add_own_slice(&weights, AXES_USED, sums.next, own, &u)
                             : add_beside(&weights, AXES_USED, sums.next, &u);
    sums.current = active.current ? sum : u.centre;
    sums.next = active.adjacent ? add_slice(&weights, AXES_USED, scaled_rhs, u.centre) : 0;
}

/* Both halves. Returns the previous slice's cell, swept. */
template <int AXES_USED, bool HAS_OWN = true>
__device__ __forceinline__ real advance_cell(partial_sums &sums, const uniform_weights &weights,
                                             active_slices active, const neighbourhood &u, real own,
                                             real scale, real scaled_rhs)
{
    const real swept = finish_cell<AXES_USED>(sums, weights, active, u.centre, scale);
    continue_sums<AXES_USED, HAS_OWN>(sums, weights, active, u, own, scaled_rhs);
    return swept;
}

/* For a kernel that only sweeps, and knows only two colours. */
constexpr int sweeps_in_stages(int stages, fusion type)
{
    return only_sweeps(type) ? stages / two_colour_stages(type) : 0;
}

/* For a kernel that handles the four colours of an odd periodic axis too. */
inline __host__ __device__ int stages_per_sweep(const relax_level *level, fusion type)
{
    return type == FUSED_JACOBI ? 1 : level_colours(level);
}

/*
 * Chooses how many slices each block marches over. Longer marches amortise the `fill_steps` that fill the
 * pipeline, but leave more of the last wave of blocks empty, so this minimises waves x steps. The count is
 * even, so that every block starts on the same colour.
 */
int slices_per_block(int slices, int64_t blocks_per_slice, int resident, int fill_steps, int max_slices)
{
    int best = 2;
    int64_t min_steps = INT64_MAX;
    for (int count = 2; count <= lesser(max_slices, slices + 1); count += 2) {
        const int64_t waves = divide_up(blocks_per_slice * divide_up(slices, count), greater(resident, 1));
        if (waves * (count + fill_steps) < min_steps) {
            min_steps = waves * (count + fill_steps);
            best = count;
        }
    }
    return best;
}

} // namespace
