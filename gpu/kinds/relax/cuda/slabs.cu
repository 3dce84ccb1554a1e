/*
 * Fused sweeps in 3-D, with uniform coefficients (3.5-D blocking). A block marches along z with an x-y tile,
 * and march.cuh's pipeline in registers. Each warp holds ROWS rows of the tile. Neighbours along x come by
 * shuffle, and those along y through shared memory.
 *
 * A step first finishes a plane in every stage, which needs no neighbour in the plane. So all stages exchange
 * their edge rows at once. The next plane is copied asynchronously meanwhile.
 *
 * The outer STAGES cells of the tile are halo, and are never stored, unless they end at a wall.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

#include <cuda_pipeline_primitives.h>

#ifndef T_R
#define T_R 4
#endif
#ifndef T_W
#define T_W 8
#endif
#ifndef T_D
#define T_D 1
#endif
#ifndef T_MAX
#define T_MAX 256
#endif

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int ROWS = T_R; /* for each thread */
constexpr int STAGES = 4;
constexpr int MAX_SLAB_PLANES = T_MAX;
static_assert(STAGES % WIDTH == 0 && STAGES % 2 == 0, "halos must keep vectors and colours aligned");

using row = cells<WIDTH>;

/* A thread's cells of one plane. */
struct patch {
    row rows[ROWS];
};

enum field {
    VALUES,
    RHS,
    FIELDS
};

/* Shared memory holds one of these for each warp, and after them the edges of a warp of zeros. */
struct warp_memory {
    row edges[STAGES][2][WARP_LANES]; /* each stage's first and last row */
    row incoming[T_D][FIELDS][ROWS][WARP_LANES];
};

constexpr __host__ __device__ size_t shared_bytes_for(int warps)
{
    return warps * sizeof(warp_memory) + sizeof(warp_memory::edges);
}

/* A taller tile wastes less on its halo. The short one fits Turing's 64 KiB of shared memory. */
constexpr int TALL_WARPS = T_W;
constexpr int SHORT_WARPS = 7;
constexpr size_t STATIC_BYTES = CELL_PLACES * sizeof(wall_weights);
static_assert(T_D > 1 || shared_bytes_for(SHORT_WARPS) + STATIC_BYTES <= MAX_SHARED_BYTES);

__host__ __device__ tile_axis tiling_along(const relax_level &level, int axis, int warps)
{
    return {level.shape.cells[axis], axis == 0 ? WARP_LANES * WIDTH : warps * ROWS, STAGES,
            level_wraps(&level, axis)};
}

/* The cells and planes that a thread covers. */
struct thread_tile {
    int offsets[ROWS]; /* of its rows' first cells within a plane, or -1 beyond a wall */
    int cells_to_edge; /* from those, along x */
    bool is_aligned;   /* whether they are whole vectors */
    place_history column_places;
    place_history row_places;
    unsigned output_rows = 0; /* a bit for each */
    int first_plane;
    int end_plane;

    __device__ thread_tile(const relax_level &level, int planes_per_block)
    {
        const tile_axis across = tiling_along(level, 0, (int)blockDim.x / WARP_LANES);
        const tile_axis up = tiling_along(level, 1, (int)blockDim.x / WARP_LANES);
        const grid_cell tile = shape_cell_at(shape_of(across.count(), up.count(), 1), blockIdx.x, false);
        const int x = across.origin(tile.at[0]) + lane_index() * WIDTH;
        const int first_y = up.origin(tile.at[1]) + uniform_warp_index() * ROWS;
        const int column = wrapped_index(level, 0, x);
        cells_to_edge = level.shape.cells[0] - column;
        is_aligned = column < 0 || (column % WIDTH == 0 && cells_to_edge >= WIDTH);
        UNROLL
        for (int i = WIDTH - 1; i >= 0; i--) {
            column_places.push(level_place(&level, 0, x + i));
        }
        UNROLL
        for (int j = ROWS - 1; j >= 0; j--) {
            const int within = wrapped_index(level, 1, first_y + j);
            offsets[j] = within >= 0 && column >= 0 ? within * (int)level.shape.pitch + column : -1;
            row_places.push(level_place(&level, 1, first_y + j));
            output_rows |= (across.is_output(tile.at[0], x) && up.is_output(tile.at[1], first_y + j)) << j;
        }
        first_plane = tile.at[2] * planes_per_block;
        end_plane = min(first_plane + planes_per_block, level.shape.cells[2]);
    }

    /* Cells beyond a side wall are never written, and stay 0. */
    __device__ __forceinline__ void fetch(const relax_level &level, const real *plane,
                                          row (&to)[ROWS][WARP_LANES]) const
    {
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (is_aligned && offsets[j] >= 0) {
                __pipeline_memcpy_async(&to[j][lane_index()], plane + offsets[j], sizeof(row));
            }
        }
        const int by_cell = level_wraps(&level, 0) ? WIDTH : min(cells_to_edge, WIDTH);
        for (int i = 0; !is_aligned && i < by_cell; i++) {
            const real *const shifted = plane + (i < cells_to_edge ? i : i - level.shape.cells[0]);
            UNROLL
            for (int j = 0; j < ROWS; j++) {
                if (offsets[j] >= 0) {
                    __pipeline_memcpy_async(&to[j][lane_index()].at[i], shifted + offsets[j], sizeof(real));
                }
            }
        }
    }

    __device__ __forceinline__ void store(const fused_pass &pass, int z, const patch &swept) const
    {
        real *const plane = static_cast<real *>(pass.to) + z * shape_stride(pass.level.shape, 2);
        const unsigned wanted = z >= first_plane && z < end_plane ? output_rows : 0;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (wanted >> j & 1) {
                *reinterpret_cast<row *>(plane + offsets[j]) = swept.rows[j];
            }
        }
    }
};

/*
 * A warp has a quicker loop for when it IS_INNER: the pass has all its stages, and no row or plane in them is
 * at a wall, so that weights vary only by column.
 */
template <fusion TYPE> struct pipeline {
    const fused_pass &pass;
    const uniform_weights &weights;
    const thread_tile &thread;
    const wall_weights *by_place;
    warp_memory *shared; /* this warp's */
    int stages;          /* fewer than all in a run's last pass */
    int source = 0;      /* the plane being fetched. Those beyond a wall wrap around too, and are ignored */
    place_history plane_places = {place_history::ALL_INNER};
    patch values[STAGES + 1] = {}; /* each stage's latest plane, and the output */
    patch rhs_queue[STAGES] = {};
    partial_sums sums[STAGES][ROWS][WIDTH] = {};

    /* The right-hand side is needed a plane ahead of the values, and the two are fetched in turn. */
    __device__ __forceinline__ void fetch(field which, int parity)
    {
        const grid_shape &shape = pass.level.shape;
        if (which == RHS) {
            source = source + 1 == shape.cells[2] ? 0 : source + 1;
        }
        const real *const array = static_cast<const real *>(which == RHS ? pass.load : pass.from);
        thread.fetch(pass.level, array + source * shape_stride(shape, 2),
                     shared->incoming[parity % T_D][which]);
        __pipeline_commit();
    }

    __device__ __forceinline__ patch take(field which, real factor, int parity) const
    {
        __pipeline_wait_prior(FIELDS * T_D - 1);
        patch taken;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            taken.rows[j] = scaled(factor, shared->incoming[parity % T_D][which][j][lane_index()]);
        }
        return taken;
    }

    template <bool IS_INNER> __device__ const wall_weights &weights_of(int i, int j, int age) const
    {
        const int along_y = IS_INNER ? PLACE_INNER : thread.row_places.delayed(j);
        const int along_z = IS_INNER ? PLACE_INNER : plane_places.delayed(age);
        return by_place[(along_z * PLACES + along_y) * PLACES + thread.column_places.delayed(i)];
    }

    template <bool IS_INNER> __device__ __forceinline__ void finish_plane(int stage, int parity)
    {
        if (!IS_INNER && stage >= stages) {
            values[stage + 1] = values[stage];
            return;
        }
        UNROLL
        for (int cell = 0; cell < ROWS * WIDTH; cell++) {
            const int i = cell % WIDTH;
            const int j = cell / WIDTH;
            values[stage + 1].rows[j].at[i] =
                finish_cell<3>(sums[stage][j][i], weights, active_slices_of<TYPE>(parity + i + j),
                               values[stage].rows[j].at[i], weights_of<IS_INNER>(i, j, stage + 1).scale);
        }
    }

    __device__ __forceinline__ void exchange_edges()
    {
        step_barrier();
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            shared->edges[stage][0][lane_index()] = values[stage].rows[0];
            shared->edges[stage][1][lane_index()] = values[stage].rows[ROWS - 1];
        }
        step_barrier();
    }

    template <bool IS_INNER> __device__ __forceinline__ void continue_plane(int stage, int parity)
    {
        const row(&rows)[ROWS] = values[stage].rows;
        const row below =
            shared[threadIdx.x < WARP_LANES ? blockDim.x / WARP_LANES : -1L].edges[stage][1][lane_index()];
        const row above = shared[1].edges[stage][0][lane_index()];
        UNROLL
        for (int cell = 0; cell < ROWS * WIDTH; cell++) {
            const int i = cell % WIDTH;
            const int j = cell / WIDTH;
            const active_slices active = active_slices_of<TYPE>(parity + i + j);
            neighbourhood u =
                active.current ? along_walled_row(rows[j], i) : neighbourhood{rows[j].at[i], {}};
            u.beside[1][0] = j > 0 ? rows[j - 1].at[i] : below.at[i];
            u.beside[1][1] = j < ROWS - 1 ? rows[j + 1].at[i] : above.at[i];
            continue_sums<3>(sums[stage][j][i], weights, active, u, weights_of<IS_INNER>(i, j, stage).own,
                             rhs_queue[stage].rows[j].at[i]);
        }
    }

    /* Takes plane z, and stores plane z - stages, swept. */
    template <bool IS_INNER> __device__ __forceinline__ void advance(int z, int parity)
    {
        plane_places.push(IS_INNER ? PLACE_INNER : level_place(&pass.level, 2, z));
        values[0] = take(VALUES, plane_places.delayed(0) == PLACE_OUTSIDE ? 0 : 1, parity);
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            finish_plane<IS_INNER>(stage, parity);
        }
        fetch(VALUES, parity);
        thread.store(pass, z - stages, values[STAGES]);
        exchange_edges();

        /* The last stage goes first, and frees the registers for the newest right-hand side. */
        UNROLL
        for (int stage = STAGES - 1; stage > 0; stage--) {
            rhs_queue[stage] = rhs_queue[stage - 1];
        }
        continue_plane<IS_INNER>(STAGES - 1, parity);
        rhs_queue[0] = take(RHS, weights.gain, parity);
        fetch(RHS, parity);
        UNROLL
        for (int stage = STAGES - 2; stage >= 0; stage--) {
            continue_plane<IS_INNER>(stage, parity);
        }
    }

    __device__ __forceinline__ void march()
    {
        const bool wraps = level_wraps(&pass.level, 2);
        const int planes = pass.level.shape.cells[2];
        const int end = thread.end_plane + stages;
        const bool may_be_inner = thread.row_places.are_inner(ROWS) && stages == STAGES;
        const int end_inner = wraps ? end : min(end, planes - 2);
        int z = thread.first_plane - (thread.first_plane == 0 && !wraps ? 2 : round_up(stages, 2));
        source = wrap(z, planes);
        for (int k = 0; k < T_D; k++) {
            fetch(VALUES, k);
            fetch(RHS, k);
        }
        while (z < end) {
            if (may_be_inner && (wraps || z > STAGES)) {
                for (; z < end_inner; z += 2) {
                    advance<true>(z, 0);
                    advance<true>(z + 1, 1);
                }
            }
            if (z < end) {
                advance<false>(z, 0);
                advance<false>(z + 1, 1);
                z += 2;
            }
        }
        __pipeline_wait_prior(0);
    }
};

template <fusion TYPE>
__global__
__launch_bounds__(TALL_WARPS *WARP_LANES) void march_slabs(const __grid_constant__ fused_pass pass,
                                                           const __grid_constant__ uniform_weights weights,
                                                           int planes_per_block)
{
    extern __shared__ cell_vector memory[];
    __shared__ wall_weights by_place[CELL_PLACES];
    copy_wall_weights(by_place, pass.level, CELL_PLACES);
    const size_t vectors = shared_bytes_for((int)blockDim.x / WARP_LANES) / sizeof *memory;
    for (size_t k = threadIdx.x; k < vectors; k += blockDim.x) {
        memory[k] = {};
    }
    __syncthreads();
    const thread_tile thread(pass.level, planes_per_block);
    warp_memory *const of_warp = reinterpret_cast<warp_memory *>(memory) + uniform_warp_index();
    const int stages = TYPE == FUSED_JACOBI ? pass.sweeps : 2 * pass.sweeps;
    pipeline<TYPE>{pass, weights, thread, by_place, of_warp, stages}.march();
}

int max_sweeps(const relax_level *level, fusion type)
{
    return shape_stride(level->shape, 2) <= INT32_MAX ? sweeps_in_stages(STAGES, type) : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
#ifdef T_ONE
    const auto kernel = march_slabs<T_ONE>;
#else
    const auto kernel = pass->type == FUSED_JACOBI ? march_slabs<FUSED_JACOBI> : march_slabs<FUSED_RED_BLACK>;
#endif
    const bool is_tall = shared_bytes_for(TALL_WARPS) + STATIC_BYTES <= shared_bytes_allowed();
    const int warps = is_tall ? TALL_WARPS : SHORT_WARPS;
    const size_t bytes = shared_bytes_for(warps);
    allow_shared_bytes(stream, kernel, bytes);

    const relax_level &level = pass->level;
    const int planes = level.shape.cells[2];
    const int64_t tiles =
        (int64_t)tiling_along(level, 0, warps).count() * tiling_along(level, 1, warps).count();
    const int resident = resident_blocks(stream, kernel, warps * WARP_LANES, bytes);
    const int planes_per_block = slices_per_block(planes, tiles, resident, 2 * STAGES, MAX_SLAB_PLANES);
    trace_launch(is_tall ? "relax/slabs/tall" : "relax/slabs/short");
    kernel<<<tiles * divide_up(planes, planes_per_block), warps * WARP_LANES, bytes, stream->cuda>>>(
        *pass, uniform_weights_of(&level), planes_per_block);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_SLABS) = {max_sweeps, run};
