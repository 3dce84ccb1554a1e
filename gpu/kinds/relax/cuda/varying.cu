/*
 * Fused sweeps in 2-D, with varying coefficients. A warp marches up a strip as in strips.cu, with a halo of
 * STAGES cells, and each row's coefficients follow it through the pipeline in registers. They take so many
 * registers that the pipeline is short.
 *
 * Each stage updates the cells of the colour that the schedule gives it, so the four colours of an odd
 * periodic axis need no special case. For Jacobi, all cells have the same colour.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int STAGES = 4;
constexpr int OUTPUT_COLUMNS = WARP_LANES * WIDTH - 2 * STAGES;
constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 3;
constexpr int PREFETCH_ROWS = 3;
constexpr int MAX_STRIP_ROWS = 256;
constexpr int64_t MIN_CELLS = 1 << 20; /* below which a launch for each phase is as quick */
constexpr int NO_COLOUR = -1;
static_assert(STAGES % WIDTH == 0, "halos must keep vectors aligned");

using row = cells<WIDTH>;

struct schedule {
    int colours[STAGES]; /* NO_COLOUR for the stages that a short pass leaves idle */
    int rows_per_block;
};

/* Overwrites fields with the constants that they hold in 2-D, so that the compiler drops the code for z. */
__device__ relax_level as_flat(relax_level level)
{
    level.shape.cells[2] = 1;
    level.coupling[2] = 0;
    level.alphas[2] = level.resistivities = nullptr;
    return level;
}

/* Likewise drops the code for walls, for cells that touch none. */
__device__ relax_level without_walls(relax_level level)
{
    UNROLL
    for (auto &of_axis : level.walls) {
        of_axis[0] = WALL_PERIODIC;
    }
    return level;
}

/* For a thread's cells of one row. Beyond a wall all are 0, which leaves the cell unchanged. */
struct row_coefficients {
    real to_west[WIDTH + 1];
    real to_north[WIDTH];
    real sink[WIDTH];
    real divisor[WIDTH];
    real load[WIDTH];
    int colour; /* of the row, by level_colour_along */
};

struct strip {
    const fused_pass &pass;
    int columns[WIDTH]; /* -1 beyond a wall */
    int column_colours[WIDTH];
    bool is_inner = true; /* whether no column is at a wall or beyond */

    __device__ strip(const fused_pass &of_pass, int x) : pass(of_pass)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            columns[i] = wrapped_index(pass.level, 0, x + i);
            column_colours[i] = colour_along(0, columns[i]);
            is_inner &= level_place(&pass.level, 0, x + i) == PLACE_INNER;
        }
    }

    __device__ int colour_along(int axis, int at) const
    {
        return pass.type == FUSED_JACOBI ? 0 : level_colour_along(&pass.level, axis, at);
    }

    static __device__ void prefetch_cell(const void *array, grid_shape shape, grid_cell cell)
    {
        if (array != nullptr) {
            prefetch(static_cast<const real *>(array) + shape_index(shape, cell));
        }
    }

    __device__ void prefetch_row(int y) const
    {
        const relax_level &level = pass.level;
        const grid_cell cell = {{max(columns[0], 0), max(wrapped_index(level, 1, y), 0), 0}};
        prefetch_cell(pass.from, level.shape, cell);
        prefetch_cell(pass.load, level.shape, cell);
        prefetch_cell(level.alphas[0], shape_of_faces(level.shape, 0), cell);
        prefetch_cell(level.alphas[1], shape_of_faces(level.shape, 1), cell);
        prefetch_cell(level.lambdas, level.shape, cell);
    }

    __device__ row values_at(int y) const
    {
        const int within = wrapped_index(pass.level, 1, y);
        row values = {};
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (pass.from != nullptr && within >= 0 && columns[i] >= 0) {
                values.at[i] = real_at(pass.from, shape_index(pass.level.shape, {{columns[i], within, 0}}));
            }
        }
        return values;
    }

    __device__ __forceinline__ void fill(row_coefficients &coefficients, const relax_level &level, int i,
                                         int within) const
    {
        const grid_cell cell = {{columns[i], within, 0}};
        const cell_links links = links_of(&level, cell);
        coefficients.to_west[i] = links.to[0][0];
        coefficients.to_west[i + 1] = links.to[0][1];
        coefficients.to_north[i] = links.to[1][1];
        coefficients.sink[i] = links.sink;
        coefficients.divisor[i] = links_divisor(&links, pass.type == FUSED_JACOBI);
        coefficients.load[i] = real_at(pass.load, shape_index(level.shape, cell));
    }

    __device__ __forceinline__ row_coefficients coefficients_at(int y) const
    {
        const int within = wrapped_index(pass.level, 1, y);
        row_coefficients coefficients = {};
        coefficients.colour = colour_along(1, within);
        if (is_inner && level_place(&pass.level, 1, y) == PLACE_INNER) {
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                fill(coefficients, without_walls(pass.level), i, within);
            }
            return coefficients;
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (within >= 0 && columns[i] >= 0) {
                fill(coefficients, pass.level, i, within);
            }
        }
        return coefficients;
    }
};

/* One pipeline stage: takes row y, and returns row y - 1, swept. */
struct stage {
    row before;
    row middle;

    __device__ row advance(const row &after, const strip &tile, int colour,
                           const row_coefficients &coefficients, const row_coefficients &previous)
    {
        row swept = middle;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            neighbourhood u = along_row(middle, i);
            u.beside[1][0] = before.at[i];
            u.beside[1][1] = after.at[i];
            const cell_links links = {{{coefficients.to_west[i], coefficients.to_west[i + 1]},
                                       {previous.to_north[i], coefficients.to_north[i]},
                                       {}},
                                      coefficients.sink[i],
                                      0};
            if ((tile.column_colours[i] ^ coefficients.colour) == colour) {
                swept.at[i] = relaxed_value(&links, &u, coefficients.load[i], coefficients.divisor[i],
                                            (real)tile.pass.level.omega, 2);
            }
        }
        before = middle;
        middle = after;
        return swept;
    }
};

__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void march_varying(fused_pass pass, schedule plan)
{
    pass.level = as_flat(pass.level);
    const grid_shape shape = pass.level.shape;
    const int blocks_across = (int)divide_up(shape.cells[0], WARPS * OUTPUT_COLUMNS);
    const int first_output =
        ((int)blockIdx.x % blocks_across * WARPS + (int)threadIdx.x / WARP_LANES) * OUTPUT_COLUMNS;
    const int x = first_output - STAGES + (int)threadIdx.x % WARP_LANES * WIDTH;
    const bool is_output = x >= first_output && x < min(first_output + OUTPUT_COLUMNS, shape.cells[0]);
    const int first_row = (int)blockIdx.x / blocks_across * plan.rows_per_block;
    const int end_row = min(first_row + plan.rows_per_block, shape.cells[1]);
    if (first_output >= shape.cells[0]) {
        return;
    }

    const strip tile(pass, x);
    stage stages[STAGES] = {};
    row_coefficients coefficients[STAGES + 1] = {}; /* by age */
    for (int y = first_row - STAGES; y < end_row + STAGES; y++) {
        tile.prefetch_row(y + PREFETCH_ROWS);
        UNROLL
        for (int age = STAGES; age > 0; age--) {
            coefficients[age] = coefficients[age - 1];
        }
        row values = tile.values_at(y);
        coefficients[0] = tile.coefficients_at(y - 1);
        UNROLL
        for (int k = 0; k < STAGES; k++) {
            values = stages[k].advance(values, tile, plan.colours[k], coefficients[k], coefficients[k + 1]);
        }
        if (is_output && y - STAGES >= first_row) {
            *reinterpret_cast<row *>(static_cast<real *>(pass.to) + (y - STAGES) * shape.pitch + x) = values;
        }
    }
}

int stages_per_sweep(const relax_level *level, fusion type)
{
    return type == FUSED_JACOBI ? 1 : level_colours(level);
}

int max_sweeps(const relax_level *level, fusion type)
{
    const bool only_sweeps = type == FUSED_JACOBI || type == FUSED_RED_BLACK;
    return only_sweeps && level_is_flat(level) && shape_cells(level->shape) >= MIN_CELLS
               ? STAGES / stages_per_sweep(level, type)
               : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
    const int *const cells = pass->level.shape.cells;
    const int colours = stages_per_sweep(&pass->level, pass->type);
    const int64_t across = divide_up(cells[0], WARPS * OUTPUT_COLUMNS);
    schedule plan;
    for (int k = 0; k < STAGES; k++) {
        plan.colours[k] =
            k < pass->sweeps * colours ? colour_of_phase(k, colours, pass->is_backwards) : NO_COLOUR;
    }
    plan.rows_per_block = slices_per_block(cells[1], across, resident_blocks(stream, march_varying, THREADS),
                                           2 * STAGES, MAX_STRIP_ROWS);
    trace_launch("relax/varying");
    march_varying<<<across * divide_up(cells[1], plan.rows_per_block), THREADS, 0, stream->cuda>>>(*pass,
                                                                                                   plan);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_VARYING) = {max_sweeps, run};
