/*
 * Fused passes in 2-D. A warp marches up a strip, 16 bytes a thread and two rows at a time, with march.cuh's
 * pipeline in its registers.
 *
 * Multigrid adds the coarse correction to each row as it is loaded. On the finest grid it then takes the
 * residual of the rows that come out, and restricts that.
 */
#include "gpu/kinds/relax/cuda/march.cuh"
#include "gpu/kinds/relax/ops/transfer.h"

namespace
{

constexpr int WIDTH = VECTOR_CELLS;
constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 3; /* which leaves a thread 168 registers: enough not to spill */
constexpr int ROWS_AHEAD = 3;      /* of the prefetch */
constexpr int ROWS_IN_STEP = 8;    /* warps that keep together find each other's margins in the cache */
constexpr int LONGEST_STRIP = 384;

using row = cells<WIDTH>;

extern __shared__ cell_vector rings[];

template <fusion TYPE> struct plan {
    static constexpr bool CORRECTS = TYPE == FUSED_CORRECTION || TYPE == FUSED_CYCLE;
    static constexpr bool RESTRICTS = TYPE == FUSED_CYCLE;
    static constexpr int STAGES = CORRECTS ? 2 * CORRECTING_SWEEPS : STRIP_STAGES;
    static constexpr int STAGES_A_SWEEP = TYPE == FUSED_JACOBI ? 1 : 2;

    /* The residual reaches one cell further, and so may a coarse cell. */
    static constexpr int DEPTH = STAGES + (RESTRICTS ? 2 : 0);
    static constexpr int MARGIN = rounded_up(DEPTH, WIDTH);
    static constexpr int KEPT_COLUMNS = WARP_LANES * WIDTH - 2 * MARGIN;

    using ring = load_ring<row, DEPTH + 2, THREADS>;
    static_assert(ring::BYTES + FLAT_PLACES * sizeof(wall_weights) <= MAX_SHARED_BYTES);
};

/* Where a thread works. */
struct lane {
    int x;
    bool keeps; /* its columns, which are in no margin */
    int first_row;
    int end_row;
    bool block_is_near_edge;
};

template <fusion TYPE> __device__ __forceinline__ lane lane_of(relax_shape shape, int rows_each)
{
    using P = plan<TYPE>;
    constexpr int BLOCK_COLUMNS = WARPS * P::KEPT_COLUMNS;
    const int blocks_across = (int)divide_up(shape.cells[0], BLOCK_COLUMNS);
    const int left = (int)blockIdx.x % blocks_across * BLOCK_COLUMNS;
    const int first_kept = left + (int)threadIdx.x / WARP_LANES * P::KEPT_COLUMNS;
    lane me;
    me.x = first_kept - P::MARGIN + (int)threadIdx.x % WARP_LANES * WIDTH;
    me.keeps = me.x >= first_kept && me.x < min(first_kept + P::KEPT_COLUMNS, shape.cells[0]);
    me.first_row = (int)blockIdx.x / blocks_across * rows_each;
    me.end_row = min(me.first_row + rows_each, shape.cells[1]);
    me.block_is_near_edge = left == 0 || left + BLOCK_COLUMNS + P::MARGIN >= shape.cells[0] ||
                            me.first_row <= P::DEPTH || me.end_row + P::DEPTH + ROWS_AHEAD >= shape.cells[1];
    return me;
}

template <block_case CASE> struct row_loader {
    const relax_level &level;
    int columns[WIDTH];

    __device__ row_loader(const relax_level &of_level, int x) : level(of_level)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            columns[i] = CASE != CLEAR ? cell_along(level, 0, x + i) : x + i;
        }
    }

    __device__ int row_at(int y) const
    {
        return CASE != CLEAR ? cell_along(level, 1, y) : y;
    }

    __device__ row load(const void *field, int within) const
    {
        const real *const values = static_cast<const real *>(field);
        const int64_t pitch = level.shape.pitch;
        if (CASE != CLEAR) {
            prefetch(values + min(within + ROWS_AHEAD, level.shape.cells[1] - 1) * pitch +
                     max(columns[0], 0));
            const real *const cells_of_row = values + max(within, 0) * pitch;
            row gathered;
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                gathered.at[i] = within >= 0 && columns[i] >= 0 ? cells_of_row[columns[i]] : 0;
            }
            return gathered;
        }
        const real *const first = values + within * pitch + columns[0];
        prefetch(first + ROWS_AHEAD * pitch);
        return *reinterpret_cast<const row *>(first);
    }
};

/* Adds the coarse correction to fine rows. It keeps two coarse rows, blended along x, for the next. */
struct corrector {
    bracket columns[WIDTH];
    row blended[2] = {};
    int held[2] = {-1, -1};

    __device__ corrector(const fused_pass &pass, const int (&within)[WIDTH])
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            columns[i] = within[i] >= 0 ? bracket_of(&pass.level, &pass.transfer, 0, within[i]) : bracket{};
        }
    }

    __device__ row blend(const fused_pass &pass, int y) const
    {
        const relax_shape coarse = pass.transfer.coarse;
        const real *const values = static_cast<const real *>(pass.correction) + y * coarse.pitch;
        prefetch(values + min(ROWS_AHEAD / 2, coarse.cells[1] - 1 - y) * coarse.pitch + columns[0].at[1]);
        row along_x;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            along_x.at[i] = bracket_blend(&columns[i], values[columns[i].at[0]], values[columns[i].at[1]]);
        }
        return along_x;
    }

    __device__ row correction_at(const fused_pass &pass, int within)
    {
        const bracket rows = within >= 0 ? bracket_of(&pass.level, &pass.transfer, 1, within) : bracket{};
        UNROLL
        for (int side = 0; side < 2; side++) {
            if (rows.at[side] != held[side]) {
                blended[side] = rows.at[side] == held[1] ? blended[1] : blend(pass, rows.at[side]);
                held[side] = rows.at[side];
            }
        }
        row correction;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            correction.at[i] = bracket_blend(&rows, blended[0].at[i], blended[1].at[i]);
        }
        return correction;
    }
};

/* Takes the swept rows in order, and restricts their residuals. */
struct restrictor {
    row before = {};
    row middle = {};
    real means[2][WIDTH / 2] = {}; /* along x, of the last two rows of residuals */
    real largest_residual = 0;
    real largest_term = 0;

    static __device__ void raise(real &peak, real value)
    {
        peak = fabs(value) > peak || isnan(value) ? fabs(value) : peak;
    }

    template <block_case CASE>
    __device__ row residual_of_middle(const relax_level &level, const lane &me, int y, const row &after,
                                      const row &load)
    {
        const bool is_kept = me.keeps && y >= me.first_row && y < me.end_row;
        const real along_x = (real)level.coupling[0];
        const real along_y = (real)level.coupling[1];
        const cell_links inner = {{{along_x, along_x}, {along_y, along_y}, {}}, -(real)level.lambda, 0};
        row residuals;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const cell_links links = CASE != CLEAR ? links_of(&level, {{me.x + i, y, 0}}) : inner;
            neighbourhood u = along_row(middle, i);
            u.beside[1][0] = before.at[i];
            u.beside[1][1] = after.at[i];
            residuals.at[i] = residual_of(&links, &u, load.at[i], 2);
            if (is_kept && me.x + i < level.shape.cells[0]) {
                raise(largest_residual, residuals.at[i]);
                raise(largest_term, links_diagonal(&links) * u.centre);
            }
        }
        before = middle;
        middle = after;
        return residuals;
    }

    /* An odd row completes a coarse one. */
    __device__ void restrict_row(const fused_pass &pass, const lane &me, int y, bool is_odd,
                                 const row &residuals)
    {
        const relax_shape coarse = pass.transfer.coarse;
        const bool is_due = is_odd && me.keeps && y > me.first_row && y <= me.end_row;
        UNROLL
        for (int k = 0; k < WIDTH / 2; k++) {
            const relax_cell cell = {{me.x / 2 + k, y / 2, 0}};
            const overlap across = overlap_of(&pass.level, &pass.transfer, 0, cell.at[0]);
            const neighbourhood r = along_row(residuals, 2 * k);
            const real mean = overlap_mean(&across, r.beside[0][0], r.centre, r.beside[0][1]);
            if (is_due && cell.at[0] < coarse.cells[0]) {
                const overlap up = overlap_of(&pass.level, &pass.transfer, 1, cell.at[1]);
                real_store(pass.coarse_load, shape_index(coarse, cell),
                           overlap_mean(&up, means[0][k], means[1][k], mean));
            }
            means[0][k] = means[1][k];
            means[1][k] = mean;
        }
    }

    /* The bits of numbers that are not negative are in their order, and NaN's are above them all. */
    __device__ void report(relax_tally *tally) const
    {
        const double peaks[] = {largest_residual, largest_term};
        UNROLL
        for (int k = 0; k < 2; k++) {
            unsigned long long bits = bits_of_double(fabs(peaks[k]));
            for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
                bits = max(bits, __shfl_down_sync(ALL_LANES, bits, distance));
            }
            if (threadIdx.x % WARP_LANES == 0) {
                atomicMax(reinterpret_cast<unsigned long long *>(&tally->peaks[k]), bits);
            }
        }
    }
};

template <fusion TYPE, block_case CASE> struct pipeline {
    using P = plan<TYPE>;

    const uniform_weights &weights;
    int stages; /* fewer than all in a run's last pass */
    typename P::ring loads;
    const wall_weights *by_column[WIDTH] = {};
    place_history row_places = {};
    pending sums[P::STAGES][WIDTH] = {};

    /* Where the residual needs the load itself, the gain is applied as it is read. */
    __device__ void push_load(const row &load)
    {
        loads.push(P::RESTRICTS ? load : scaled(weights.gain, load));
    }

    __device__ row gained_load(int age) const
    {
        return P::RESTRICTS ? scaled(weights.gain, loads.aged(age)) : loads.aged(age);
    }

    /* Of the lower (0) or upper (1) row of a pair, which is also the parity of its first cell's colour. */
    __device__ row pass_row(int stage, int upper, const row &values, const row &load)
    {
        const int here = PLACES * row_places.aged(stage + 1 - upper);
        const int before = PLACES * row_places.aged(stage + 2 - upper);
        row finished;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const turn sweeps = turn_of<TYPE>(upper + i);
            const neighbourhood u =
                sweeps.of_this_slice ? along_row(values, i) : neighbourhood{values.at[i], {}};
            finished.at[i] = pass_cell<2>(sums[stage][i], weights, sweeps, u,
                                          CASE != CLEAR ? by_column[i][here].own : weights.own,
                                          CASE != CLEAR ? by_column[i][before].scale : 1, load.at[i]);
        }
        return finished;
    }

    /* Takes an even row and the next, and leaves in their place those `stages` lower, swept. */
    __device__ void advance(row (&pair)[2])
    {
        row upper_load = gained_load(0);
        UNROLL
        for (int stage = 0; stage < P::STAGES; stage++) {
            if (CASE == CUT_SHORT && stage >= stages) {
                break;
            }
            const row lower_load = gained_load(stage + 1);
            pair[0] = pass_row(stage, 0, pair[0], lower_load);
            pair[1] = pass_row(stage, 1, pair[1], upper_load);
            upper_load = lower_load;
        }
    }
};

template <fusion TYPE, block_case CASE>
__device__ __forceinline__ void march(const fused_pass &pass, const uniform_weights &weights, const lane &me)
{
    using P = plan<TYPE>;
    __shared__ wall_weights by_place[FLAT_PLACES];
    const relax_level &level = pass.level;
    const int stages = CASE == CUT_SHORT ? pass.sweeps * P::STAGES_A_SWEEP : P::STAGES;
    pipeline<TYPE, CASE> sweeps = {weights, stages, typename P::ring(rings)};
    if (CASE != CLEAR) {
        stage_wall_weights(by_place, level, FLAT_PLACES);
        __syncthreads();
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            sweeps.by_column[i] = by_place + level_place(&level, 0, me.x + i);
        }
    }
    const row_loader<CASE> loader(level, me.x);
    corrector from_coarse(pass, loader.columns);
    restrictor to_coarse;

    for (int y = me.first_row - P::DEPTH; y < me.end_row + P::DEPTH; y += 2) {
        if (y % ROWS_IN_STEP == 0) {
            __syncthreads();
        }
        const int rows[3] = {loader.row_at(y), loader.row_at(y + 1), loader.row_at(y + 2)};
        const row loads[2] = {loader.load(pass.load, rows[1]), loader.load(pass.load, rows[2])};
        row pair[2] = {};
        if (TYPE != FUSED_CORRECTION || pass.from != nullptr) {
            pair[0] = loader.load(pass.from, rows[0]);
            pair[1] = loader.load(pass.from, rows[1]);
        }
        if (P::CORRECTS) {
            const row corrections[2] = {from_coarse.correction_at(pass, rows[0]),
                                        from_coarse.correction_at(pass, rows[1])};
            UNROLL
            for (int cell = 0; cell < 2 * WIDTH; cell++) {
                pair[cell / WIDTH].at[cell % WIDTH] += corrections[cell / WIDTH].at[cell % WIDTH];
            }
        }
        UNROLL
        for (int k = 0; k < 2; k++) {
            sweeps.push_load(loads[k]);
            sweeps.row_places.push(level_place(&level, 1, y + k));
        }
        sweeps.advance(pair);
        UNROLL
        for (int k = 0; k < 2; k++) {
            const int swept = y - stages + k;
            if (me.keeps && swept >= me.first_row && swept < me.end_row) {
                *reinterpret_cast<row *>(static_cast<real *>(pass.to) + swept * level.shape.pitch + me.x) =
                    pair[k];
            }
            if (P::RESTRICTS) {
                const row load = sweeps.loads.aged(P::STAGES + 3 - k);
                const row residuals = to_coarse.residual_of_middle<CASE>(level, me, swept - 1, pair[k], load);
                to_coarse.restrict_row(pass, me, swept - 1, k == 0, residuals);
            }
        }
    }
    if (P::RESTRICTS) {
        to_coarse.report(pass.tally);
    }
}

template <fusion TYPE>
__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void march_strips(fused_pass pass,
                                                                         uniform_weights weights,
                                                                         int rows_each)
{
    using P = plan<TYPE>;
    pass.level = level_as_uniform(pass.level);
    const lane me = lane_of<TYPE>(pass.level.shape, rows_each);
    if (!P::CORRECTS && pass.sweeps * P::STAGES_A_SWEEP < P::STAGES) {
        march<TYPE, CUT_SHORT>(pass, weights, me);
    } else if (me.block_is_near_edge) {
        march<TYPE, NEAR_EDGE>(pass, weights, me);
    } else {
        march<TYPE, CLEAR>(pass, weights, me);
    }
}

template <fusion TYPE> void launch(device_stream *stream, const fused_pass *pass)
{
    using P = plan<TYPE>;
    const int *const cells = pass->level.shape.cells;
    allow_shared_bytes(stream, march_strips<TYPE>, P::ring::BYTES);
    const int64_t across = divide_up(cells[0], WARPS * P::KEPT_COLUMNS);
    const int resident = resident_blocks(stream, march_strips<TYPE>, THREADS, P::ring::BYTES);
    const int rows_each = slices_for_each(cells[1], across, resident, 2 * P::DEPTH, LONGEST_STRIP);
    if (P::RESTRICTS) {
        device_clear(stream, pass->tally, sizeof *pass->tally);
    }
    march_strips<TYPE><<<across * divide_up(cells[1], rows_each), THREADS, P::ring::BYTES, stream->cuda>>>(
        *pass, uniform_weights_of(&pass->level), rows_each);
}

template <fusion TYPE> constexpr int SWEEPS = plan<TYPE>::STAGES / plan<TYPE>::STAGES_A_SWEEP;

int max_sweeps(const relax_level *, fusion type)
{
    constexpr int BY_TYPE[] = {SWEEPS<FUSED_JACOBI>, SWEEPS<FUSED_RED_BLACK>, SWEEPS<FUSED_CORRECTION>,
                               SWEEPS<FUSED_CYCLE>};
    return BY_TYPE[type];
}

void run(device_stream *stream, const fused_pass *pass)
{
    constexpr decltype(&launch<FUSED_JACOBI>) BY_TYPE[] = {launch<FUSED_JACOBI>, launch<FUSED_RED_BLACK>,
                                                           launch<FUSED_CORRECTION>, launch<FUSED_CYCLE>};
    BY_TYPE[pass->type](stream, pass);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_STRIPS) = {max_sweeps, run};
