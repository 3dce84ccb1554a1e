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

/* Where a thread works. */
struct station {
    int x;
    int y;
    int columns[WIDTH]; /* by cell_along */
    int rows[ROWS];
    unsigned places; /* two bits for each column, and then for each row */
    bool is_within_row;
    bool keeps_columns;
    int first_plane;
    int end_plane;

    __device__ bool keeps(const relax_level &level, int j) const
    {
        const int in_tile = (int)threadIdx.x / WARP_LANES * ROWS + j;
        return keeps_columns && in_tile >= STAGES && in_tile < STAGES + KEPT_ROWS && y + j < level.shape.cells[1];
    }

    __device__ int place_of(int i, int j) const
    {
        return (int)(places >> 2 * i & 3) + PLACES * (int)(places >> 2 * (WIDTH + j) & 3);
    }
};

__host__ __device__ relax_shape tiles_of(relax_shape shape, int planes_each)
{
    return shape_of((int)divide_up(shape.cells[0], KEPT_COLUMNS), (int)divide_up(shape.cells[1], KEPT_ROWS),
                    (int)divide_up(shape.cells[2], planes_each));
}

__device__ __forceinline__ station station_of(const relax_level &level, int planes_each)
{
    const relax_cell tile = shape_cell_at(tiles_of(level.shape, planes_each), blockIdx.x, false);
    const int in_tile = (int)threadIdx.x % WARP_LANES * WIDTH;
    station me = {};
    me.x = tile.at[0] * KEPT_COLUMNS - STAGES + in_tile;
    me.y = tile.at[1] * KEPT_ROWS - STAGES + (int)threadIdx.x / WARP_LANES * ROWS;
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        me.columns[i] = cell_along(level, 0, me.x + i);
        me.places |= level_place(&level, 0, me.x + i) << 2 * i;
    }
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        me.rows[j] = cell_along(level, 1, me.y + j);
        me.places |= level_place(&level, 1, me.y + j) << 2 * (WIDTH + j);
    }
    me.is_within_row = me.x >= 0 && me.x + WIDTH <= level.shape.cells[0];
    me.keeps_columns = in_tile >= STAGES && in_tile < STAGES + KEPT_COLUMNS && me.x < level.shape.cells[0];
    me.first_plane = tile.at[2] * planes_each;
    me.end_plane = min(me.first_plane + planes_each, level.shape.cells[2]);
    return me;
}

__device__ __forceinline__ patch load_patch(const relax_level &level, const station &me, const void *field, int z)
{
    const int plane = cell_along(level, 2, z);
    patch loaded = {};
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        if (plane < 0 || me.rows[j] < 0) {
            continue;
        }
        const real *const first = static_cast<const real *>(field) + shape_index(level.shape, {{0, me.rows[j], plane}});
        if (!me.is_within_row) {
            loaded.rows[j] = gather_cells(first, me.columns);
            continue;
        }
        loaded.rows[j] = load_cells<WIDTH>(first + me.x);
        if (plane + PLANES_AHEAD < level.shape.cells[2]) {
            prefetch(first + PLANES_AHEAD * shape_stride(level.shape, 2) + me.x);
        }
    }
    return loaded;
}

/* The outer rows of each warp, between those of two warps that do not exist. Stages take turns with two. */
using row_exchange = row[2][WARPS + 2][2][WARP_LANES];

template <fusion TYPE> struct pipeline {
    const relax_level &level;
    const uniform_weights &weights;
    const wall_weights *by_place;
    row_exchange &exchange;
    int stages; /* that sweep: the rest only pass planes on */
    pending sums[STAGES][ROWS][WIDTH];
    patch gained_loads[STAGES];

    __device__ patch pass_plane(const station &me, int stage, int parity, int z, const patch &values)
    {
        const int warp = 1 + (int)threadIdx.x / WARP_LANES;
        const int lane = (int)threadIdx.x % WARP_LANES;
        exchange[stage % 2][warp][0][lane] = values.rows[0];
        exchange[stage % 2][warp][1][lane] = values.rows[ROWS - 1];
        __syncthreads();
        const row below = exchange[stage % 2][warp - 1][1][lane];
        const row above = exchange[stage % 2][warp + 1][0][lane];
        const wall_weights *const here = by_place + PLACES * PLACES * level_place(&level, 2, z);
        const wall_weights *const before = by_place + PLACES * PLACES * level_place(&level, 2, z - 1);

        patch finished;
        UNROLL
        for (int cell = 0; cell < ROWS * WIDTH; cell++) {
            const int i = cell % WIDTH;
            const int j = cell / WIDTH;
            const turn sweeps = turn_of<TYPE>(parity + i + j);
            neighbourhood u = sweeps.of_this_slice ? along_row(values.rows[j], i) : neighbourhood{values.rows[j].at[i], {}};
            u.beside[1][0] = j > 0 ? values.rows[j - 1].at[i] : below.at[i];
            u.beside[1][1] = j < ROWS - 1 ? values.rows[j + 1].at[i] : above.at[i];
            finished.rows[j].at[i] = pass_cell<3>(sums[stage][j][i], weights, sweeps, u, here[me.place_of(i, j)].own,
                                                  before[me.place_of(i, j)].scale, gained_loads[stage].rows[j].at[i]);
        }
        return finished;
    }

    __device__ patch delay(int stage, const patch &values)
    {
        __syncthreads(); /* as the stage would have had, which frees the other half of the exchange */
        patch held;
        UNROLL
        for (int cell = 0; cell < ROWS * WIDTH; cell++) {
            pending &sum = sums[stage][cell / WIDTH][cell % WIDTH];
            held.rows[cell / WIDTH].at[cell % WIDTH] = sum.nearer;
            sum.nearer = values.rows[cell / WIDTH].at[cell % WIDTH];
        }
        return held;
    }

    /* Loads plane z, and stores the one STAGES lower, swept. */
    __device__ __forceinline__ void advance(const fused_pass &pass, const station &me, int z, int parity)
    {
        patch values = load_patch(level, me, pass.from, z);
        const patch load = load_patch(level, me, pass.load, z + 1);
        UNROLL
        for (int stage = STAGES - 1; stage > 0; stage--) {
            gained_loads[stage] = gained_loads[stage - 1];
        }
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            gained_loads[0].rows[j] = scaled(weights.gain, load.rows[j]);
        }
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            values = stage < stages ? pass_plane(me, stage, parity, z - stage, values) : delay(stage, values);
        }
        const int swept = z - STAGES;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (swept >= me.first_plane && swept < me.end_plane && me.keeps(level, j)) {
                const int64_t index = shape_index(level.shape, {{me.x, me.y + j, swept}});
                *reinterpret_cast<row *>(static_cast<real *>(pass.to) + index) = values.rows[j];
            }
        }
    }
};

template <fusion TYPE>
__global__ __launch_bounds__(THREADS) void march_slabs(fused_pass pass, uniform_weights weights, int planes_each)
{
    __shared__ row_exchange exchange;
    __shared__ wall_weights by_place[CELL_PLACES];
    stage_wall_weights(by_place, pass.level, CELL_PLACES);
    if (threadIdx.x < 2 * WARP_LANES) {
        exchange[threadIdx.x / WARP_LANES][0][1][threadIdx.x % WARP_LANES] = {};
        exchange[threadIdx.x / WARP_LANES][WARPS + 1][0][threadIdx.x % WARP_LANES] = {};
    }
    const station me = station_of(pass.level, planes_each);
    const int stages = TYPE == FUSED_JACOBI ? pass.sweeps : 2 * pass.sweeps;
    pipeline<TYPE> sweeps = {pass.level, weights, by_place, exchange, stages, {}, {}};
    for (int z = me.first_plane - STAGES; z < me.end_plane + STAGES; z += 2) {
        sweeps.advance(pass, me, z, 0);
        sweeps.advance(pass, me, z + 1, 1);
    }
}

} // namespace

int IN_PRECISION(slabs_sweeps)(fusion type)
{
    if (type == FUSED_JACOBI) {
        return STAGES;
    }
    return type == FUSED_RED_BLACK ? STAGES / 2 : 0;
}

void IN_PRECISION(slabs_run)(device_stream *stream, const fused_pass *pass)
{
    const relax_shape shape = pass->level.shape;
    const auto kernel = pass->type == FUSED_JACOBI ? march_slabs<FUSED_JACOBI> : march_slabs<FUSED_RED_BLACK>;
    const int64_t abreast = shape_cells(tiles_of(shape, shape.cells[2]));
    const int planes_each = slices_for_each(shape.cells[2], abreast, resident_blocks(stream, kernel, THREADS), LONGEST_SLAB);
    kernel<<<shape_cells(tiles_of(shape, planes_each)), THREADS, 0, stream->cuda>>>(*pass, uniform_weights_of(&pass->level), planes_each);
}
