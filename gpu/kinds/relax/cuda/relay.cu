/*
 * A deep, warp-specialised pipeline for large 2-D grids. A strip this wide wastes little on its halo, but one
 * warp's registers hold only WARP_STAGES of march.cuh's stages for it. So the pipeline is spread over the
 * block: each compute warp hands its swept rows to the next through shared memory, and one copy warp does all
 * the traffic with global memory, asynchronously.
 *
 * Between two barriers (a step), every warp reads one row and writes one. Handoffs are double-buffered, so no
 * row is read in the step that writes it. A compute warp first finishes the row from its last step, which
 * hides the latency of reading the new one.
 *
 * A strip at a wall is shifted inwards to end exactly there, so only a thread's first and last cells can need
 * a side wall's weights.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

#include <cuda_pipeline_primitives.h>
#include <type_traits>

#ifndef T_OWN
#define T_OWN 0
#endif
#ifndef T_ORDER
#define T_ORDER 1
#endif
#ifndef T_VEC
#define T_VEC (sizeof(real) == 4)
#endif

namespace
{

constexpr int VECTORS = 4; /* for each thread */
constexpr int WIDTH = VECTORS * VECTOR_CELLS;
constexpr int COLUMNS = WARP_LANES * WIDTH;
constexpr int COMPUTE_WARPS = 7;
constexpr int THREADS = (COMPUTE_WARPS + 1) * WARP_LANES;
constexpr int WARP_STAGES = RELAY_WARP_STAGES;
constexpr int STAGES = COMPUTE_WARPS * WARP_STAGES;
static_assert(STAGES == RELAY_STAGES);
constexpr int UNROLLED_STEPS = WARP_STAGES; /* the period of the right-hand side's register queue */
constexpr int OUTPUT_COLUMNS = COLUMNS - 2 * STAGES;
static_assert(STAGES % VECTOR_CELLS == 0, "halos must keep vectors aligned");
static_assert(STAGES <= WARP_LANES, "a halo must lie within the copy warp's first or last unit");

constexpr int WARP_LAG = WARP_STAGES + 2; /* in rows, behind the warp before */
constexpr int ROWS_IN_FLIGHT = 6;         /* asynchronous copies from global memory */
constexpr int INPUT_ROWS = 8;
constexpr int RING_ROWS = (COMPUTE_WARPS - 1) * WARP_LAG + 1 + (T_ORDER > 0) + ROWS_IN_FLIGHT;
static_assert(ROWS_IN_FLIGHT + 2 <= INPUT_ROWS);
constexpr int MAX_STRIP_ROWS = 2048;
constexpr int MIN_ROWS = 4 * STAGES;

using row = cells<WIDTH>;

/* The copy warp's unit of transfer is a cell or a 16-byte vector. */
template <typename Unit> constexpr int UNIT_CELLS = std::is_same_v<Unit, real> ? 1 : VECTOR_CELLS;

/* The padding avoids bank conflicts for both access patterns: by lane, and by adjacent column. */
struct shared_row {
    cell_vector vectors[VECTORS][WARP_LANES + 2];

    /* The copy warp's coalesced view, in which lanes take adjacent units. Returns this lane's k-th. */
    template <typename Unit> __device__ Unit &unit(int k)
    {
        constexpr unsigned CELLS = UNIT_CELLS<Unit>;
        const unsigned column = lane_index() * CELLS;
        cell_vector &holder =
            vectors[column % WIDTH / VECTOR_CELLS][k * (WARP_LANES * CELLS / WIDTH) + column / WIDTH];
        return reinterpret_cast<Unit &>(holder.at[column % VECTOR_CELLS]);
    }

    __device__ row read() const
    {
        row values;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            reinterpret_cast<cell_vector *>(&values)[k] = vectors[k][lane_index()];
        }
        return values;
    }

    __device__ void write(const row &values)
    {
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            vectors[k][lane_index()] = reinterpret_cast<const cell_vector *>(&values)[k];
        }
    }
};

struct shared_memory {
    shared_row inputs[INPUT_ROWS];
    shared_row handoff[COMPUTE_WARPS][2]; /* each compute warp's output, double-buffered */
    shared_row rhs_queue[RING_ROWS];
    wall_weights by_place[FLAT_PLACES];
};

__device__ int next_slot(int slot)
{
    return slot + 1 < RING_ROWS ? slot + 1 : 0;
}

/* From the input to the output of this many warps. */
constexpr __host__ __device__ int lag_of(int warps)
{
    return 1 + warps * WARP_LAG;
}

/* The columns and rows that a block covers. */
struct strip {
    int left;
    int top; /* the first row that is loaded */
    int first_row;
    int end_row;
    int output_warp; /* the last, unless the pass is a short one */
    int steps;
    bool is_at_wall[2];
};

__host__ __device__ int strips_across(const relax_level &level)
{
    return (int)divide_up(level.shape.cells[0] - (level_wraps(&level, 0) ? 0 : 2 * STAGES), OUTPUT_COLUMNS);
}

__device__ strip strip_of(const relax_level &level, int rows_per_block, int stages)
{
    const int width = level.shape.cells[0];
    const bool wraps = level_wraps(&level, 0);
    const int across = strips_across(level);
    const int down = (int)gridDim.x / across;

    /* Strips at the walls are slower, so they get the first blocks. */
    const int number = ((int)blockIdx.x / down + across - 1) % across;
    const int overhang = wraps ? STAGES : 0;
    strip tile;
    tile.left = min(number * OUTPUT_COLUMNS - overhang, width + overhang - COLUMNS);
    tile.first_row = (int)blockIdx.x % down * rows_per_block;
    tile.end_row = min(tile.first_row + rows_per_block, level.shape.cells[1]);
    tile.top = tile.first_row - STAGES - (tile.left & 1); /* so that the first cell is red */
    tile.output_warp = stages / WARP_STAGES - 1;
    tile.steps = round_up(tile.end_row + lag_of(tile.output_warp + 1) - tile.top, UNROLLED_STEPS);
    tile.is_at_wall[0] = !wraps && number == 0;
    tile.is_at_wall[1] = !wraps && number == across - 1;
    return tile;
}

/* Every step waits for the copy warp. Floats are quicker by vector, where aligned; doubles one by one. */
__device__ bool copies_vectors(const relax_level &level, const strip &tile)
{
    const int width = level.shape.cells[0];
    const bool overhangs = tile.left < 0 || tile.left + COLUMNS > width;
    return T_VEC && tile.left % VECTOR_CELLS == 0 && (!overhangs || width % VECTOR_CELLS == 0);
}

/* It holds copies of all that it needs, so that nothing is read again in a step. */
template <typename Unit> struct copy_warp {
    static constexpr int CELLS = UNIT_CELLS<Unit>;
    static constexpr int UNITS = WIDTH / CELLS;
    static constexpr int STRIDE = WARP_LANES * CELLS;

    const fused_pass &pass;
    const strip tile;
    shared_memory &shared;
    int x;       /* of its first unit */
    int ends[2]; /* the columns of its first and last, which alone may lie past a periodic edge */
    int source;  /* the next row to fetch, which may be beyond a wall */
    int slot = 0;

    __device__ copy_warp(const fused_pass &of_pass, const strip &of_strip, shared_memory &of_block)
        : pass(of_pass), tile(of_strip), shared(of_block), x(tile.left + lane_index() * CELLS)
    {
        const int *const cells = pass.level.shape.cells;
        ends[0] = wrap(x, cells[0]);
        ends[1] = wrap(x + COLUMNS - STRIDE, cells[0]);
        source = level_wraps(&pass.level, 1) ? wrap(tile.top, cells[1]) : tile.top;
    }

    __device__ __forceinline__ void fetch_row(shared_row &to, const void *field) const
    {
        const real *const cells = static_cast<const real *>(field) + source * pass.level.shape.pitch;
        const real *const middle = cells + x;
        __pipeline_memcpy_async(&to.unit<Unit>(0), cells + ends[0], sizeof(Unit));
        UNROLL
        for (int k = 1; k < UNITS - 1; k++) {
            __pipeline_memcpy_async(&to.unit<Unit>(k), middle + k * STRIDE, sizeof(Unit));
        }
        __pipeline_memcpy_async(&to.unit<Unit>(UNITS - 1), cells + ends[1], sizeof(Unit));
    }

    __device__ __forceinline__ void fetch(unsigned number)
    {
        const int height = pass.level.shape.cells[1];
        if (source >= 0 && source < height) {
            fetch_row(shared.inputs[number % INPUT_ROWS], pass.from);
            fetch_row(shared.rhs_queue[slot], pass.load);
        } else {
            shared.inputs[number % INPUT_ROWS].write({});
            shared.rhs_queue[slot].write({});
        }
        __pipeline_commit();
        slot = next_slot(slot);
        source = level_wraps(&pass.level, 1) && source + 1 == height ? 0 : source + 1;
    }

    /* Strips that overlap write the same values. */
    __device__ __forceinline__ void store(const Unit (&swept)[UNITS], int y) const
    {
        real *const cells = static_cast<real *>(pass.to) + y * pass.level.shape.pitch + x;
        const bool is_output = y >= tile.first_row && y < tile.end_row;
        const bool stores_first = tile.is_at_wall[0] || lane_index() * CELLS >= STAGES;
        const bool stores_last = tile.is_at_wall[1] || lane_index() * CELLS < STRIDE - STAGES;
        UNROLL
        for (int k = 0; k < UNITS; k++) {
            if (is_output && (k > 0 || stores_first) && (k < UNITS - 1 || stores_last)) {
                *reinterpret_cast<Unit *>(cells + k * STRIDE) = swept[k];
            }
        }
    }

    /* Every step waits for this warp, so it reads shared memory first, and fetches while that takes place. */
    __device__ __forceinline__ void execute(real gain)
    {
#pragma unroll 1
        for (unsigned number = 0; number < ROWS_IN_FLIGHT; number++) {
            fetch(number);
        }

        /* Row 0 is halo and is never stored, so its right-hand side need not be scaled. */
#pragma unroll 1
        for (int step = 0, arriving = 1; step < tile.steps; step++, arriving = next_slot(arriving)) {
            __pipeline_wait_prior(ROWS_IN_FLIGHT - 2);
            step_barrier();
            const row rhs = shared.rhs_queue[arriving].read();
            Unit swept[UNITS];
            UNROLL
            for (int k = 0; k < UNITS; k++) {
                swept[k] = shared.handoff[tile.output_warp][~step & 1].template unit<Unit>(k);
            }
            fetch(step + ROWS_IN_FLIGHT);
            shared.rhs_queue[arriving].write(scaled(gain, rhs));
            store(swept, tile.top + step - lag_of(tile.output_warp + 1));
        }
        __pipeline_wait_prior(0);
    }
};

/* Which walls a warp must allow for. */
enum wall_case {
    NO_WALL,
    SIDE_WALLS,
    ANY_WALL
};

/*
 * One warp's part of the pipeline. HAS_OWN is false where an interior cell's own weight is 0 (plain Jacobi).
 */
template <fusion TYPE, bool HAS_OWN> struct compute_warp {
    const relax_level &level;
    const uniform_weights &weights;
    shared_memory &shared;
    int number;
    int slot;
    int first_place; /* along x, of the thread's first cell */
    int last_place;
    place_history row_places = {};
    row in_flight = {};
    row rhs_queue[WARP_STAGES] = {};
    partial_sums sums[WARP_STAGES][WIDTH] = {};

    /* `parity` is that of the first cell's colour. */
    template <wall_case WALLS>
    __device__ __forceinline__ row advance_row(int stage, int parity, const row &values, const row &load)
    {
        const wall_weights *const here =
            shared.by_place + PLACES * (WALLS == ANY_WALL ? row_places.delayed(stage) : PLACE_INNER);
        const wall_weights *const before =
            shared.by_place + PLACES * (WALLS == ANY_WALL ? row_places.delayed(stage + 1) : PLACE_INNER);
        row finished;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const active_slices active = active_slices_of<TYPE>(parity + i);
            neighbourhood u = active.current ? along_row(values, i) : neighbourhood{values.at[i], {}};
            if (WALLS == NO_WALL || (WALLS == SIDE_WALLS && i > 0 && i < WIDTH - 1)) {
                finished.at[i] =
                    advance_cell<2, HAS_OWN>(sums[stage][i], weights, active, u, weights.own, 1, load.at[i]);
                continue;
            }
            u.beside[0][0] = i == 0 && lane_index() == 0 ? 0 : u.beside[0][0];
            u.beside[0][1] = i == WIDTH - 1 && lane_index() == WARP_LANES - 1 ? 0 : u.beside[0][1];
            const int place = i == 0 ? first_place : (i == WIDTH - 1 ? last_place : PLACE_INNER);
            finished.at[i] = advance_cell<2>(sums[stage][i], weights, active, u, here[place].own,
                                             before[place].scale, load.at[i]);
        }
        return finished;
    }

#if T_ORDER
    row values[WARP_STAGES + 1] = {}; /* each stage's latest row, and the warp's output */
    real beside[WARP_STAGES][2] = {}; /* those rows' neighbours in the adjacent lanes */

    template <wall_case WALLS> static constexpr __device__ bool may_be_at_wall(int i)
    {
        return WALLS == ANY_WALL || (WALLS == SIDE_WALLS && (i == 0 || i == WIDTH - 1));
    }

    template <wall_case WALLS> __device__ const wall_weights &weights_of(int i, int age) const
    {
        const int along_x = i == 0 ? first_place : (i == WIDTH - 1 ? last_place : PLACE_INNER);
        const int along_y = WALLS == ANY_WALL ? row_places.delayed(age) : PLACE_INNER;
        return shared.by_place[PLACES * along_y + along_x];
    }

    /* `parity` is that of the first cell's colour. */
    template <wall_case WALLS> __device__ __forceinline__ void finish_column(int i, int parity)
    {
        UNROLL
        for (int stage = 0; stage < WARP_STAGES; stage++) {
            const real scale = may_be_at_wall<WALLS>(i) ? weights_of<WALLS>(i, stage + 1).scale : 1;
            values[stage + 1].at[i] = finish_cell<2>(
                sums[stage][i], weights, active_slices_of<TYPE>(parity + i), values[stage].at[i], scale);
        }
    }

    __device__ __forceinline__ void exchange_ends(int stage, int parity)
    {
        if (active_slices_of<TYPE>(parity).current) {
            beside[stage][0] = __shfl_up_sync(ALL_LANES, values[stage].at[WIDTH - 1], 1);
        }
        if (active_slices_of<TYPE>(parity + WIDTH - 1).current) {
            beside[stage][1] = __shfl_down_sync(ALL_LANES, values[stage].at[0], 1);
        }
    }

    template <wall_case WALLS>
    __device__ __forceinline__ void continue_row(int stage, int parity, const row &rhs)
    {
        if (T_ORDER == 2)
            exchange_ends(stage, parity);
        const row &here = values[stage];
        const real before = WALLS != NO_WALL && lane_index() == 0 ? 0 : beside[stage][0];
        const real after = WALLS != NO_WALL && lane_index() == WARP_LANES - 1 ? 0 : beside[stage][1];
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const active_slices active = active_slices_of<TYPE>(parity + i);
            const neighbourhood u = {
                here.at[i],
                {{i > 0 ? here.at[i - 1] : before, i < WIDTH - 1 ? here.at[i + 1] : after}, {}, {}}};
            if (may_be_at_wall<WALLS>(i)) {
                continue_sums<2>(sums[stage][i], weights, active, u, weights_of<WALLS>(i, stage).own,
                                 rhs.at[i]);
            } else {
                continue_sums<2, HAS_OWN>(sums[stage][i], weights, active, u, weights.own, rhs.at[i]);
            }
        }
    }

    template <wall_case WALLS> __device__ __forceinline__ void take_step(unsigned step, int phase, int y)
    {
        step_barrier();
        shared.handoff[number][phase & 1].write(values[WARP_STAGES]);
        rhs_queue[(phase + WARP_STAGES - 1) % WARP_STAGES] = shared.rhs_queue[slot].read();
        slot = next_slot(slot);
        const shared_row &source_row =
            number == 0 ? shared.inputs[(step - 1) % INPUT_ROWS] : shared.handoff[number - 1][~phase & 1];
        row incoming;
        UNROLL
        for (int stage = WARP_STAGES - 1; stage >= 0; stage--) {
            if (stage == WARP_STAGES - 2)
                incoming = source_row.read();
            continue_row<WALLS>(stage, phase, rhs_queue[(phase + WARP_STAGES - 1 - stage) % WARP_STAGES]);
        }
        values[0] = incoming;
        row_places.push(WALLS == ANY_WALL ? level_place(&level, 1, y) : PLACE_INNER);
        finish_column<WALLS>(0, phase + 1);
        finish_column<WALLS>(WIDTH - 1, phase + 1);
        UNROLL
        for (int stage = 0; stage < WARP_STAGES; stage++) {
            if (T_ORDER == 1)
                exchange_ends(stage, phase + 1);
        }
        UNROLL
        for (int i = 1; i < WIDTH - 1; i++) {
            finish_column<WALLS>(i, phase + 1);
        }
    }
#else
    /* Takes row y. `phase` is the step modulo UNROLLED_STEPS, a constant after unrolling. */
    template <wall_case WALLS> __device__ __forceinline__ void take_step(unsigned step, int phase, int y)
    {
        step_barrier();
        const shared_row &source_row =
            number == 0 ? shared.inputs[(step - 1) % INPUT_ROWS] : shared.handoff[number - 1][~phase & 1];
        const row incoming = source_row.read();
        UNROLL
        for (int stage = WARP_STAGES / 2; stage < WARP_STAGES; stage++) {
            in_flight = advance_row<WALLS>(stage, phase, in_flight,
                                           rhs_queue[(phase + WARP_STAGES - 1 - stage) % WARP_STAGES]);
        }
        shared.handoff[number][phase & 1].write(in_flight);

        rhs_queue[phase % WARP_STAGES] = shared.rhs_queue[slot].read();
        slot = next_slot(slot);
        in_flight = incoming;
        row_places.push(WALLS == ANY_WALL ? level_place(&level, 1, y) : PLACE_INNER);
        UNROLL
        for (int stage = 0; stage < WARP_STAGES / 2; stage++) {
            in_flight = advance_row<WALLS>(stage, phase + 1, in_flight,
                                           rhs_queue[(phase + WARP_STAGES - stage) % WARP_STAGES]);
        }
    }

#endif

    /* Advances `*step` to `end`, rounded up to a multiple of UNROLLED_STEPS. */
    template <wall_case WALLS> __device__ __forceinline__ void take_steps(int *step, int end, int first_y)
    {
        for (; *step < end; *step += UNROLLED_STEPS) {
            UNROLL
            for (int phase = 0; phase < UNROLLED_STEPS; phase++) {
                take_step<WALLS>(*step + phase, phase, first_y + *step + phase);
            }
        }
    }

    /*
     * Runs the bottom, interior and top rows. It is a loop so that the ANY_WALL code is compiled only once.
     */
    __device__ __forceinline__ void execute(const strip &tile)
    {
        const int first_y = tile.top - 1 - number * WARP_LAG;
        const int end_inner = min(tile.steps, level.shape.cells[1] - UNROLLED_STEPS - first_y);
        int end_outer = min(tile.steps, max(WARP_LAG - first_y, 1));
        for (int step = 0; step < tile.steps; end_outer = tile.steps) {
            take_steps<ANY_WALL>(&step, end_outer, first_y);
            if (tile.is_at_wall[0] || tile.is_at_wall[1]) {
                take_steps<SIDE_WALLS>(&step, end_inner, first_y);
            } else {
                take_steps<NO_WALL>(&step, end_inner, first_y);
            }
        }
    }
};

template <fusion TYPE, bool HAS_OWN>
__global__ __launch_bounds__(THREADS, 1) void march_in_relay(const __grid_constant__ fused_pass pass,
                                                             const __grid_constant__ uniform_weights weights,
                                                             int rows_per_block)
{
    extern __shared__ cell_vector memory[];
    shared_memory &shared = *reinterpret_cast<shared_memory *>(memory);
    for (size_t k = threadIdx.x; k < offsetof(shared_memory, by_place) / sizeof *memory; k += THREADS) {
        memory[k] = {};
    }
    const relax_level &level = pass.level;
    copy_wall_weights(shared.by_place, level, FLAT_PLACES);
    __syncthreads();

    const strip tile = strip_of(level, rows_per_block, TYPE == FUSED_JACOBI ? pass.sweeps : 2 * pass.sweeps);
    const int warp = uniform_warp_index();
    if (warp < COMPUTE_WARPS) {
        const int x = tile.left + lane_index() * WIDTH;
        compute_warp<TYPE, HAS_OWN> own = {level,
                                           weights,
                                           shared,
                                           warp,
                                           wrap(-warp * WARP_LAG - (T_ORDER > 0), RING_ROWS),
                                           level_place(&level, 0, x),
                                           level_place(&level, 0, x + WIDTH - 1)};
        own.execute(tile);
    } else if (copies_vectors(level, tile)) {
        copy_warp<cell_vector>(pass, tile, shared).execute(weights.gain);
    } else {
        copy_warp<real>(pass, tile, shared).execute(weights.gain);
    }
}

int max_sweeps(const relax_level *level, fusion type)
{
    const bool is_large = level->shape.cells[0] >= COLUMNS && level->shape.cells[1] >= MIN_ROWS;
    const bool fits = sizeof(shared_memory) <= shared_bytes_allowed();
    return level_is_flat(level) && is_large && fits ? sweeps_in_stages(STAGES, type) : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
#ifdef T_ONE
    const auto kernel = march_in_relay < T_ONE, T_ONE != FUSED_JACOBI || T_OWN > ;
#else
    const auto jacobi = pass->level.weights.own != 0 ? march_in_relay<FUSED_JACOBI, true>
                                                     : march_in_relay<FUSED_JACOBI, false>;
    const auto kernel = pass->type == FUSED_JACOBI ? jacobi : march_in_relay<FUSED_RED_BLACK, true>;
#endif
    allow_shared_bytes(stream, kernel, sizeof(shared_memory));
    const int rows = pass->level.shape.cells[1];
    const int across = strips_across(pass->level);
    const int rows_per_block =
        slices_per_block(rows, across, stream->processors, STAGES + lag_of(COMPUTE_WARPS), MAX_STRIP_ROWS);
    trace_launch("relax/relay");
    kernel<<<across * divide_up(rows, rows_per_block), THREADS, sizeof(shared_memory), stream->cuda>>>(
        *pass, uniform_weights_of(&pass->level), rows_per_block);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_RELAY) = {max_sweeps, run};
