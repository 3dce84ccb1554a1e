/*
 * Fused sweeps in 3-D. A block marches along z with a tile of rows, and march.cuh's pipeline in its
 * registers. Each warp holds two of the rows, and at every stage trades them with the warps beside
 * it through shared memory.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int ROWS = 2; /* of a thread */
constexpr int STAGES = 4;
constexpr int KEPT_COLUMNS = WARP_LANES * WIDTH - 2 * STAGES;
constexpr int PLANES_AHEAD = 1; /* of the prefetch */
constexpr int LONGEST_SLAB = 256;
static_assert(STAGES % WIDTH == 0 && STAGES % 2 == 0, "margins must keep vectors and colours aligned");

using row = cells<WIDTH>;

/* A thread's cells of one plane. */
struct patch {
    row rows[ROWS];
};

template <int WARP_COUNT> struct tile_of {
    static constexpr int WARPS = WARP_COUNT;
    static constexpr int THREADS = WARPS * WARP_LANES;
    static constexpr int KEPT_ROWS = WARPS * ROWS - 2 * STAGES;

    using patch_ring = load_ring<patch, STAGES, THREADS>;

    /* The outer rows of each warp, between two rows of zeros. Stages take turns with two such sets. */
    static constexpr int EXCHANGED_ROWS = 2 * WARPS + 2;
    using row_exchange = row[2][EXCHANGED_ROWS][WARP_LANES];

    static constexpr size_t DYNAMIC_BYTES = patch_ring::BYTES + sizeof(row_exchange);
    static constexpr size_t SHARED_BYTES = DYNAMIC_BYTES + CELL_PLACES * sizeof(wall_weights);
};

/* A taller tile wastes less on its margins. The low one is for Turing. */
using tall_tile = tile_of<16>;
using low_tile = tile_of<10>;
static_assert(tall_tile::SHARED_BYTES <= 99 << 10, "the limit of sm_86, sm_89 and sm_120");
static_assert(low_tile::SHARED_BYTES <= MAX_SHARED_BYTES);

/* Where a thread works. */
struct station {
    int offsets[ROWS][WIDTH]; /* of its cells within a plane, or -1 beyond a wall */
    int places[ROWS][WIDTH];
    bool keeps[ROWS];        /* its cells of each row, which are in no margin */
    bool block_is_near_edge; /* along x or y */
    int first_plane;
    int end_plane;
};

template <typename Tile> __host__ __device__ relax_shape tiles_of(relax_shape shape, int planes_each)
{
    return shape_of((int)divide_up(shape.cells[0], KEPT_COLUMNS),
                    (int)divide_up(shape.cells[1], Tile::KEPT_ROWS),
                    (int)divide_up(shape.cells[2], planes_each));
}

template <typename Tile>
__device__ __forceinline__ station station_of(const relax_level &level, int planes_each)
{
    const relax_cell tile = shape_cell_at(tiles_of<Tile>(level.shape, planes_each), blockIdx.x, false);
    const int column = (int)threadIdx.x % WARP_LANES * WIDTH - STAGES; /* from the first that is kept */
    const int first_row = (int)threadIdx.x / WARP_LANES * ROWS - STAGES;
    const int left = tile.at[0] * KEPT_COLUMNS;
    const int bottom = tile.at[1] * Tile::KEPT_ROWS;
    const int *const cells = level.shape.cells;
    const bool keeps_columns = column >= 0 && column < KEPT_COLUMNS && left + column < cells[0];
    station me;
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        const int y = bottom + first_row + j;
        me.keeps[j] = keeps_columns && y >= bottom && y < min(bottom + Tile::KEPT_ROWS, cells[1]);
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const int x = left + column + i;
            const relax_cell within = {{cell_along(level, 0, x), cell_along(level, 1, y), 0}};
            me.offsets[j][i] =
                within.at[0] >= 0 && within.at[1] >= 0 ? (int)shape_index(level.shape, within) : -1;
            me.places[j][i] = place_index(level_place(&level, 0, x), level_place(&level, 1, y), PLACE_LOWEST);
        }
    }
    me.block_is_near_edge = left == 0 || bottom == 0 || left + KEPT_COLUMNS + STAGES >= cells[0] ||
                            bottom + Tile::KEPT_ROWS + STAGES >= cells[1];
    me.first_plane = tile.at[2] * planes_each;
    me.end_plane = min(me.first_plane + planes_each, level.shape.cells[2]);
    return me;
}

template <block_case CASE>
__device__ __forceinline__ patch load_patch(const relax_level &level, const station &me, const void *field,
                                            int z)
{
    const int plane = cell_along(level, 2, z);
    const int64_t stride = shape_stride(level.shape, 2);
    const real *const values = static_cast<const real *>(field) + max(plane, 0) * stride;
    const real *const ahead = values + min(PLANES_AHEAD, level.shape.cells[2] - 1 - max(plane, 0)) * stride;
    patch loaded = {};
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        prefetch(ahead + max(me.offsets[j][0], 0));
        if (CASE == CLEAR && plane >= 0) {
            loaded.rows[j] = *reinterpret_cast<const row *>(values + me.offsets[j][0]);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (CASE != CLEAR && plane >= 0 && me.offsets[j][i] >= 0) {
                loaded.rows[j].at[i] = values[me.offsets[j][i]];
            }
        }
    }
    return loaded;
}

template <typename Tile, fusion TYPE, block_case CASE> struct pipeline {
    const uniform_weights &weights;
    const wall_weights *by_place;
    typename Tile::row_exchange &exchange;
    int stages; /* fewer than all in a run's last pass */
    typename Tile::patch_ring gained_loads;
    place_history plane_places = {};
    pending sums[STAGES][ROWS][WIDTH] = {};

    __device__ patch pass_plane(const station &me, int stage, int parity, const patch &values)
    {
        const int slot = 1 + 2 * ((int)threadIdx.x / WARP_LANES); /* of this warp's first row */
        const int lane = (int)threadIdx.x % WARP_LANES;
        exchange[stage % 2][slot][lane] = values.rows[0];
        exchange[stage % 2][slot + 1][lane] = values.rows[ROWS - 1];
        __syncthreads();
        const row below = exchange[stage % 2][slot - 1][lane];
        const row above = exchange[stage % 2][slot + 2][lane];
        const wall_weights *const here = by_place + FLAT_PLACES * plane_places.aged(stage);
        const wall_weights *const before = by_place + FLAT_PLACES * plane_places.aged(stage + 1);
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
            const int place =
                CASE == CLEAR ? place_index(PLACE_INNER, PLACE_INNER, PLACE_LOWEST) : me.places[j][i];
            finished.rows[j].at[i] = pass_cell<3>(sums[stage][j][i], weights, sweeps, u, here[place].own,
                                                  before[place].scale, load.rows[j].at[i]);
        }
        return finished;
    }

    __device__ __forceinline__ void march(const fused_pass &pass, const station &me)
    {
        for (int z = me.first_plane - STAGES; z < me.end_plane + STAGES; z += 2) {
            advance(pass, me, z, 0);
            advance(pass, me, z + 1, 1);
        }
    }

    /* Loads plane z, and stores the one `stages` lower, swept. */
    __device__ __forceinline__ void advance(const fused_pass &pass, const station &me, int z, int parity)
    {
        const relax_level &level = pass.level;
        patch values = load_patch<CASE>(level, me, pass.from, z);
        patch load = load_patch<CASE>(level, me, pass.load, z + 1);
        UNROLL
        for (row &of_row : load.rows) {
            of_row = scaled(weights.gain, of_row);
        }
        gained_loads.push(load);
        plane_places.push(level_place(&level, 2, z));
        UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            if (CASE != CUT_SHORT || stage < stages) {
                values = pass_plane(me, stage, parity, values);
            } else {
                __syncthreads(); /* which frees the other half of the exchange */
            }
        }
        const int swept = z - stages;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            if (swept >= me.first_plane && swept < me.end_plane && me.keeps[j]) {
                const int64_t index = swept * shape_stride(level.shape, 2) + me.offsets[j][0];
                *reinterpret_cast<row *>(static_cast<real *>(pass.to) + index) = values.rows[j];
            }
        }
    }
};

template <typename Tile, fusion TYPE>
__global__ __launch_bounds__(Tile::THREADS) void march_slabs(fused_pass pass, uniform_weights weights,
                                                             int planes_each)
{
    using patch_ring = typename Tile::patch_ring;
    using row_exchange = typename Tile::row_exchange;
    extern __shared__ cell_vector rings[];
    row_exchange &exchange =
        *reinterpret_cast<row_exchange *>(rings + patch_ring::BYTES / sizeof(cell_vector));
    __shared__ wall_weights by_place[CELL_PLACES];
    stage_wall_weights(by_place, pass.level, CELL_PLACES);
    if (threadIdx.x < 2 * WARP_LANES) {
        exchange[threadIdx.x / WARP_LANES][0][threadIdx.x % WARP_LANES] = {};
        exchange[threadIdx.x / WARP_LANES][Tile::EXCHANGED_ROWS - 1][threadIdx.x % WARP_LANES] = {};
    }
    const station me = station_of<Tile>(pass.level, planes_each);
    const int stages = TYPE == FUSED_JACOBI ? pass.sweeps : 2 * pass.sweeps;
    const patch_ring ring(rings);
    if (stages < STAGES) {
        pipeline<Tile, TYPE, CUT_SHORT>{weights, by_place, exchange, stages, ring}.march(pass, me);
    } else if (me.block_is_near_edge) {
        pipeline<Tile, TYPE, NEAR_EDGE>{weights, by_place, exchange, STAGES, ring}.march(pass, me);
    } else {
        pipeline<Tile, TYPE, CLEAR>{weights, by_place, exchange, STAGES, ring}.march(pass, me);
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
    const relax_shape shape = pass->level.shape;
    const auto kernel =
        pass->type == FUSED_JACOBI ? march_slabs<Tile, FUSED_JACOBI> : march_slabs<Tile, FUSED_RED_BLACK>;
    allow_shared_bytes(stream, kernel, Tile::DYNAMIC_BYTES);
    const int64_t abreast = shape_cells(tiles_of<Tile>(shape, shape.cells[2]));
    const int resident = resident_blocks(stream, kernel, Tile::THREADS, Tile::DYNAMIC_BYTES);
    const int planes_each = slices_for_each(shape.cells[2], abreast, resident, 2 * STAGES, LONGEST_SLAB);
    kernel<<<shape_cells(tiles_of<Tile>(shape, planes_each)), Tile::THREADS, Tile::DYNAMIC_BYTES,
             stream->cuda>>>(*pass, uniform_weights_of(&pass->level), planes_each);
}

void run(device_stream *stream, const fused_pass *pass)
{
    if (tall_tile::SHARED_BYTES <= shared_bytes_allowed()) {
        launch<tall_tile>(stream, pass);
    } else {
        launch<low_tile>(stream, pass);
    }
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_SLABS) = {max_sweeps, run};
