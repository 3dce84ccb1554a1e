/*
 * Fused sweeps in 2-D, with uniform coefficients. Each warp marches up its own strip, 16 bytes wide for each
 * thread, two rows at a time, with march.cuh's pipeline in registers. Neighbours along x come by shuffle, so
 * warps exchange no data: each recomputes a halo of HALO columns and DEPTH rows, and stores only the rest.
 *
 * For multigrid, the coarse correction is interpolated and added as each row is loaded. On the finest grid,
 * the kernel also computes the residual of the rows that leave the pipeline, and restricts it.
 */
#include "gpu/kinds/relax/cuda/prolongator.cuh"
#include "gpu/kinds/relax/cuda/residual_peaks.cuh"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 3; /* which leaves a thread 168 registers: enough not to spill */
constexpr int PREFETCH_ROWS = 3;
constexpr int ROWS_PER_BARRIER = 8; /* keeps warps in step, so that their halos hit the cache */
constexpr int MAX_STRIP_ROWS = 384;
constexpr int MAX_CORRECTING_ROWS = 160; /* with less halo to amortise, more waves even out the slow blocks */

using row = cells<WIDTH>;

extern __shared__ cell_vector rings[];

template <fusion TYPE> struct strip_config {
    static constexpr bool CORRECTS = TYPE == FUSED_CORRECTION || TYPE == FUSED_CYCLE;
    static constexpr bool RESTRICTS = TYPE == FUSED_CYCLE;
    static constexpr int STAGES = CORRECTS ? 2 * CORRECTING_SWEEPS : STRIP_STAGES;
    static constexpr int STAGES_PER_SWEEP = two_colour_stages(TYPE);

    /* The residual needs one more halo cell, and its restriction another. */
    static constexpr int DEPTH = STAGES + (RESTRICTS ? 2 : 0);
    static constexpr int HALO = round_up(DEPTH, WIDTH);
    static constexpr int OUTPUT_COLUMNS = WARP_LANES * WIDTH - 2 * HALO;

    using ring = rhs_ring<row, DEPTH + 2, THREADS>;
    static_assert(ring::BYTES + FLAT_PLACES * sizeof(wall_weights) <= MAX_SHARED_BYTES);
};

/* The columns and rows that a thread covers. */
struct thread_tile {
    int x;
    bool is_output; /* false for columns in the halo or outside the grid */
    int first_row;
    int end_row;
    bool is_boundary_block;
};

/* Blocks at an edge are slower, so they start first: the two outer columns, and then the top and bottom rows.
 */
__device__ grid_cell place_of_block(int blocks_across)
{
    const int blocks_up = (int)gridDim.x / blocks_across;
    const int outer_columns = min(blocks_across, 2);
    const int inner_columns = blocks_across - outer_columns;
    const int among_inner = (int)blockIdx.x - outer_columns * blocks_up;
    if (among_inner < 0) {
        return {{(int)blockIdx.x / blocks_up * (blocks_across - 1), (int)blockIdx.x % blocks_up, 0}};
    }
    return {{1 + among_inner % inner_columns, (among_inner / inner_columns + blocks_up - 1) % blocks_up, 0}};
}

template <fusion TYPE>
__device__ __forceinline__ thread_tile thread_tile_of(grid_shape shape, int rows_per_block)
{
    using Config = strip_config<TYPE>;
    constexpr int BLOCK_COLUMNS = WARPS * Config::OUTPUT_COLUMNS;
    const grid_cell block = place_of_block((int)divide_up(shape.cells[0], BLOCK_COLUMNS));
    const int left = block.at[0] * BLOCK_COLUMNS;
    const int first_output = left + (int)threadIdx.x / WARP_LANES * Config::OUTPUT_COLUMNS;
    thread_tile tile;
    tile.x = first_output - Config::HALO + (int)threadIdx.x % WARP_LANES * WIDTH;
    tile.is_output =
        tile.x >= first_output && tile.x < min(first_output + Config::OUTPUT_COLUMNS, shape.cells[0]);
    tile.first_row = block.at[1] * rows_per_block;
    tile.end_row = min(tile.first_row + rows_per_block, shape.cells[1]);
    tile.is_boundary_block = left == 0 || left + BLOCK_COLUMNS + Config::HALO >= shape.cells[0] ||
                             tile.first_row <= Config::DEPTH ||
                             tile.end_row + Config::DEPTH + 2 + PREFETCH_ROWS >= shape.cells[1];
    return tile;
}

template <block_case CASE> struct row_loader {
    const relax_level &level;
    int columns[WIDTH];

    __device__ row_loader(const relax_level &of_level, int x) : level(of_level)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            columns[i] = CASE != INTERIOR ? wrapped_index(level, 0, x + i) : x + i;
        }
    }

    __device__ int row_at(int y) const
    {
        return CASE != INTERIOR ? wrapped_index(level, 1, y) : y;
    }

    __device__ row load(const void *field, int within) const
    {
        if (CASE != INTERIOR) {
            prefetch(row_of(field, level.shape, min(within + PREFETCH_ROWS, level.shape.cells[1] - 1)) +
                     max(columns[0], 0));
            const real *const cells_of_row = row_of(field, level.shape, max(within, 0));
            row gathered;
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                gathered.at[i] = within >= 0 && columns[i] >= 0 ? cells_of_row[columns[i]] : 0;
            }
            return gathered;
        }
        const real *const column = static_cast<const real *>(field) + columns[0];
        prefetch(row_of(column, level.shape, within + PREFETCH_ROWS));
        return *reinterpret_cast<const row *>(row_of(column, level.shape, within));
    }
};

/* What one step loads: rows y and y + 1, and the right-hand side of the row after each. */
struct step_rows {
    row values[2];
    row rhs[2];
};

template <fusion TYPE, block_case CASE>
__device__ __forceinline__ step_rows load_step(const fused_pass &pass, const row_loader<CASE> &loader, int y)
{
    step_rows loaded = {};
    UNROLL
    for (int k = 0; k < 2; k++) {
        loaded.rhs[k] = loader.load(pass.load, loader.row_at(y + k + 1));
        if (TYPE != FUSED_CORRECTION || pass.from != nullptr) {
            loaded.values[k] = loader.load(pass.from, loader.row_at(y + k));
        }
    }
    return loaded;
}

/* Takes the swept rows in order, and restricts their residuals. */
struct restrictor {
    row before = {};
    row middle = {};
    real means[2][WIDTH / 2] = {}; /* along x, of the last two rows of residuals */
    residual_peaks peaks;

    template <block_case CASE>
    __device__ row residual_of_middle(const relax_level &level, const thread_tile &tile, int y,
                                      const row &after, const row &load)
    {
        const bool is_output = tile.is_output && y >= tile.first_row && y < tile.end_row;
        const real along_x = (real)level.coupling[0];
        const real along_y = (real)level.coupling[1];
        const cell_links inner = {{{along_x, along_x}, {along_y, along_y}, {}}, -(real)level.lambda, 0};
        row residuals;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const cell_links links = CASE != INTERIOR ? links_of(&level, {{tile.x + i, y, 0}}) : inner;
            neighbourhood u = along_row(middle, i);
            u.beside[1][0] = before.at[i];
            u.beside[1][1] = after.at[i];
            const bool counts = is_output && (CASE == INTERIOR || tile.x + i < level.shape.cells[0]);
            residuals.at[i] = peaks.measure(links, u, load.at[i], 2, counts);
        }
        before = middle;
        middle = after;
        return residuals;
    }

    template <block_case CASE>
    static __device__ overlap overlap_along(const fused_pass &pass, int axis, int at)
    {
        return CASE == INTERIOR ? inner_overlap(&pass.level, &pass.transfer, axis, at)
                                : overlap_of(&pass.level, &pass.transfer, axis, at);
    }

    /* A coarse row is complete, and is stored, when its odd fine row arrives. */
    template <block_case CASE>
    __device__ void restrict_row(const fused_pass &pass, const thread_tile &tile, int y, bool is_odd,
                                 const row &residuals)
    {
        const grid_shape coarse = pass.transfer.coarse;
        const bool is_complete = is_odd && tile.is_output && y > tile.first_row && y <= tile.end_row;
        UNROLL
        for (int k = 0; k < WIDTH / 2; k++) {
            const grid_cell cell = {{tile.x / 2 + k, y / 2, 0}};
            const overlap across = overlap_along<CASE>(pass, 0, cell.at[0]);
            const neighbourhood r = along_row(residuals, 2 * k);
            const real mean = overlap_mean(&across, r.beside[0][0], r.centre, r.beside[0][1]);
            if (is_complete && cell.at[0] < coarse.cells[0]) {
                const overlap up = overlap_along<CASE>(pass, 1, cell.at[1]);
                real_store(pass.coarse_load, shape_index(coarse, cell),
                           overlap_mean(&up, means[0][k], means[1][k], mean));
            }
            means[0][k] = means[1][k];
            means[1][k] = mean;
        }
    }
};

template <fusion TYPE, block_case CASE> struct pipeline {
    using Config = strip_config<TYPE>;

    const uniform_weights &weights;
    int stages; /* fewer than all in a run's last pass */
    typename Config::ring rhs_rows;
    const wall_weights *by_column[WIDTH] = {};
    place_history row_places = {};
    partial_sums sums[Config::STAGES][WIDTH] = {};

    /* The residual needs the unscaled right-hand side, so a restricting pass scales it on each read. */
    __device__ void push_rhs(const row &load)
    {
        rhs_rows.push(Config::RESTRICTS ? load : scaled(weights.gain, load));
    }

    __device__ row scaled_rhs(int age) const
    {
        return Config::RESTRICTS ? scaled(weights.gain, rhs_rows.delayed(age)) : rhs_rows.delayed(age);
    }

    /* `upper` selects the row of the pair, and is also the colour parity of its first cell. */
    __device__ row advance_row(int stage, int upper, const row &values, const row &load)
    {
        const int here = PLACES * row_places.delayed(stage + 1 - upper);
        const int before = PLACES * row_places.delayed(stage + 2 - upper);
        row finished;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const active_slices active = active_slices_of<TYPE>(upper + i);
            const neighbourhood u = active.current ? along_row(values, i) : neighbourhood{values.at[i], {}};
            finished.at[i] = advance_cell<2>(sums[stage][i], weights, active, u,
                                             CASE != INTERIOR ? by_column[i][here].own : weights.own,
                                             CASE != INTERIOR ? by_column[i][before].scale : 1, load.at[i]);
        }
        return finished;
    }

    /* Takes rows y (even) and y + 1, and replaces them with rows y - stages and y - stages + 1, swept. */
    __device__ void advance(row (&pair)[2])
    {
        row upper_rhs = scaled_rhs(0);
        UNROLL
        for (int stage = 0; stage < Config::STAGES; stage++) {
            if (CASE == PARTIAL_PASS && stage >= stages) {
                break;
            }
            const row lower_rhs = scaled_rhs(stage + 1);
            pair[0] = advance_row(stage, 0, pair[0], lower_rhs);
            pair[1] = advance_row(stage, 1, pair[1], upper_rhs);
            upper_rhs = lower_rhs;
        }
    }
};

template <fusion TYPE, block_case CASE>
__device__ __forceinline__ void march(const fused_pass &pass, const uniform_weights &weights,
                                      const thread_tile &tile)
{
    using Config = strip_config<TYPE>;
    __shared__ wall_weights by_place[FLAT_PLACES];
    const relax_level &level = pass.level;
    const int stages = CASE == PARTIAL_PASS ? pass.sweeps * Config::STAGES_PER_SWEEP : Config::STAGES;
    pipeline<TYPE, CASE> smoother = {weights, stages, typename Config::ring(rings)};
    if (CASE != INTERIOR) {
        copy_wall_weights(by_place, level, FLAT_PLACES);
        __syncthreads();
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            smoother.by_column[i] = by_place + level_place(&level, 0, tile.x + i);
        }
    }
    const row_loader<CASE> loader(level, tile.x);
    const int first_y = tile.first_row - Config::DEPTH;
    prolongator<CASE> prolongation = {pass};
    if (Config::CORRECTS) {
        prolongation.begin(loader.columns, first_y);
    }
    restrictor restriction;

    /* Only the finest grid's pass, which waits longest for memory, gains by loading a step ahead. */
    constexpr bool LOADS_AHEAD = Config::RESTRICTS;
    step_rows coming = LOADS_AHEAD ? load_step<TYPE>(pass, loader, first_y) : step_rows{};

    for (int y = first_y; y < tile.end_row + Config::DEPTH; y += 2) {
        if (y % ROWS_PER_BARRIER == 0) {
            __syncthreads();
        }
        step_rows loaded = load_step<TYPE>(pass, loader, LOADS_AHEAD ? y + 2 : y);
        if (LOADS_AHEAD) {
            const step_rows later = loaded;
            loaded = coming;
            coming = later;
        }
        row(&pair)[2] = loaded.values;
        if (Config::CORRECTS) {
            const row corrections[2] = {prolongation.correction_at(y), prolongation.correction_at(y + 1)};
            UNROLL
            for (int cell = 0; cell < 2 * WIDTH; cell++) {
                pair[cell / WIDTH].at[cell % WIDTH] += corrections[cell / WIDTH].at[cell % WIDTH];
            }
        }
        UNROLL
        for (int k = 0; k < 2; k++) {
            smoother.push_rhs(loaded.rhs[k]);
            smoother.row_places.push(level_place(&level, 1, y + k));
        }
        smoother.advance(pair);
        UNROLL
        for (int k = 0; k < 2; k++) {
            const int swept = y - stages + k;
            if (tile.is_output && swept >= tile.first_row && swept < tile.end_row) {
                *reinterpret_cast<row *>(static_cast<real *>(pass.to) + swept * level.shape.pitch + tile.x) =
                    pair[k];
            }
            if (Config::RESTRICTS) {
                const row load = smoother.rhs_rows.delayed(Config::STAGES + 3 - k);
                const row residuals =
                    restriction.residual_of_middle<CASE>(level, tile, swept - 1, pair[k], load);
                restriction.restrict_row<CASE>(pass, tile, swept - 1, k == 0, residuals);
            }
        }
    }
    if (Config::RESTRICTS) {
        restriction.peaks.report(pass.reduction);
    }
}

template <fusion TYPE>
__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void march_strips(fused_pass pass,
                                                                         uniform_weights weights,
                                                                         int rows_per_block)
{
    using Config = strip_config<TYPE>;
    pass.level = level_as_uniform(pass.level);
    const thread_tile tile = thread_tile_of<TYPE>(pass.level.shape, rows_per_block);
    if (!Config::CORRECTS && pass.sweeps * Config::STAGES_PER_SWEEP < Config::STAGES) {
        march<TYPE, PARTIAL_PASS>(pass, weights, tile);
    } else if (tile.is_boundary_block) {
        march<TYPE, BOUNDARY>(pass, weights, tile);
    } else {
        march<TYPE, INTERIOR>(pass, weights, tile);
    }
}

template <fusion TYPE> void launch(device_stream *stream, const fused_pass *pass)
{
    using Config = strip_config<TYPE>;
    const int *const cells = pass->level.shape.cells;
    allow_shared_bytes(stream, march_strips<TYPE>, Config::ring::BYTES);
    const int64_t across = divide_up(cells[0], WARPS * Config::OUTPUT_COLUMNS);
    const int threads = WARP_LANES * (int)lesser(divide_up(cells[0], Config::OUTPUT_COLUMNS), WARPS);
    const int resident = resident_blocks(stream, march_strips<TYPE>, threads, Config::ring::BYTES);
    const int rows_per_block = slices_per_block(cells[1], across, resident, 2 * Config::DEPTH,
                                                Config::CORRECTS ? MAX_CORRECTING_ROWS : MAX_STRIP_ROWS);
    if (Config::RESTRICTS) {
        device_clear(stream, pass->reduction, sizeof *pass->reduction);
    }
    march_strips<TYPE>
        <<<across * divide_up(cells[1], rows_per_block), threads, Config::ring::BYTES, stream->cuda>>>(
            *pass, uniform_weights_of(&pass->level), rows_per_block);
}

int max_sweeps(const relax_level *level, fusion type)
{
    /* On a long row or two, filling the pipeline costs more than a pass for each colour. */
    if (type != FUSED_JACOBI && level->shape.cells[1] <= 2 && level->shape.cells[0] > 1 << 20) {
        return 0;
    }
    const bool corrects = type == FUSED_CORRECTION || type == FUSED_CYCLE;
    return corrects ? CORRECTING_SWEEPS : sweeps_in_stages(STRIP_STAGES, type);
}

void run(device_stream *stream, const fused_pass *pass)
{
    trace_launch(pass->type == FUSED_CYCLE ? "relax/strips/cycle" : "relax/strips");
    switch (pass->type) {
    case FUSED_JACOBI:
        return launch<FUSED_JACOBI>(stream, pass);
    case FUSED_RED_BLACK:
        return launch<FUSED_RED_BLACK>(stream, pass);
    case FUSED_CORRECTION:
        return launch<FUSED_CORRECTION>(stream, pass);
    default:
        return launch<FUSED_CYCLE>(stream, pass);
    }
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_STRIPS) = {max_sweeps, run};
