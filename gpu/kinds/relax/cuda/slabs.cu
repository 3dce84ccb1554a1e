/*
 * Fused sweeps in 3-D, with uniform coefficients (3.5-D blocking). A block marches along z with an x-y tile,
 * and march.cuh's pipeline in registers. Each warp holds two rows of the tile. Neighbours along x come by
 * shuffle, and those along y through a halo exchange in shared memory at every stage.
 *
 * The outer STAGES cells of the tile are halo, and are never stored.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int ROWS = 2; /* for each thread */
constexpr int STAGES = 4;
constexpr int OUTPUT_COLUMNS = WARP_LANES * WIDTH - 2 * STAGES;
constexpr int PREFETCH_PLANES = 1;
constexpr int MAX_SLAB_PLANES = 256;
static_assert(STAGES % WIDTH == 0 && STAGES % 2 == 0, "halos must keep vectors and colours aligned");

using row = cells<WIDTH>;

/* A thread's cells of one plane. */
struct patch {
    row rows[ROWS];
};

template <int WARP_COUNT> struct tile_config {
    static constexpr int WARPS = WARP_COUNT;
    static constexpr int THREADS = WARPS * WARP_LANES;
    static constexpr int OUTPUT_ROWS = WARPS * ROWS - 2 * STAGES;

    using patch_ring = rhs_ring<patch, STAGES, THREADS>;

    /* Each warp's two edge rows, between two rows of zeros. Double-buffered, so a stage needs one barrier. */
    static constexpr int HALO_ROWS = 2 * WARPS + 2;
    using halo_buffer = row[2][HALO_ROWS][WARP_LANES];

    static constexpr size_t DYNAMIC_BYTES = patch_ring::BYTES + sizeof(halo_buffer);
    static constexpr size_t SHARED_BYTES = DYNAMIC_BYTES + CELL_PLACES * sizeof(wall_weights);
};

/* A taller tile wastes less on its halo. The short one fits Turing's 64 KiB of shared memory. */
using tall_tile = tile_config<16>;
using short_tile = tile_config<10>;
static_assert(tall_tile::SHARED_BYTES <= 99 << 10, "the limit of sm_86, sm_89 and sm_120");
static_assert(short_tile::SHARED_BYTES <= MAX_SHARED_BYTES);

/* The cells and planes that a thread covers. */
struct thread_tile {
    int offsets[ROWS][WIDTH]; /* of its cells within a plane, or -1 beyond a wall */
    int places[ROWS][WIDTH];
    bool is_output[ROWS];   /* false in the halo or outside the grid */
    bool is_boundary_block; /* along x or y */
    int first_plane;
    int end_plane;
};

template <typename Tile> __host__ __device__ grid_shape tiles_of(grid_shape shape, int planes_per_block)
{
    return shape_of((int)divide_up(shape.cells[0], OUTPUT_COLUMNS),
                    (int)divide_up(shape.cells[1], Tile::OUTPUT_ROWS),
                    (int)divide_up(shape.cells[2], planes_per_block));
}

template <typename Tile>
__device__ __forceinline__ thread_tile thread_tile_of(const relax_level &level, int planes_per_block)
{
    const grid_cell tile = shape_cell_at(tiles_of<Tile>(level.shape, planes_per_block), blockIdx.x, false);
    const int column = (int)threadIdx.x % WARP_LANES * WIDTH - STAGES; /* from the first output column */
    const int first_row = (int)threadIdx.x / WARP_LANES * ROWS - STAGES;
    const int left = tile.at[0] * OUTPUT_COLUMNS;
    const int bottom = tile.at[1] * Tile::OUTPUT_ROWS;
    const int *const cells = level.shape.cells;
    const bool is_output_column = column >= 0 && column < OUTPUT_COLUMNS && left + column < cells[0];
    thread_tile thread;
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        const int y = bottom + first_row + j;
        thread.is_output[j] =
            is_output_column && y >= bottom && y < min(bottom + Tile::OUTPUT_ROWS, cells[1]);
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const int x = left + column + i;
            const grid_cell within = {{wrapped_index(level, 0, x), wrapped_index(level, 1, y), 0}};
            thread.offsets[j][i] =
                within.at[0] >= 0 && within.at[1] >= 0 ? (int)shape_index(level.shape, within) : -1;
            thread.places[j][i] =
                place_index(level_place(&level, 0, x), level_place(&level, 1, y), PLACE_LOWEST);
        }
    }
    thread.is_boundary_block = left == 0 || bottom == 0 || left + OUTPUT_COLUMNS + STAGES >= cells[0] ||
                               bottom + Tile::OUTPUT_ROWS + STAGES >= cells[1];
    thread.first_plane = tile.at[2] * planes_per_block;
    thread.end_plane = min(thread.first_plane + planes_per_block, level.shape.cells[2]);
    return thread;
}

template <block_case CASE>
__device__ __forceinline__ patch load_patch(const relax_level &level, const thread_tile &thread,
                                            const void *field, int z)
{
    const int plane = wrapped_index(level, 2, z);
    const int64_t stride = shape_stride(level.shape, 2);
    const real *const values = static_cast<const real *>(field) + max(plane, 0) * stride;
    const real *const ahead =
        values + min(PREFETCH_PLANES, level.shape.cells[2] - 1 - max(plane, 0)) * stride;
    patch loaded = {};
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        prefetch(ahead + max(thread.offsets[j][0], 0));
        if (CASE == INTERIOR && plane >= 0) {
            loaded.rows[j] = *reinterpret_cast<const row *>(values + thread.offsets[j][0]);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (CASE != INTERIOR && plane >= 0 && thread.offsets[j][i] >= 0) {
                loaded.rows[j].at[i] = values[thread.offsets[j][i]];
            }
        }
    }
    return loaded;
}

template <typename Tile, fusion TYPE, block_case CASE> struct pipeline {
    const uniform_weights &weights;
    const wall_weights *by_place;
    typename Tile::halo_buffer &halos;
    int stages; /* fewer than all in a run's last pass */
    typename Tile::patch_ring rhs_queue;
    place_history plane_places = {};
    partial_sums sums[STAGES][ROWS][WIDTH] = {};

    __device__ patch advance_plane(const thread_tile &thread, int stage, int parity, const patch &values)
    {
        const int slot = 1 + 2 * ((int)threadIdx.x / WARP_LANES); /* of this warp's first row */
        const int lane = (int)threadIdx.x % WARP_LANES;
        halos[stage % 2][slot][lane] = values.rows[0];
        halos[stage % 2][slot + 1][lane] = values.rows[ROWS - 1];
        __syncthreads();
        const row below = halos[stage % 2][slot - 1][lane];
        const row above = halos[stage % 2][slot + 2][lane];
        const wall_weights *const here = by_place + FLAT_PLACES * plane_places.delayed(stage);
        const wall_weights *const before = by_place + FLAT_PLACES * plane_places.delayed(stage + 1);
        const patch load = rhs_queue.delayed(stage);

        patch finished;
        UNROLL
        for (int cell = 0; cell < ROWS * WIDTH; cell++) {
            const int i = cell % WIDTH;
            const int j = cell / WIDTH;
            const active_slices active = active_slices_of<TYPE>(parity + i + j);
            neighbourhood u =
                active.current ? along_row(values.rows[j], i) : neighbourhood{values.rows[j].at[i], {}};
            u.beside[1][0] = j > 0 ? values.rows[j - 1].at[i] : below.at[i];
            u.beside[1][1] = j < ROWS - 1 ? values.rows[j + 1].at[i] : above.at[i];
            const int place =
                CASE == INTERIOR ? place_index(PLACE_INNER, PLACE_INNER, PLACE_LOWEST) : thread.places[j][i];
            finished.rows[j].at[i] = advance_cell<3>(sums[stage][j][i], weights, active, u, here[place].own,
                                                     before[place].scale, load.rows[j].at[i]);
        }
        return finished;
    }

    __device__ __forceinline__ void march(const fused_pass &pass, const thread_tile &thread)
    {
        for (int z = thread.first_plane - STAGES; z < thread.end_plane + STAGES; z += 2) {
            advance(pass, thread, z, 0);
            advance(pass, thread, z + 1, 1);
        }
    }

    /* Loads plane z, and stores plane z - stages, swept. */
    __device__ __forceinline__ void advance(const fused_pass &pass, const thread_tile &thread, int z,
                                            int parity)
    {
        const relax_level &level = pass.level;
        patch values = load_patch<CASE>(level, thread, pass.from, z);
        patch load = load_patch<CASE>(level, thread, pass.load, z + 1);
        UNROLL
        for (row &of_row : load.rows) {
            of_row = scaled(weights.gain, of_row);
        }
        rhs_queue.push(load);
        plane_places.push(level_place(&level, 2, z));
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            if (CASE != PARTIAL_PASS || stage < stages) {
                values = advance_plane(thread, stage, parity, values);
            } else {
                __syncthreads(); /* an idle stage still separates the uses of the two halo buffers */
            }
        }
        const int swept = z - stages;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (swept >= thread.first_plane && swept < thread.end_plane && thread.is_output[j]) {
                const int64_t index = swept * shape_stride(level.shape, 2) + thread.offsets[j][0];
                *reinterpret_cast<row *>(static_cast<real *>(pass.to) + index) = values.rows[j];
            }
        }
    }
};

template <typename Tile, fusion TYPE>
__global__ __launch_bounds__(Tile::THREADS) void march_slabs(fused_pass pass, uniform_weights weights,
                                                             int planes_per_block)
{
    using patch_ring = typename Tile::patch_ring;
    using halo_buffer = typename Tile::halo_buffer;
    extern __shared__ cell_vector rings[];
    halo_buffer &halos = *reinterpret_cast<halo_buffer *>(rings + patch_ring::BYTES / sizeof(cell_vector));
    __shared__ wall_weights by_place[CELL_PLACES];
    copy_wall_weights(by_place, pass.level, CELL_PLACES);
    if (threadIdx.x < 2 * WARP_LANES) {
        halos[threadIdx.x / WARP_LANES][0][threadIdx.x % WARP_LANES] = {};
        halos[threadIdx.x / WARP_LANES][Tile::HALO_ROWS - 1][threadIdx.x % WARP_LANES] = {};
    }
    const thread_tile thread = thread_tile_of<Tile>(pass.level, planes_per_block);
    const int stages = TYPE == FUSED_JACOBI ? pass.sweeps : 2 * pass.sweeps;
    const patch_ring ring(rings);
    if (stages < STAGES) {
        pipeline<Tile, TYPE, PARTIAL_PASS>{weights, by_place, halos, stages, ring}.march(pass, thread);
    } else if (thread.is_boundary_block) {
        pipeline<Tile, TYPE, BOUNDARY>{weights, by_place, halos, STAGES, ring}.march(pass, thread);
    } else {
        pipeline<Tile, TYPE, INTERIOR>{weights, by_place, halos, STAGES, ring}.march(pass, thread);
    }
}

int max_sweeps(const relax_level *level, fusion type)
{
    if (shape_stride(level->shape, 2) > INT32_MAX) {
        return 0;
    }
    if (type == FUSED_JACOBI) {
        return STAGES;
    }
    return type == FUSED_RED_BLACK ? STAGES / 2 : 0;
}

template <typename Tile> void launch(device_stream *stream, const fused_pass *pass)
{
    const grid_shape shape = pass->level.shape;
    const auto kernel =
        pass->type == FUSED_JACOBI ? march_slabs<Tile, FUSED_JACOBI> : march_slabs<Tile, FUSED_RED_BLACK>;
    allow_shared_bytes(stream, kernel, Tile::DYNAMIC_BYTES);
    const int64_t blocks_per_slice = shape_cells(tiles_of<Tile>(shape, shape.cells[2]));
    const int resident = resident_blocks(stream, kernel, Tile::THREADS, Tile::DYNAMIC_BYTES);
    const int planes_per_block =
        slices_per_block(shape.cells[2], blocks_per_slice, resident, 2 * STAGES, MAX_SLAB_PLANES);
    kernel<<<shape_cells(tiles_of<Tile>(shape, planes_per_block)), Tile::THREADS, Tile::DYNAMIC_BYTES,
             stream->cuda>>>(*pass, uniform_weights_of(&pass->level), planes_per_block);
}

void run(device_stream *stream, const fused_pass *pass)
{
    if (tall_tile::SHARED_BYTES <= shared_bytes_allowed()) {
        trace_launch("relax/slabs/tall");
        launch<tall_tile>(stream, pass);
    } else {
        trace_launch("relax/slabs/short");
        launch<short_tile>(stream, pass);
    }
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_SLABS) = {max_sweeps, run};
