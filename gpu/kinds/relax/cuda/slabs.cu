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

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int ROWS = 4; /* for each thread */
constexpr int STAGES = 4;
constexpr int MAX_SLAB_PLANES = 256;
constexpr int MAX_PLANES = 2 * 65535; /* a launch has 65535 rows of blocks, of 2 planes or more */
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

/* The weights of the tile's columns, for each place of a row along z and y. */
struct weight_table {
    row own[FLAT_PLACES][WARP_LANES];
    row scale[FLAT_PLACES][WARP_LANES];
};

/* Shared memory holds one of these for each warp, and after them the edges of a warp of zeros. */
struct warp_memory {
    row edges[STAGES][2][WARP_LANES]; /* each stage's first and last row */
    row incoming[FIELDS][ROWS][WARP_LANES];
};

constexpr __host__ __device__ size_t shared_bytes_for(int warps)
{
    return warps * sizeof(warp_memory) + sizeof(warp_memory::edges);
}

/* A taller tile wastes less on its halo. The short one fits Turing's 64 KiB of shared memory. */
constexpr int TALL_WARPS = 8;
constexpr int MAX_THREADS = TALL_WARPS * WARP_LANES;
constexpr int SHORT_WARPS = 5;
constexpr size_t STATIC_BYTES = sizeof(weight_table);
static_assert(shared_bytes_for(SHORT_WARPS) + STATIC_BYTES <= MAX_SHARED_BYTES);

__host__ __device__ tile_axis tiling_along(const relax_level &level, int axis, int warps)
{
    return {level.shape.cells[axis], axis == 0 ? WARP_LANES * WIDTH : warps * ROWS, STAGES,
            level_wraps(&level, axis)};
}

/* Registers are scarce, so what the loop needs of the launch is worked out beforehand, in bytes. */
struct slab_plan {
    int planes_per_block;
    int stages; /* fewer than all in a run's last pass */
    int64_t plane_bytes;
    int64_t field_bytes;
};

/* The cells and planes that a thread covers. */
struct thread_tile {
    unsigned offsets[ROWS]; /* in bytes, of its rows' first cells within a plane */
    int row_places[ROWS];
    int x;
    int cells_to_edge; /* along x */

    /* A bit for each row. One is fetched by cell if the grid's edge cuts or misaligns its vector. */
    unsigned rows_by_vector;
    unsigned rows_by_cell;
    unsigned output_rows = 0;

    int first_plane;
    int end_plane;

    __device__ thread_tile(const relax_level &level, int planes_per_block)
    {
        const tile_axis across = tiling_along(level, 0, (int)blockDim.x / WARP_LANES);
        const tile_axis up = tiling_along(level, 1, (int)blockDim.x / WARP_LANES);
        const int tile_x = (int)blockIdx.x % across.count();
        const int tile_y = (int)blockIdx.x / across.count();
        x = across.origin(tile_x) + lane_index() * WIDTH;
        const int column = wrapped_index(level, 0, x);
        cells_to_edge = level.shape.cells[0] - column;
        unsigned rows_within = 0;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            const int y = up.origin(tile_y) + uniform_warp_index() * ROWS + j;
            const int within = wrapped_index(level, 1, y);
            offsets[j] = (within * (unsigned)level.shape.pitch + column) * (unsigned)sizeof(real);
            row_places[j] = level_place(&level, 1, y);
            rows_within |= (within >= 0 && column >= 0) << j;
            output_rows |= (across.is_output(tile_x, x) && up.is_output(tile_y, y)) << j;
        }
        rows_by_vector = column % WIDTH == 0 && cells_to_edge >= WIDTH ? rows_within : 0;
        rows_by_cell = rows_within - rows_by_vector;
        first_plane = (int)blockIdx.y * planes_per_block;
        end_plane = min(first_plane + planes_per_block, level.shape.cells[2]);
    }

    __device__ void tabulate_weights(const relax_level &level, weight_table &table) const
    {
        for (unsigned place = threadIdx.x / WARP_LANES; place < FLAT_PLACES;
             place += blockDim.x / WARP_LANES) {
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                const place_weights here =
                    level.weights.by_place[PLACES * place + level_place(&level, 0, x + i)];
                table.own[place][lane_index()].at[i] = (real)here.own;
                table.scale[place][lane_index()].at[i] = (real)here.scale;
            }
        }
    }

    /* Cells beyond a side wall are never written, and stay 0. */
    __device__ __forceinline__ void fetch(const relax_level &level, const char *plane,
                                          row (&to)[ROWS][WARP_LANES]) const
    {
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (rows_by_vector >> j & 1) {
                __pipeline_memcpy_async(&to[j][lane_index()], plane + offsets[j], sizeof(row));
            }
        }
        if (rows_by_cell == 0) {
            return;
        }
#pragma unroll 1
        for (int i = 0; i < WIDTH && (i < cells_to_edge || level_wraps(&level, 0)); i++) {
            const char *const shifted =
                plane + (i < cells_to_edge ? i : i - level.shape.cells[0]) * (int)sizeof(real);
            UNROLL
            for (int j = 0; j < ROWS; j++) {
                if (rows_by_cell >> j & 1) {
                    __pipeline_memcpy_async(&to[j][lane_index()].at[i], shifted + offsets[j], sizeof(real));
                }
            }
        }
    }

    __device__ __forceinline__ void store(char *plane, int z, const patch &swept) const
    {
        const unsigned wanted = z >= first_plane && z < end_plane ? output_rows : 0;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (wanted >> j & 1) {
                *reinterpret_cast<row *>(plane + offsets[j]) = swept.rows[j];
            }
        }
    }
};

/* A step IS_INNER where no plane in the pipeline is at a wall, so that all stages have the same weights. */
template <fusion TYPE> struct pipeline {
    const fused_pass &pass;
    const uniform_weights &weights;
    const thread_tile &thread;
    const weight_table &table;
    warp_memory *shared; /* this warp's */
    const slab_plan &plan;
    int64_t source = 0; /* the offset of the plane being fetched. It wraps at a wall too, and is ignored */
    char *destination = nullptr;
    place_history plane_places = {place_history::ALL_INNER};
    patch values[STAGES + 1] = {}; /* each stage's latest plane, and the output */
    patch rhs_queue[STAGES] = {};
    partial_sums sums[STAGES][ROWS][WIDTH] = {};

    /* The two are fetched in turn, and the right-hand side is a plane ahead. */
    __device__ __forceinline__ void fetch(field which)
    {
        if (which == RHS) {
            source += plan.plane_bytes;
            source = source == plan.field_bytes ? 0 : source;
        }
        const char *const array = static_cast<const char *>(which == RHS ? pass.load : pass.from);
        thread.fetch(pass.level, array + source, shared->incoming[which]);
        __pipeline_commit();
    }

    __device__ __forceinline__ patch take(field which, real factor) const
    {
        __pipeline_wait_prior(FIELDS - 1);
        patch taken;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            taken.rows[j] = scaled(factor, shared->incoming[which][j][lane_index()]);
        }
        return taken;
    }

    template <bool IS_INNER> __device__ int place_of(int j, int age) const
    {
        return PLACES * (IS_INNER ? PLACE_INNER : plane_places.delayed(age)) + thread.row_places[j];
    }

    template <bool IS_INNER> __device__ __forceinline__ void finish_row(int j, int parity)
    {
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            const row scale = table.scale[place_of<IS_INNER>(j, stage + 1)][lane_index()];
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                values[stage + 1].rows[j].at[i] =
                    finish_cell<3>(sums[stage][j][i], weights, active_slices_of<TYPE>(parity + i + j),
                                   values[stage].rows[j].at[i], scale.at[i]);
            }
        }
    }

    /* A short pass runs all the stages too, but stores an earlier one's plane. */
    __device__ __forceinline__ void choose_output()
    {
        UNROLL
        for (int stage = STAGES - 1; stage > 0; stage--) {
            UNROLL
            for (int cell = 0; cell < ROWS * WIDTH; cell++) {
                real &output = values[STAGES].rows[cell / WIDTH].at[cell % WIDTH];
                const real earlier = values[stage].rows[cell / WIDTH].at[cell % WIDTH];
                output = stage == plan.stages ? earlier : output;
            }
        }
    }

    __device__ __forceinline__ void exchange_edges()
    {
        __syncthreads();
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            shared->edges[stage][0][lane_index()] = values[stage].rows[0];
            shared->edges[stage][1][lane_index()] = values[stage].rows[ROWS - 1];
        }
        __syncthreads();
    }

    template <bool IS_INNER> __device__ __forceinline__ void continue_plane(int stage, int parity)
    {
        const row(&rows)[ROWS] = values[stage].rows;
        const warp_memory &lower = threadIdx.x < WARP_LANES ? shared[blockDim.x / WARP_LANES] : shared[-1];
        const row below = lower.edges[stage][1][lane_index()];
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
            const row own = table.own[place_of<IS_INNER>(j, stage)][lane_index()];
            continue_sums<3>(sums[stage][j][i], weights, active, u, own.at[i],
                             rhs_queue[stage].rows[j].at[i]);
        }
    }

    /* Takes plane z, and stores plane z - stages, swept. */
    template <bool IS_INNER> __device__ __forceinline__ void advance(int z, int parity)
    {
        plane_places.push(IS_INNER ? PLACE_INNER : level_place(&pass.level, 2, z));
        values[0] = take(VALUES, plane_places.delayed(0) == PLACE_OUTSIDE ? 0 : 1);
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            finish_row<IS_INNER>(j, parity);
        }
        if (plan.stages < STAGES) {
            choose_output();
        }
        fetch(VALUES);
        thread.store(destination, z - plan.stages, values[STAGES]);
        destination += plan.plane_bytes;
        exchange_edges();

        /* The last stage goes first, and frees the registers for the newest right-hand side. */
        UNROLL
        for (int stage = STAGES - 1; stage > 0; stage--) {
            rhs_queue[stage] = rhs_queue[stage - 1];
        }
        continue_plane<IS_INNER>(STAGES - 1, parity);
        rhs_queue[0] = take(RHS, weights.gain);
        fetch(RHS);
        UNROLL
        for (int stage = STAGES - 2; stage >= 0; stage--) {
            continue_plane<IS_INNER>(stage, parity);
        }
    }

    /* It is one loop, so that the code for walls is compiled only once. */
    __device__ __forceinline__ void march()
    {
        const bool wraps = level_wraps(&pass.level, 2);
        const int planes = pass.level.shape.cells[2];
        const int end = thread.end_plane + plan.stages;
        const int end_inner = wraps ? end : min(end, planes - 2);
        int z = thread.first_plane - (thread.first_plane == 0 && !wraps ? 2 : round_up(plan.stages, 2));
        source = wrap(z, planes) * plan.plane_bytes;
        destination = static_cast<char *>(pass.to) + (z - plan.stages) * plan.plane_bytes;
        fetch(VALUES);
        fetch(RHS);
        while (z < end) {
            if (wraps || z > STAGES) {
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
__global__ __launch_bounds__(MAX_THREADS) void march_slabs(const __grid_constant__ fused_pass pass,
                                                           const __grid_constant__ uniform_weights weights,
                                                           const __grid_constant__ slab_plan plan)
{
    extern __shared__ cell_vector memory[];
    __shared__ weight_table table;
    const thread_tile thread(pass.level, plan.planes_per_block);
    thread.tabulate_weights(pass.level, table);
    const size_t vectors = shared_bytes_for((int)blockDim.x / WARP_LANES) / sizeof *memory;
    for (size_t k = threadIdx.x; k < vectors; k += blockDim.x) {
        memory[k] = {};
    }
    __syncthreads();
    warp_memory *const of_warp = reinterpret_cast<warp_memory *>(memory) + uniform_warp_index();
    pipeline<TYPE>{pass, weights, thread, table, of_warp, plan}.march();
}

int max_sweeps(const relax_level *level, fusion type)
{
    const bool plane_fits = shape_stride(level->shape, 2) * sizeof(real) <= INT32_MAX;
    return plane_fits && level->shape.cells[2] <= MAX_PLANES ? sweeps_in_stages(STAGES, type) : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
    const auto kernel = pass->type == FUSED_JACOBI ? march_slabs<FUSED_JACOBI> : march_slabs<FUSED_RED_BLACK>;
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
    const int64_t plane_bytes = shape_stride(level.shape, 2) * (int64_t)sizeof(real);
    const slab_plan plan = {planes_per_block, pass->sweeps * two_colour_stages(pass->type), plane_bytes,
                            planes * plane_bytes};
    trace_launch(is_tall ? "relax/slabs/tall" : "relax/slabs/short");
    kernel<<<dim3(tiles, divide_up(planes, planes_per_block)), warps * WARP_LANES, bytes, stream->cuda>>>(
        *pass, uniform_weights_of(&level), plan);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_SLABS) = {max_sweeps, run};
