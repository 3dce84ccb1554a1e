/*
 * A deep, warp-specialised pipeline for large 2-D grids. A strip this wide wastes little on its halo, but one
 * warp's registers hold only WARP_STAGES of march.cuh's stages for it. So the pipeline is spread over the
 * block: each compute warp hands its swept rows to the next through shared memory, and one copy warp does all
 * the traffic with global memory, asynchronously.
 *
 * Between two barriers (a step), every warp reads one row and writes one. Handoffs are double-buffered, so no
 * row is read in the step that writes it. A compute warp first goes on with the row from its last step, which
 * hides the latency of reading the new one.
 *
 * A strip at a wall is shifted inwards to end exactly there, so only a thread's first and last cells can need
 * a side wall's weights.
 */
#include "gpu/kinds/relax/cuda/relay.cuh"

namespace
{

constexpr int MAX_STRIP_ROWS = 2048;
constexpr int MIN_ROWS = 4 * STAGES;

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
    row values[WARP_STAGES + 1] = {}; /* each stage's latest row, and the warp's output */
    real beside[WARP_STAGES][2] = {}; /* those rows' neighbours in the adjacent lanes */
    row rhs_queue[WARP_STAGES] = {};
    partial_sums sums[WARP_STAGES][WIDTH] = {};

    template <wall_case WALLS> static constexpr __device__ bool may_be_at_wall(int i)
    {
        return WALLS == ANY_WALL || (WALLS == SIDE_WALLS && (i == 0 || i == WIDTH - 1));
    }

    template <wall_case WALLS> __device__ const wall_weights &weights_of(int i, int age) const
    {
        const int along_x = i == 0 ? first_place : (i == WIDTH - 1 ? last_place : PLACE_INNER);
        const int along_y = WALLS == ANY_WALL ? row_places.delayed(age) : PLACE_INNER;
        const wall_weights *const of_row = shared.by_place + PLACES * along_y;
        return of_row[along_x];
    }

    /* The first half of a stage's work on cell i. `parity` is that of the first cell's colour. */
    template <wall_case WALLS> __device__ __forceinline__ void finish(int stage, int i, int parity)
    {
        const real scale = may_be_at_wall<WALLS>(i) ? weights_of<WALLS>(i, stage + 1).scale : 1;
        values[stage + 1].at[i] = finish_cell<2>(sums[stage][i], weights, active_slices_of<TYPE>(parity + i),
                                                 values[stage].at[i], scale);
    }

    /* Gets from the adjacent lanes the neighbours that the stage needs. */
    __device__ __forceinline__ void shuffle_ends(int stage, int parity)
    {
        if (active_slices_of<TYPE>(parity).current) {
            beside[stage][0] = __shfl_up_sync(ALL_LANES, values[stage].at[WIDTH - 1], 1);
        }
        if (active_slices_of<TYPE>(parity + WIDTH - 1).current) {
            beside[stage][1] = __shfl_down_sync(ALL_LANES, values[stage].at[0], 1);
        }
    }

    /* The second half, after that. */
    template <wall_case WALLS>
    __device__ __forceinline__ void resume(int stage, int i, int parity, const row &rhs)
    {
        const real *const here = values[stage].at;
        const real before = WALLS != NO_WALL && lane_index() == 0 ? 0 : beside[stage][0];
        const real after = WALLS != NO_WALL && lane_index() == WARP_LANES - 1 ? 0 : beside[stage][1];
        const neighbourhood u = {
            here[i], {{i > 0 ? here[i - 1] : before, i < WIDTH - 1 ? here[i + 1] : after}, {}, {}}};
        const active_slices active = active_slices_of<TYPE>(parity + i);
        if (may_be_at_wall<WALLS>(i)) {
            continue_sums<2>(sums[stage][i], weights, active, u, weights_of<WALLS>(i, stage).own, rhs.at[i]);
        } else {
            continue_sums<2, HAS_OWN>(sums[stage][i], weights, active, u, weights.own, rhs.at[i]);
        }
    }

    __device__ __forceinline__ row read_input(unsigned step, int phase) const
    {
        const shared_row &source =
            number == 0 ? shared.inputs[(step - 1) % INPUT_ROWS] : shared.handoff[number - 1][~phase & 1];
        return source.read();
    }

    /* `taken` is the phase in which the row that needs it entered the first stage. */
    __device__ __forceinline__ void read_rhs(int taken)
    {
        rhs_for(0, taken) = shared.rhs_queue[slot].read();
        slot = next_slot(slot);
    }

    __device__ __forceinline__ row &rhs_for(int stage, int taken)
    {
        return rhs_queue[(taken + WARP_STAGES - stage) % WARP_STAGES];
    }

    template <wall_case WALLS> __device__ __forceinline__ void admit(const row &incoming, int y)
    {
        values[0] = incoming;
        row_places.push(WALLS == ANY_WALL ? level_place(&level, 1, y) : PLACE_INNER);
    }

    template <wall_case WALLS> __device__ __forceinline__ void run_stages(int first, int end, int taken)
    {
        UNROLL
        for (int stage = first; stage < end; stage++) {
            shuffle_ends(stage, taken + 1);
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                finish<WALLS>(stage, i, taken + 1);
                resume<WALLS>(stage, i, taken + 1, rhs_for(stage, taken));
            }
        }
    }

    /*
     * Takes row y. `phase` is the step modulo UNROLLED_STEPS, a constant after unrolling. The last step's row
     * passes the later stages while this one's is read.
     */
    template <wall_case WALLS> __device__ __forceinline__ void step_in_order(unsigned step, int phase, int y)
    {
        const row incoming = read_input(step, phase);
        run_stages<WALLS>(WARP_STAGES / 2, WARP_STAGES, phase + UNROLLED_STEPS - 1);
        shared.handoff[number][phase & 1].write(values[WARP_STAGES]);
        read_rhs(phase);
        admit<WALLS>(incoming, y);
        run_stages<WALLS>(0, WARP_STAGES / 2, phase);
    }

    template <wall_case WALLS> __device__ __forceinline__ void finish_column(int i, int parity)
    {
        UNROLL
        for (int stage = 0; stage < WARP_STAGES; stage++) {
            finish<WALLS>(stage, i, parity);
        }
    }

    /* The same, but a step ends with every stage's first half and shuffles, which overlap the barrier. */
    template <wall_case WALLS> __device__ __forceinline__ void step_by_halves(unsigned step, int phase, int y)
    {
        const int last_phase = phase + UNROLLED_STEPS - 1;
        shared.handoff[number][phase & 1].write(values[WARP_STAGES]);
        read_rhs(last_phase);
        row incoming;
        UNROLL
        for (int stage = WARP_STAGES - 1; stage >= 0; stage--) {
            if (stage == WARP_STAGES - 2) { /* the last stage has freed the registers */
                incoming = read_input(step, phase);
            }
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                resume<WALLS>(stage, i, phase, rhs_for(stage, last_phase));
            }
        }
        admit<WALLS>(incoming, y);
        finish_column<WALLS>(0, phase + 1);
        finish_column<WALLS>(WIDTH - 1, phase + 1);
        UNROLL
        for (int stage = 0; stage < WARP_STAGES; stage++) {
            shuffle_ends(stage, phase + 1);
        }
        UNROLL
        for (int i = 1; i < WIDTH - 1; i++) {
            finish_column<WALLS>(i, phase + 1);
        }
    }

    /* Advances `*step` to `end`, rounded up to a multiple of UNROLLED_STEPS. */
    template <wall_case WALLS> __device__ __forceinline__ void take_steps(int *step, int end, int first_y)
    {
        for (; *step < end; *step += UNROLLED_STEPS) {
            UNROLL
            for (int phase = 0; phase < UNROLLED_STEPS; phase++) {
                step_barrier();
                if constexpr (SHUFFLES_EARLY) {
                    step_by_halves<WALLS>(*step + phase, phase, first_y + *step + phase);
                } else {
                    step_in_order<WALLS>(*step + phase, phase, first_y + *step + phase);
                }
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

    const strip tile = strip_of(level, rows_per_block, pass.sweeps * two_colour_stages(TYPE));
    const int warp = uniform_warp_index();
    if (warp < COMPUTE_WARPS) {
        const int x = tile.left + lane_index() * WIDTH;
        compute_warp<TYPE, HAS_OWN> own = {level,
                                           weights,
                                           shared,
                                           warp,
                                           wrap(-warp * WARP_LAG - SHUFFLES_EARLY, RING_ROWS),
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
    const auto jacobi = pass->level.weights.own != 0 ? march_in_relay<FUSED_JACOBI, true>
                                                     : march_in_relay<FUSED_JACOBI, false>;
    const auto kernel = pass->type == FUSED_JACOBI ? jacobi : march_in_relay<FUSED_RED_BLACK, true>;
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
