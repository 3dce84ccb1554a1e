/*
 * Fused passes in 2-D. A warp marches up a strip of 128 columns, two rows at a time, with march.cuh's pipeline
 * in its registers. The load is needed by every stage, a row later each, so it waits in a ring in shared
 * memory.
 *
 * Multigrid adds the coarse correction to each row as it is loaded. On the finest grid it then takes the
 * residual of the rows that come out, and restricts that.
 */
#include "gpu/relax/march.cuh"
#include "gpu/relax/transfer.h"

namespace
{

constexpr int WIDTH = 4;
constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int ROWS_AHEAD = 6; /* of the prefetch */
constexpr int LONGEST_STRIP = 384;
constexpr int FLAT_PLACES = PLACES * PLACES;

using row = cells<WIDTH>;

template <fusion TYPE> struct plan {
    static constexpr bool CORRECTS = TYPE == FUSED_CORRECTION || TYPE == FUSED_CYCLE;
    static constexpr bool RESTRICTS = TYPE == FUSED_CYCLE;
    static constexpr int STAGES = CORRECTS ? 2 * CORRECTING_SWEEPS : 12;
    static constexpr int STAGES_A_SWEEP = TYPE == FUSED_JACOBI ? 1 : 2;

    /* The residual reaches one cell further, and so may a coarse cell. */
    static constexpr int DEPTH = STAGES + (RESTRICTS ? 2 : 0);
    static constexpr int MARGIN = rounded_up(DEPTH, WIDTH);
    static constexpr int KEPT_COLUMNS = WARP_LANES * WIDTH - 2 * MARGIN;
    static constexpr int RING_ROWS = DEPTH + 2;
    static constexpr size_t RING_BYTES = sizeof(row) * RING_ROWS * THREADS;
    static_assert(RING_BYTES + FLAT_PLACES * sizeof(wall_weights) <= MOST_SHARED_BYTES);
};

/* A thread's latest rows of the load. No other thread reads them. */
template <int ROWS> struct load_ring {
    cell_vector *mine;
    int newest; /* the slot of the latest row, which is always odd */

    static constexpr int VECTORS = WIDTH / VECTOR_CELLS;

    __device__ void push(const row (&pair)[2])
    {
        newest = newest + 2 < ROWS ? newest + 2 : 1;
        UNROLL
        for (int k = 0; k < 2 * VECTORS; k++) {
            mine[((newest - 1) * VECTORS + k) * THREADS] = reinterpret_cast<const cell_vector *>(pair)[k];
        }
    }

    __device__ row aged(int age) const
    {
        const int pair = newest - age / 2 * 2;
        const int slot = (pair > 0 ? pair : pair + ROWS) - age % 2;
        row found;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            reinterpret_cast<cell_vector *>(&found)[k] = mine[(slot * VECTORS + k) * THREADS];
        }
        return found;
    }
};

/* Where a thread works. */
struct lane {
    int x;
    bool keeps;         /* its columns, which are in no margin */
    bool is_within_row; /* so that it loads them at once */
    bool strip_has_wall;
    int first_row;
    int end_row;
};

template <fusion TYPE> __device__ __forceinline__ lane lane_of(const relax_level &level, int rows_each)
{
    using P = plan<TYPE>;
    const int columns = level.shape.cells[0];
    const int strips_across = (int)divide_up(columns, WARPS * P::KEPT_COLUMNS);
    const int first_kept = ((int)blockIdx.x % strips_across * WARPS + (int)threadIdx.x / WARP_LANES) * P::KEPT_COLUMNS;
    const int end_kept = first_kept + P::KEPT_COLUMNS;
    const int x = first_kept - P::MARGIN + (int)threadIdx.x % WARP_LANES * WIDTH;
    const int first_row = (int)blockIdx.x / strips_across * rows_each;
    return {x,
            x >= first_kept && x < min(end_kept, columns),
            x >= 0 && x + WIDTH <= columns,
            !level_wraps(&level, 0) && (first_kept <= P::MARGIN || end_kept + P::MARGIN >= columns),
            first_row,
            min(first_row + rows_each, level.shape.cells[1])};
}

__device__ __forceinline__ row load_row(const relax_level &level, const lane &me, const void *field, int y)
{
    const int within = cell_along(level, 1, y);
    if (within < 0 || field == nullptr) {
        return {};
    }
    const real *const first = static_cast<const real *>(field) + within * level.shape.pitch;
    if (me.is_within_row) {
        if (within + ROWS_AHEAD < level.shape.cells[1]) {
            prefetch(first + ROWS_AHEAD * level.shape.pitch + me.x);
        }
        return load_cells<WIDTH>(first + me.x);
    }
    int columns[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        columns[i] = cell_along(level, 0, me.x + i);
    }
    return gather_cells(first, columns);
}

struct corrector {
    bracket columns[WIDTH];

    __device__ corrector(const fused_pass &pass, const lane &me)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const int x = cell_along(pass.level, 0, me.x + i);
            columns[i] = x >= 0 ? bracket_of(&pass.level, &pass.transfer, 0, x) : bracket{};
        }
    }

    __device__ void add_to(row &values, const fused_pass &pass, int y) const
    {
        const int within = cell_along(pass.level, 1, y);
        if (within < 0) {
            return;
        }
        const real *const correction = static_cast<const real *>(pass.correction);
        const bracket rows = bracket_of(&pass.level, &pass.transfer, 1, within);
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            values.at[i] += prolonged_in_plane(correction, pass.transfer.coarse.pitch, &columns[i], &rows);
        }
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

    template <bool NEAR_WALL>
    __device__ row residual_of_middle(const relax_level &level, const lane &me, int y, const row &after, const row &load)
    {
        const bool is_kept = me.keeps && y >= me.first_row && y < me.end_row;
        const real along_x = (real)level.coupling[0];
        const real along_y = (real)level.coupling[1];
        const cell_links inner = {{{along_x, along_x}, {along_y, along_y}, {}}, -(real)level.lambda, 0};
        row residuals;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const cell_links links = NEAR_WALL ? links_of(&level, {{me.x + i, y, 0}}) : inner;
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
    __device__ void restrict_row(const fused_pass &pass, const lane &me, int y, bool is_odd, const row &residuals)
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
                real_store(pass.coarse_load, shape_index(coarse, cell), overlap_mean(&up, means[0][k], means[1][k], mean));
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

template <fusion TYPE> struct pipeline {
    using P = plan<TYPE>;

    const relax_level &level;
    const uniform_weights &weights;
    const wall_weights *by_place;
    load_ring<P::RING_ROWS> ring;
    int stages; /* that sweep: the rest only pass rows on */
    unsigned column_places;
    pending sums[P::STAGES][WIDTH];

    /* Where the ring has the load itself for the residual, the gain is applied as it is read. */
    __device__ row gained_load(int age) const
    {
        return P::RESTRICTS ? scaled(weights.gain, ring.aged(age)) : ring.aged(age);
    }

    __device__ const wall_weights &weights_of(int i, int y) const
    {
        return by_place[PLACES * level_place(&level, 1, y) + (column_places >> 2 * i & 3)];
    }

    template <bool NEAR_WALL> __device__ row pass_row(int stage, int parity, int y, const row &values, const row &load)
    {
        row finished;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const turn sweeps = turn_of<TYPE>(parity + i);
            const neighbourhood u = sweeps.of_this_slice ? along_row(values, i) : neighbourhood{values.at[i], {}};
            finished.at[i] = pass_cell<2>(sums[stage][i], weights, sweeps, u, NEAR_WALL ? weights_of(i, y).own : weights.own,
                                          NEAR_WALL ? weights_of(i, y - 1).scale : 1, load.at[i]);
        }
        return finished;
    }

    __device__ void delay(int stage, row (&pair)[2])
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const real held = sums[stage][i].nearer;
            sums[stage][i].nearer = pair[1].at[i];
            pair[1].at[i] = pair[0].at[i];
            pair[0].at[i] = held;
        }
    }

    /* Takes rows y and y + 1, for an even y, and leaves in their place those STAGES lower, swept. */
    template <bool NEAR_WALL> __device__ void advance(int y, row (&pair)[2])
    {
        row upper_load = gained_load(0);
        UNROLL
        for (int stage = 0; stage < P::STAGES; stage++) {
            const row lower_load = gained_load(stage + 1);
            if (NEAR_WALL && stage >= stages) {
                delay(stage, pair);
            } else {
                pair[0] = pass_row<NEAR_WALL>(stage, 0, y - stage, pair[0], lower_load);
                pair[1] = pass_row<NEAR_WALL>(stage, 1, y - stage + 1, pair[1], upper_load);
            }
            upper_load = lower_load;
        }
    }
};

template <fusion TYPE, bool NEAR_WALL>
__device__ __forceinline__ void finish_pair(const fused_pass &pass, const lane &me, pipeline<TYPE> &stages, restrictor &coarse,
                                            int y, row (&pair)[2])
{
    using P = plan<TYPE>;
    stages.template advance<NEAR_WALL>(y, pair);
    UNROLL
    for (int k = 0; k < 2; k++) {
        const int swept = y - P::STAGES + k;
        if (me.keeps && swept >= me.first_row && swept < me.end_row) {
            *reinterpret_cast<row *>(static_cast<real *>(pass.to) + swept * pass.level.shape.pitch + me.x) = pair[k];
        }
        if (P::RESTRICTS) {
            const row load = stages.ring.aged(P::STAGES + 3 - k);
            const row residuals = coarse.residual_of_middle<NEAR_WALL>(stages.level, me, swept - 1, pair[k], load);
            coarse.restrict_row(pass, me, swept - 1, k == 0, residuals);
        }
    }
}

template <fusion TYPE>
__global__ __launch_bounds__(THREADS) void march_strips(fused_pass pass, uniform_weights weights, int rows_each)
{
    using P = plan<TYPE>;
    extern __shared__ cell_vector rings[];
    __shared__ wall_weights by_place[FLAT_PLACES];
    pass.level.lambdas = pass.level.alphas[0] = pass.level.alphas[1] = pass.level.alphas[2] = nullptr; /* for the compiler */
    const relax_level &level = pass.level;
    const lane me = lane_of<TYPE>(level, rows_each);

    pipeline<TYPE> stages = {level, weights, by_place, {rings + threadIdx.x, 1}, pass.sweeps * P::STAGES_A_SWEEP, 0, {}};
    stage_wall_weights(by_place, level, FLAT_PLACES);
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        stages.column_places |= level_place(&level, 0, me.x + i) << 2 * i;
    }
    for (int filled = 0; filled < P::RING_ROWS; filled += 2) {
        stages.ring.push({});
    }
    const corrector from_coarse(pass, me);
    restrictor to_coarse;

    for (int y = me.first_row - P::DEPTH; y < me.end_row + P::DEPTH; y += 2) {
        __syncthreads(); /* warps that keep in step find each other's margins in the cache */
        row pair[2] = {load_row(level, me, pass.from, y), load_row(level, me, pass.from, y + 1)};
        row loads[2] = {load_row(level, me, pass.load, y + 1), load_row(level, me, pass.load, y + 2)};
        UNROLL
        for (int k = 0; k < 2; k++) {
            if (P::CORRECTS) {
                from_coarse.add_to(pair[k], pass, y + k);
            }
            loads[k] = P::RESTRICTS ? loads[k] : scaled(weights.gain, loads[k]);
        }
        stages.ring.push(loads);

        const bool rows_have_wall = !level_wraps(&level, 1) && (y <= P::DEPTH || y + 2 >= level.shape.cells[1]);
        if (me.strip_has_wall || rows_have_wall || stages.stages < P::STAGES) {
            finish_pair<TYPE, true>(pass, me, stages, to_coarse, y, pair);
        } else {
            finish_pair<TYPE, false>(pass, me, stages, to_coarse, y, pair);
        }
    }
    if (P::RESTRICTS) {
        to_coarse.report(pass.tally);
    }
}

template <fusion TYPE> void launch(device_stream *stream, const fused_pass *pass)
{
    using P = plan<TYPE>;
    const int *const cells = pass->level.shape.cells;
    allow_shared_bytes(stream, march_strips<TYPE>, P::RING_BYTES);
    const int64_t across = divide_up(cells[0], WARPS * P::KEPT_COLUMNS);
    const int resident = resident_blocks(stream, march_strips<TYPE>, THREADS, P::RING_BYTES);
    const int rows_each = max(slices_for_each(cells[1], across, resident, LONGEST_STRIP), 4);
    if (P::RESTRICTS) {
        device_clear(stream, pass->tally, sizeof *pass->tally);
    }
    march_strips<TYPE><<<across * divide_up(cells[1], rows_each), THREADS, P::RING_BYTES, stream->cuda>>>(
        *pass, uniform_weights_of(&pass->level), rows_each);
}

template <fusion TYPE> constexpr int SWEEPS = plan<TYPE>::STAGES / plan<TYPE>::STAGES_A_SWEEP;

} // namespace

int IN_PRECISION(strips_sweeps)(fusion type)
{
    constexpr int BY_TYPE[] = {SWEEPS<FUSED_JACOBI>, SWEEPS<FUSED_RED_BLACK>, SWEEPS<FUSED_CORRECTION>, SWEEPS<FUSED_CYCLE>};
    return BY_TYPE[type];
}

void IN_PRECISION(strips_run)(device_stream *stream, const fused_pass *pass)
{
    constexpr decltype(&launch<FUSED_JACOBI>) BY_TYPE[] = {launch<FUSED_JACOBI>, launch<FUSED_RED_BLACK>, launch<FUSED_CORRECTION>,
                                                           launch<FUSED_CYCLE>};
    BY_TYPE[pass->type](stream, pass);
}
