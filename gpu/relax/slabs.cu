/*
 * Fused sweeps in 3-D. A block marches along z with a tile of 32 rows, and march.cuh's pipeline in its
 * registers. Each warp holds four of the rows, and at every stage trades its outer two with the warps beside
 * it through shared memory.
 */
#include "gpu/relax/march.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int ROWS = 4; /* of a thread */
constexpr int WARPS = 8;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int STAGES = 4;
constexpr int KEPT_COLUMNS = WARP_LANES * WIDTH - 2 * STAGES;
constexpr int KEPT_ROWS = WARPS * ROWS - 2 * STAGES;
constexpr int PLANES_AHEAD = 2; /* of the prefetch */
constexpr int LONGEST_SLAB = 256;
static_assert(STAGES % WIDTH == 0 && STAGES % 2 == 0, "margins must keep vectors and colours aligned");

using row = cells<WIDTH>;

/* A thread's cells of one plane. */
struct patch {
    row rows[ROWS];
};

using patch_ring = load_ring<patch, STAGES, THREADS>;

/* The outer rows of each warp, between those of two warps that do not exist. Stages take turns with two. */
using row_exchange = row[2][WARPS + 2][2][WARP_LANES];

constexpr size_t SHARED_BYTES = patch_ring::BYTES + sizeof(row_exchange) + CELL_PLACES * sizeof(wall_weights);

/* Where a thread works. */
struct station {
    int x;
    int y;
    int columns[WIDTH]; /* by cell_along */
    int rows[ROWS];
    int places[ROWS][WIDTH];
    bool keeps[ROWS]; /* its cells of each row, which are in no margin */
    int first_plane;
    int end_plane;
};

__host__ __device__ relax_shape tiles_of(relax_shape shape, int planes_each)
{
    return shape_of((int)divide_up(shape.cells[0], KEPT_COLUMNS), (int)divide_up(shape.cells[1], KEPT_ROWS),
                    (int)divide_up(shape.cells[2], planes_each));
}

__device__ __forceinline__ station station_of(const relax_level &level, int planes_each)
{
    const relax_cell tile = shape_cell_at(tiles_of(level.shape, planes_each), blockIdx.x, false);
    const int column = (int)threadIdx.x % WARP_LANES * WIDTH - STAGES; /* from the first that is kept */
    const int first_row = (int)threadIdx.x / WARP_LANES * ROWS - STAGES;
    station me;
    me.x = tile.at[0] * KEPT_COLUMNS + column;
    me.y = tile.at[1] * KEPT_ROWS + first_row;
    const bool keeps_columns = column >= 0 && column < KEPT_COLUMNS && me.x < level.shape.cells[0];
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        me.rows[j] = cell_along(level, 1, me.y + j);
        me.keeps[j] = keeps_columns && first_row + j >= 0 && first_row + j < KEPT_ROWS &&
                      me.y + j < level.shape.cells[1];
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            me.columns[i] = cell_along(level, 0, me.x + i);
            me.places[j][i] =
                place_index(level_place(&level, 0, me.x + i), level_place(&level, 1, me.y + j), PLACE_LOWEST);
        }
    }
    me.first_plane = tile.at[2] * planes_each;
    me.end_plane = min(me.first_plane + planes_each, level.shape.cells[2]);
    return me;
}

/* `plane` is as cell_along gives it. */
__device__ __forceinline__ patch load_patch(relax_shape shape, const station &me, const void *field,
                                            int plane)
{
    const real *const values = static_cast<const real *>(field);
    const real *const ahead = values + min(plane + PLANES_AHEAD, shape.cells[2] - 1) * shape_stride(shape, 2);
    patch loaded;
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        loaded.rows[j] = gather_cells(values + max(plane, 0) * shape_stride(shape, 2), shape.pitch,
                                      plane >= 0 ? me.rows[j] : -1, me.columns);
        prefetch(ahead + max(me.rows[j], 0) * shape.pitch + max(me.columns[0], 0));
    }
    return loaded;
}

template <fusion TYPE> struct pipeline {
    const uniform_weights &weights;
    const wall_weights *by_place;
    row_exchange &exchange;
    int stages; /* fewer than all in a run's last pass */
    patch_ring gained_loads;
    place_history plane_places = {};
    pending sums[STAGES][ROWS][WIDTH] = {};

    __device__ patch pass_plane(const station &me, int stage, int parity, const patch &values)
    {
        const int warp = 1 + (int)threadIdx.x / WARP_LANES;
        const int lane = (int)threadIdx.x % WARP_LANES;
        exchange[stage % 2][warp][0][lane] = values.rows[0];
        exchange[stage % 2][warp][1][lane] = values.rows[ROWS - 1];
        __syncthreads();
        const row below = exchange[stage % 2][warp - 1][1][lane];
        const row above = exchange[stage % 2][warp + 1][0][lane];
        const wall_weights *const here = by_place + PLACES * PLACES * plane_places.aged(stage);
        const wall_weights *const before = by_place + PLACES * PLACES * plane_places.aged(stage + 1);
        const patch load = gained_loads.aged(stage);

        patch finished;
        UNROLL
        for (int cell = 0; cell < ROWS * WIDTH; cell++) {
            const int i = cell % WIDTH;
            const int j = cell / WIDTH;
            const turn sweeps = turn_of<TYPE>(parity + i + j);
            neighbourhood u =
                sweeps.of_this_slice ? along_row(values.rows[j], i) : neighbourhood{values.rows[j].at[i], {}};
            u.beside[1][0] = j > 0 ? values.rows[j - 1].at[i] : below.at[i];
            u.beside[1][1] = j < ROWS - 1 ? values.rows[j + 1].at[i] : above.at[i];
            finished.rows[j].at[i] =
                pass_cell<3>(sums[stage][j][i], weights, sweeps, u, here[me.places[j][i]].own,
                             before[me.places[j][i]].scale, load.rows[j].at[i]);
        }
        return finished;
    }

    /* Loads plane z, and stores the one `stages` lower, swept. */
    __device__ __forceinline__ void advance(const fused_pass &pass, const station &me, int z, int parity)
    {
        const relax_level &level = pass.level;
        const int planes[2] = {cell_along(level, 2, z), cell_along(level, 2, z + 1)};
        patch values = load_patch(level.shape, me, pass.from, planes[0]);
        patch load = load_patch(level.shape, me, pass.load, planes[1]);
        UNROLL
        for (row &of_row : load.rows) {
            of_row = scaled(weights.gain, of_row);
        }
        gained_loads.push(load);
        plane_places.push(level_place(&level, 2, z));
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            if (stage < stages) {
                values = pass_plane(me, stage, parity, values);
            } else {
                __syncthreads(); /* which frees the other half of the exchange */
            }
        }
        const int swept = z - stages;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (swept >= me.first_plane && swept < me.end_plane && me.keeps[j]) {
                const int64_t index = shape_index(level.shape, {{me.x, me.y + j, swept}});
                *reinterpret_cast<row *>(static_cast<real *>(pass.to) + index) = values.rows[j];
            }
        }
    }
};

template <fusion TYPE>
__global__ __launch_bounds__(THREADS) void march_slabs(fused_pass pass, uniform_weights weights,
                                                       int planes_each)
{
    extern __shared__ cell_vector rings[];
    __shared__ row_exchange exchange;
    __shared__ wall_weights by_place[CELL_PLACES];
    stage_wall_weights(by_place, pass.level, CELL_PLACES);
    if (threadIdx.x < 2 * WARP_LANES) {
        exchange[threadIdx.x / WARP_LANES][0][1][threadIdx.x % WARP_LANES] = {};
        exchange[threadIdx.x / WARP_LANES][WARPS + 1][0][threadIdx.x % WARP_LANES] = {};
    }
    const station me = station_of(pass.level, planes_each);
    const int stages = TYPE == FUSED_JACOBI ? pass.sweeps : 2 * pass.sweeps;
    pipeline<TYPE> sweeps = {weights, by_place, exchange, stages, patch_ring(rings)};
    for (int z = me.first_plane - STAGES; z < me.end_plane + STAGES; z += 2) {
        sweeps.advance(pass, me, z, 0);
        sweeps.advance(pass, me, z + 1, 1);
    }
}

} // namespace

int IN_PRECISION(slabs_sweeps)(fusion type)
{
    if (SHARED_BYTES > shared_bytes_allowed()) {
        return 0;
    }
    if (type == FUSED_JACOBI) {
        return STAGES;
    }
    return type == FUSED_RED_BLACK ? STAGES / 2 : 0;
}

void IN_PRECISION(slabs_run)(device_stream *stream, const fused_pass *pass)
{
    const relax_shape shape = pass->level.shape;
    const auto kernel = pass->type == FUSED_JACOBI ? march_slabs<FUSED_JACOBI> : march_slabs<FUSED_RED_BLACK>;
    allow_shared_bytes(stream, kernel, patch_ring::BYTES);
    const int64_t abreast = shape_cells(tiles_of(shape, shape.cells[2]));
    const int planes_each = slices_for_each(
        shape.cells[2], abreast, resident_blocks(stream, kernel, THREADS, patch_ring::BYTES), LONGEST_SLAB);
    kernel<<<shape_cells(tiles_of(shape, planes_each)), THREADS, patch_ring::BYTES, stream->cuda>>>(
        *pass, uniform_weights_of(&pass->level), planes_each);
}
