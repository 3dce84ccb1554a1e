/*
 * Fused sweeps in 2-D where the coefficients vary. A warp marches up a strip, as in strips.cu, and each row's
 * coefficients follow it through the stages in registers. They take so many that the pipeline is short.
 *
 * A stage sweeps the cells of one colour, which is looked up, so odd rings need nothing more. To Jacobi, all
 * cells have the same colour.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int STAGES = 4;
constexpr int KEPT_COLUMNS = WARP_LANES * WIDTH - 2 * STAGES;
constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 3;
constexpr int ROWS_AHEAD = 3; /* of the prefetch */
constexpr int LONGEST_STRIP = 256;
constexpr int64_t MIN_CELLS = 1 << 20; /* below which a launch for each phase is as quick */
constexpr int NO_COLOUR = -1;
static_assert(STAGES % WIDTH == 0, "margins must keep vectors aligned");

using row = cells<WIDTH>;

struct schedule {
    int colours[STAGES]; /* none, for the stages that a short pass leaves idle */
    int rows_each;
};

/* A level that is known to be flat, said so that the compiler drops the code for z. */
__device__ relax_level as_flat(relax_level level)
{
    level.shape.cells[2] = 1;
    level.coupling[2] = 0;
    level.alphas[2] = nullptr;
    return level;
}

/* The same for cells that touch no wall. */
__device__ relax_level without_walls(relax_level level)
{
    UNROLL
    for (auto &of_axis : level.walls) {
        of_axis[0] = WALL_PERIODIC;
    }
    return level;
}

/* What sweeping a thread's cells of one row takes. Beyond a wall all is 0, which leaves a cell as it is. */
struct row_terms {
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
            columns[i] = cell_along(pass.level, 0, x + i);
            column_colours[i] = colour_along(0, columns[i]);
            is_inner &= level_place(&pass.level, 0, x + i) == PLACE_INNER;
        }
    }

    __device__ int colour_along(int axis, int at) const
    {
        return pass.type == FUSED_JACOBI ? 0 : level_colour_along(&pass.level, axis, at);
    }

    static __device__ void prefetch_cell(const void *array, relax_shape shape, relax_cell cell)
    {
        if (array != nullptr) {
            prefetch(static_cast<const real *>(array) + shape_index(shape, cell));
        }
    }

    __device__ void prefetch_row(int y) const
    {
        const relax_level &level = pass.level;
        const relax_cell cell = {{max(columns[0], 0), max(cell_along(level, 1, y), 0), 0}};
        prefetch_cell(pass.from, level.shape, cell);
        prefetch_cell(pass.load, level.shape, cell);
        prefetch_cell(level.alphas[0], shape_of_faces(level.shape, 0), cell);
        prefetch_cell(level.alphas[1], shape_of_faces(level.shape, 1), cell);
        prefetch_cell(level.lambdas, level.shape, cell);
    }

    __device__ row values_at(int y) const
    {
        const int within = cell_along(pass.level, 1, y);
        row values = {};
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (pass.from != nullptr && within >= 0 && columns[i] >= 0) {
                values.at[i] = real_at(pass.from, shape_index(pass.level.shape, {{columns[i], within, 0}}));
            }
        }
        return values;
    }

    __device__ __forceinline__ void fill(row_terms &terms, const relax_level &level, int i, int within) const
    {
        const relax_cell cell = {{columns[i], within, 0}};
        const cell_links links = links_of(&level, cell);
        terms.to_west[i] = links.to[0][0];
        terms.to_west[i + 1] = links.to[0][1];
        terms.to_north[i] = links.to[1][1];
        terms.sink[i] = links.sink;
        terms.divisor[i] = links_divisor(&links, pass.type == FUSED_JACOBI);
        terms.load[i] = real_at(pass.load, shape_index(level.shape, cell));
    }

    __device__ __forceinline__ row_terms terms_at(int y) const
    {
        const int within = cell_along(pass.level, 1, y);
        row_terms terms = {};
        terms.colour = colour_along(1, within);
        if (is_inner && level_place(&pass.level, 1, y) == PLACE_INNER) {
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                fill(terms, without_walls(pass.level), i, within);
            }
            return terms;
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            if (within >= 0 && columns[i] >= 0) {
                fill(terms, pass.level, i, within);
            }
        }
        return terms;
    }
};

/* Takes a row, and gives out the one before it, swept. */
struct stage {
    row before;
    row middle;

    __device__ row feed(const row &after, const strip &mine, int colour, const row_terms &terms,
                        const row_terms &of_row_before)
    {
        row swept = middle;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            neighbourhood u = along_row(middle, i);
            u.beside[1][0] = before.at[i];
            u.beside[1][1] = after.at[i];
            const cell_links links = {{{terms.to_west[i], terms.to_west[i + 1]},
                                       {of_row_before.to_north[i], terms.to_north[i]},
                                       {}},
                                      terms.sink[i],
                                      0};
            if ((mine.column_colours[i] ^ terms.colour) == colour) {
                swept.at[i] = relaxed_value(&links, &u, terms.load[i], terms.divisor[i],
                                            (real)mine.pass.level.omega, 2);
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
    const relax_shape shape = pass.level.shape;
    const int blocks_across = (int)divide_up(shape.cells[0], WARPS * KEPT_COLUMNS);
    const int first_kept =
        ((int)blockIdx.x % blocks_across * WARPS + (int)threadIdx.x / WARP_LANES) * KEPT_COLUMNS;
    const int x = first_kept - STAGES + (int)threadIdx.x % WARP_LANES * WIDTH;
    const bool keeps = x >= first_kept && x < min(first_kept + KEPT_COLUMNS, shape.cells[0]);
    const int first_row = (int)blockIdx.x / blocks_across * plan.rows_each;
    const int end_row = min(first_row + plan.rows_each, shape.cells[1]);
    if (first_kept >= shape.cells[0]) {
        return;
    }

    const strip mine(pass, x);
    stage stages[STAGES] = {};
    row_terms terms[STAGES + 1] = {}; /* by age */
    for (int y = first_row - STAGES; y < end_row + STAGES; y++) {
        mine.prefetch_row(y + ROWS_AHEAD);
        UNROLL
        for (int age = STAGES; age > 0; age--) {
            terms[age] = terms[age - 1];
        }
        row values = mine.values_at(y);
        terms[0] = mine.terms_at(y - 1);
        UNROLL
        for (int k = 0; k < STAGES; k++) {
            values = stages[k].feed(values, mine, plan.colours[k], terms[k], terms[k + 1]);
        }
        if (keeps && y - STAGES >= first_row) {
            *reinterpret_cast<row *>(static_cast<real *>(pass.to) + (y - STAGES) * shape.pitch + x) = values;
        }
    }
}

int stages_a_sweep(const relax_level *level, fusion type)
{
    return type == FUSED_JACOBI ? 1 : level_colours(level);
}

int max_sweeps(const relax_level *level, fusion type)
{
    const bool only_sweeps = type == FUSED_JACOBI || type == FUSED_RED_BLACK;
    return only_sweeps && level_is_flat(level) && shape_cells(level->shape) >= MIN_CELLS
               ? STAGES / stages_a_sweep(level, type)
               : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
    const int *const cells = pass->level.shape.cells;
    const int colours = stages_a_sweep(&pass->level, pass->type);
    const int64_t across = divide_up(cells[0], WARPS * KEPT_COLUMNS);
    schedule plan;
    for (int k = 0; k < STAGES; k++) {
        plan.colours[k] =
            k < pass->sweeps * colours ? colour_of_phase(k, colours, pass->is_backwards) : NO_COLOUR;
    }
    plan.rows_each = slices_for_each(cells[1], across, resident_blocks(stream, march_varying, THREADS),
                                     2 * STAGES, LONGEST_STRIP);
    march_varying<<<across * divide_up(cells[1], plan.rows_each), THREADS, 0, stream->cuda>>>(*pass, plan);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_VARYING) = {max_sweeps, run};
