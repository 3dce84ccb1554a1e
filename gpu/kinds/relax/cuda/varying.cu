/*
 * Fused sweeps with varying coefficients. A warp holds one row, and marches along the last axis with a halo
 * as in march.cuh. Each slice's coefficients follow it through the pipeline in registers, so a cell's
 * division is made once in a pass. They take so many registers that the pipeline is short.
 *
 * In 2-D every warp has a strip of its own. In 3-D the block's warps are the rows of one tile, and exchange
 * them through shared memory.
 *
 * Each stage updates the cells of the colour that the schedule gives it, so the four colours of an odd
 * periodic axis need no special case. For Jacobi, all cells have the same colour. A cell beyond a wall is a
 * copy of the nearest one within, to which no link leads.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int MAX_STAGES = 6;
constexpr int PREFETCH_SLICES = 2;
constexpr int MAX_SLICES = 256;
constexpr int NO_COLOUR = -1;

using row = cells<WIDTH>;

template <int DIMENSIONS> struct march_config {
    static constexpr bool IS_FLAT = DIMENSIONS == 2;
    static constexpr int LAST_AXIS = DIMENSIONS - 1;
    static constexpr int STAGES = IS_FLAT ? MAX_STAGES : 2;
    static constexpr int WARPS = IS_FLAT ? 4 : 16;
    static constexpr int THREADS = WARPS * WARP_LANES;
    static constexpr int RESIDENT_BLOCKS = IS_FLAT ? 2 : 1;

    /* Below this, a launch for each phase is as quick. */
    static constexpr int64_t MIN_CELLS = IS_FLAT ? 1 << 16 : 1 << 21;

    static int stages_for(const relax_level &level)
    {
        return shape_cells(level.shape) >= MIN_CELLS ? STAGES : 0;
    }

    static __host__ __device__ tile_axis across(const relax_level &level)
    {
        return {level.shape.cells[0], WARP_LANES * WIDTH, round_up(STAGES, WIDTH), level_wraps(&level, 0)};
    }

    static __host__ __device__ tile_axis up(const relax_level &level)
    {
        return {level.shape.cells[1], WARPS, STAGES, level_wraps(&level, 1)};
    }

    /* The blocks that cover a slice. */
    static __host__ __device__ grid_shape blocks(const relax_level &level)
    {
        const int strips = across(level).count();
        return IS_FLAT ? shape_of((int)divide_up(strips, WARPS), 1, 1)
                       : shape_of(strips, up(level).count(), 1);
    }
};

struct schedule {
    int colours[MAX_STAGES]; /* NO_COLOUR for the stages that a short pass leaves idle */
    int slices_per_block;
};

/* Drops the code for walls, for cells that touch none. */
__device__ relax_level without_walls(relax_level level)
{
    UNROLL
    for (auto &of_axis : level.walls) {
        of_axis[0] = WALL_PERIODIC;
    }
    return level;
}

/* A cell's coefficients and load as they are in memory, before the walls are applied. */
struct cell_data {
    real lambda;
    real load;
    real alphas[AXES][2];
};

/* For a thread's cells of one slice. */
struct slice_coefficients {
    real to_west[WIDTH + 1];
    real to_rows[WIDTH][2]; /* in 3-D */
    real to_next[WIDTH];    /* slice */
    real sink[WIDTH];
    real gain[WIDTH];
    real load[WIDTH];
    int colour; /* of the row, by level_colour_along */
};

/* cell_at_face does the same, but with one portable function for both, 2-D Jacobi here is 8% slower. */
__device__ int nearest_index(const relax_level &level, int axis, int at)
{
    const int count = level.shape.cells[axis];
    return level_wraps(&level, axis) ? wrap(at, count) : max(0, min(at, count - 1));
}

/* The cells that a thread covers in each slice. */
template <int DIMENSIONS> struct thread_tile {
    using Config = march_config<DIMENSIONS>;

    const fused_pass &pass;
    int columns[WIDTH];
    int colours[WIDTH];
    int y = 0; /* in 3-D */
    bool is_output;
    bool is_inner = true; /* whether no cell of the warp is at a side wall */

    __device__ thread_tile(const fused_pass &of_pass, grid_cell block) : pass(of_pass)
    {
        const relax_level &level = pass.level;
        const int warp = uniform_warp_index();
        const int strip = Config::IS_FLAT ? block.at[0] * Config::WARPS + warp : block.at[0];
        const int x = Config::across(level).origin(strip) + lane_index() * WIDTH;
        is_output = strip < Config::across(level).count() && Config::across(level).is_output(strip, x);
        if (!Config::IS_FLAT) {
            const int unwrapped = Config::up(level).origin(block.at[1]) + warp;
            is_output &= Config::up(level).is_output(block.at[1], unwrapped);
            y = nearest_index(level, 1, unwrapped);
            is_inner = level_place(&level, 1, y) == PLACE_INNER;
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            columns[i] = nearest_index(level, 0, x + i);
            colours[i] = colour_along(0, columns[i]) ^ (Config::IS_FLAT ? 0 : colour_along(1, y));
            is_inner &= level_place(&level, 0, x + i) == PLACE_INNER;
        }
        is_inner = __all_sync(ALL_LANES, is_inner);
    }

    __device__ int colour_along(int axis, int at) const
    {
        return pass.type == FUSED_JACOBI ? 0 : level_colour_along(&pass.level, axis, at);
    }

    __device__ grid_cell cell_at(int i, int slice) const
    {
        return moved_to({{columns[i], y, 0}}, Config::LAST_AXIS, slice);
    }

    /* The load stands in for an array that is absent, which is quicker than a branch. */
    __device__ void prefetch_cell(const void *array, grid_shape shape, grid_cell cell) const
    {
        prefetch(static_cast<const real *>(array != nullptr ? array : pass.load) + shape_index(shape, cell));
    }

    __device__ void prefetch_slice(int slice) const
    {
        const relax_level &level = pass.level;
        const grid_cell cell = cell_at(0, min(slice, level.shape.cells[Config::LAST_AXIS] - 1));
        prefetch_cell(pass.from, level.shape, cell);
        prefetch_cell(pass.load, level.shape, cell);
        prefetch_cell(level.lambdas, level.shape, cell);
        UNROLL
        for (int axis = 0; axis < DIMENSIONS; axis++) {
            prefetch_cell(level.alphas[axis], shape_of_faces(level.shape, axis), cell);
        }
    }

    __device__ row values_at(int slice) const
    {
        row values = {};
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (pass.from != nullptr) {
                values.at[i] = real_at(pass.from, shape_index(pass.level.shape, cell_at(i, slice)));
            }
        }
        return values;
    }

    __device__ __forceinline__ cell_data data_at(grid_cell cell) const
    {
        const relax_level &level = pass.level;
        cell_data data = {cell_lambda(&level, cell), real_at(pass.load, shape_index(level.shape, cell)), {}};
        UNROLL
        for (int face = 0; face < 2 * DIMENSIONS; face++) {
            data.alphas[face / 2][face % 2] = face_alpha(&level, cell, face / 2, face % 2);
        }
        return data;
    }

    static __device__ __forceinline__ cell_links links_from(const relax_level &level, grid_cell cell,
                                                            const cell_data &data)
    {
        cell_links links = {{}, -data.lambda, 0};
        UNROLL
        for (int face = 0; face < 2 * DIMENSIONS; face++) {
            add_face(&links, &level, cell, face / 2, face % 2, data.alphas[face / 2][face % 2]);
        }
        return links;
    }

    /* Walls and divisions branch, so all loads are issued before them. */
    __device__ __forceinline__ slice_coefficients coefficients_at(int slice, bool exists) const
    {
        const relax_level &level = pass.level;
        cell_data data[WIDTH];
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            data[i] = data_at(cell_at(i, slice));
        }
        const bool has_no_wall = is_inner && level_place(&level, Config::LAST_AXIS, slice) == PLACE_INNER;
        slice_coefficients coefficients;
        UNROLL
        for (int i = WIDTH - 1; i >= 0; i--) {
            const grid_cell cell = cell_at(i, slice);
            const cell_links links = has_no_wall ? links_from(without_walls(level), cell, data[i])
                                                 : links_from(level, cell, data[i]);
            coefficients.to_west[i] = links.to[0][0];
            coefficients.to_west[i + 1] = links.to[0][1];
            coefficients.to_rows[i][0] = links.to[1][0];
            coefficients.to_rows[i][1] = links.to[1][1];
            coefficients.to_next[i] = exists ? links.to[Config::LAST_AXIS][1] : 0;
            coefficients.sink[i] = links.sink;
            coefficients.load[i] = data[i].load;
            coefficients.gain[i] =
                relaxation_gain((real)level.omega, links_divisor(&links, pass.type == FUSED_JACOBI));
        }
        coefficients.colour = colour_along(Config::LAST_AXIS, slice);
        return coefficients;
    }
};

/* One pipeline stage: takes slice n, and returns slice n - 1, swept. */
template <int DIMENSIONS> struct stage {
    row before;
    row middle;
    row beside[2]; /* the middle's neighbours along y, in 3-D */

    __device__ row advance(const row &after, const thread_tile<DIMENSIONS> &thread, int colour,
                           const slice_coefficients &here, const slice_coefficients &previous)
    {
        row swept;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            neighbourhood u = along_row(middle, i);
            cell_links links = {
                {{here.to_west[i], here.to_west[i + 1]}, {here.to_rows[i][0], here.to_rows[i][1]}, {}},
                here.sink[i],
                0};
            u.beside[1][0] = beside[0].at[i];
            u.beside[1][1] = beside[1].at[i];
            u.beside[DIMENSIONS - 1][0] = before.at[i];
            u.beside[DIMENSIONS - 1][1] = after.at[i];
            links.to[DIMENSIONS - 1][0] = previous.to_next[i];
            links.to[DIMENSIONS - 1][1] = here.to_next[i];
            const real relaxed = relaxed_value(&links, &u, here.load[i], here.gain[i], DIMENSIONS);
            swept.at[i] = (thread.colours[i] ^ here.colour) == colour ? relaxed : u.centre;
        }
        before = middle;
        middle = after;
        return swept;
    }
};

/* A tile's first and last rows are halo or at a wall, so they may be their own neighbours. */
template <int STAGES> __device__ void exchange_rows(stage<3> (&stages)[STAGES], int parity)
{
    constexpr int WARPS = march_config<3>::WARPS;
    __shared__ row rows[2][STAGES][WARPS][WARP_LANES]; /* double-buffered */
    const int warp = (int)threadIdx.x / WARP_LANES;
    UNROLL
    for (int k = 0; k < STAGES; k++) {
        rows[parity][k][warp][lane_index()] = stages[k].middle;
    }
    __syncthreads();
    UNROLL
    for (int k = 0; k < STAGES; k++) {
        stages[k].beside[0] = rows[parity][k][max(warp - 1, 0)][lane_index()];
        stages[k].beside[1] = rows[parity][k][min(warp + 1, WARPS - 1)][lane_index()];
    }
}

template <int DIMENSIONS, typename Config = march_config<DIMENSIONS>>
__global__ __launch_bounds__(Config::THREADS, Config::RESIDENT_BLOCKS) void march_varying(fused_pass pass,
                                                                                          schedule plan)
{
    constexpr int STAGES = Config::STAGES;
    relax_level &level = pass.level;

    /* These hold already. Said here, they let the compiler drop the code for other levels. */
    level.resistivities = nullptr;
    if (Config::IS_FLAT) {
        level = level_as_flat(level);
    }

    const grid_cell block = shape_cell_at(Config::blocks(level), blockIdx.x, false);
    const thread_tile<DIMENSIONS> thread(pass, block);
    const int slices = level.shape.cells[Config::LAST_AXIS];
    const bool wraps = level_wraps(&level, Config::LAST_AXIS);
    const int first = block.at[2] * plan.slices_per_block;
    const int end = min(first + plan.slices_per_block, slices);

    stage<DIMENSIONS> stages[STAGES] = {};
    slice_coefficients coefficients[STAGES + 1] = {}; /* by age */
    int previous = nearest_index(level, Config::LAST_AXIS, first - STAGES - 1);
    for (int at = first - STAGES; at < end + STAGES; at++) {
        const int wrapped = previous + 1 < slices ? previous + 1 : 0;
        const int slice = wraps ? wrapped : max(0, min(at, slices - 1));
        if (Config::IS_FLAT) { /* in 3-D it gains nothing */
            thread.prefetch_slice(slice + PREFETCH_SLICES);
        }
        UNROLL
        for (int age = STAGES; age > 0; age--) {
            coefficients[age] = coefficients[age - 1];
        }
        row values = thread.values_at(slice);
        coefficients[0] = thread.coefficients_at(previous, wraps || at > 0);
        previous = slice;
        if constexpr (!Config::IS_FLAT) {
            exchange_rows(stages, at & 1);
        }
        UNROLL
        for (int k = 0; k < STAGES; k++) {
            values = stages[k].advance(values, thread, plan.colours[k], coefficients[k], coefficients[k + 1]);
        }
        if (thread.is_output && at - STAGES >= first) {
            const int64_t index = shape_index(level.shape, thread.cell_at(0, at - STAGES));
            *reinterpret_cast<row *>(static_cast<real *>(pass.to) + index) = values;
        }
    }
}

int max_sweeps(const relax_level *level, fusion type)
{
    if (!only_sweeps(type) || level->resistivities != nullptr) {
        return 0;
    }
    const int stages =
        level_is_flat(level) ? march_config<2>::stages_for(*level) : march_config<3>::stages_for(*level);
    return stages / stages_per_sweep(level, type);
}

template <int DIMENSIONS> void launch(device_stream *stream, const fused_pass *pass)
{
    using Config = march_config<DIMENSIONS>;
    const int colours = stages_per_sweep(&pass->level, pass->type);
    schedule plan;
    for (int k = 0; k < MAX_STAGES; k++) {
        plan.colours[k] =
            k < pass->sweeps * colours ? colour_of_phase(k, colours, pass->is_backwards) : NO_COLOUR;
    }
    const auto kernel = march_varying<DIMENSIONS>;
    const int slices = pass->level.shape.cells[Config::LAST_AXIS];
    const int64_t blocks = shape_cells(Config::blocks(pass->level));
    plan.slices_per_block = slices_per_block(slices, blocks, resident_blocks(stream, kernel, Config::THREADS),
                                             2 * Config::STAGES, MAX_SLICES);
    kernel<<<blocks * divide_up(slices, plan.slices_per_block), Config::THREADS, 0, stream->cuda>>>(*pass,
                                                                                                    plan);
}

void run(device_stream *stream, const fused_pass *pass)
{
    const bool is_flat = level_is_flat(&pass->level);
    trace_launch(is_flat ? "relax/varying" : "relax/varying/3d");
    (is_flat ? launch<2> : launch<3>)(stream, pass);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_VARYING) = {max_sweeps, run};
