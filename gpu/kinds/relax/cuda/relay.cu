/*
 * A deep pipeline for large 2-D grids. A strip this wide wastes little on its halo, but one warp's registers
 * hold only WARP_STAGES of march.cuh's stages for it. So the pipeline is spread over the block: each warp
 * hands its swept rows to the next through shared memory. Two blocks share a multiprocessor, and one computes
 * while the other waits.
 *
 * Between two barriers (a step), every warp reads one row and writes one. Handoffs are double-buffered, so no
 * row is read in the step that writes it. Each warp also copies a share of the columns from and to global
 * memory.
 *
 * A strip at a wall is shifted inwards to end exactly there, so only a thread's first and last cells can need
 * a side wall's weights.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

#include <cuda_pipeline_primitives.h>

#ifndef T_V
#define T_V 3
#endif
#ifndef T_S
#define T_S 6
#endif
#ifndef T_W
#define T_W 4
#endif
#ifndef T_ORDER
#define T_ORDER 0
#endif
#ifndef T_U
#define T_U T_S
#endif

namespace
{

constexpr int VECTORS = T_V; /* for each thread; an odd count has no bank conflicts */
constexpr int WIDTH = VECTORS * VECTOR_CELLS;
constexpr int COLUMNS = WARP_LANES * WIDTH;
constexpr int WARPS = T_W;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 8 / T_W;
constexpr int WARP_STAGES = T_S; /* what 255 registers hold */
constexpr int STAGES = WARPS * WARP_STAGES;
constexpr int OUTPUT_COLUMNS = COLUMNS - 2 * STAGES;
constexpr int COPYING_LANES = VECTORS * WARP_LANES / WARPS; /* of each warp, with a vector each */
static_assert(STAGES % VECTOR_CELLS == 0, "halos must keep vectors aligned");

constexpr int WARP_LAG = WARP_STAGES + 2; /* in rows, behind the warp before */
constexpr int BLOCK_LAG = WARPS * WARP_LAG;
constexpr int ROWS_IN_FLIGHT = 7; /* asynchronous copies from global memory */
constexpr int INPUT_ROWS = ROWS_IN_FLIGHT + 1;
constexpr int RHS_ROWS = T_W == 4 ? 32 : T_S == 3 ? 43 : 64; // (WARPS - 1) * WARP_LAG + INPUT_ROWS;
constexpr int MAX_STRIP_ROWS = 2048;
constexpr int MIN_ROWS = 4 * STAGES;

using row = cells<WIDTH>;

struct shared_row {
    cell_vector vectors[VECTORS * WARP_LANES + (T_V == 4 ? 16 : T_V == 6 ? 8 : 0)];
    static __device__ int pad(int v)
    {
        return T_V == 4 ? v + v / 8 : T_V == 6 ? v + v / 24 : v;
    }

    __device__ row read() const
    {
        row values;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            reinterpret_cast<cell_vector *>(&values)[k] = vectors[pad(lane_index() * VECTORS) + k];
        }
        return values;
    }

    __device__ void write(const row &values)
    {
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            vectors[pad(lane_index() * VECTORS) + k] = reinterpret_cast<const cell_vector *>(&values)[k];
        }
    }
};

/* Rows are numbered by the step in which the first warp takes them. */
struct shared_memory {
    shared_row inputs[INPUT_ROWS];
    shared_row handoff[WARPS][2]; /* each warp's output */
    shared_row rhs[RHS_ROWS];
    wall_weights by_place[FLAT_PLACES];
};

/* Which edges of the grid, walls or periodic ones, a step must allow for. */
enum edge_case {
    NO_EDGE,
    SIDE_EDGES,
    ANY_EDGE
};

/* The columns and rows that a block covers. */
struct strip {
    int left;
    int top; /* the first row that is loaded */
    int first_row;
    int end_row;
    bool is_at_side[2];
};

__host__ __device__ int strips_across(const relax_level &level)
{
    return (int)divide_up(level.shape.cells[0] - (level_wraps(&level, 0) ? 0 : 2 * STAGES), OUTPUT_COLUMNS);
}

__device__ strip strip_of(const relax_level &level, int rows_per_block)
{
    const int width = level.shape.cells[0];
    const int across = strips_across(level);
    const int down = (int)gridDim.x / across;

    /* Strips at the sides are slower, so they get the first blocks. */
    const int number = ((int)blockIdx.x / down + across - 1) % across;
    const int overhang = level_wraps(&level, 0) ? STAGES : 0;
    strip tile;
    tile.left = min(number * OUTPUT_COLUMNS - overhang, width + overhang - COLUMNS);
    tile.first_row = (int)blockIdx.x % down * rows_per_block;
    tile.end_row = min(tile.first_row + rows_per_block, level.shape.cells[1]);
    tile.top = tile.first_row - STAGES - (tile.left & 1); /* so that the first cell is red */
    tile.is_at_side[0] = tile.left <= 0;
    tile.is_at_side[1] = tile.left + COLUMNS >= width;
    return tile;
}

/* A thread's share of the traffic with global memory: one vector of each row. */
struct copier {
    const grid_shape &shape;
    shared_memory &shared;
    int row_bytes;
    int vector;
    int x;
    bool is_active;
    const real *from; /* at x, in row 0 */
    const real *load;
    int source;       /* the next row to fetch. Those beyond a wall wrap around too, and are ignored */
    real *to;         /* at x, in the strip's first row of output */
    int output;       /* the next row to store, from there */
    unsigned outputs; /* 0 in the halo */

    __device__ copier(const fused_pass &pass, const strip &tile, shared_memory &of_block)
        : shape(pass.level.shape), shared(of_block), row_bytes((int)(shape.pitch * sizeof(real))),
          vector((int)threadIdx.x / WARP_LANES * COPYING_LANES + lane_index()),
          x(wrap(tile.left + vector * VECTOR_CELLS, shape.cells[0])), is_active(lane_index() < COPYING_LANES),
          from(static_cast<const real *>(pass.from) + x), load(static_cast<const real *>(pass.load) + x),
          source(wrap(tile.top, shape.cells[1])),
          to(static_cast<real *>(pass.to) + tile.first_row * shape.pitch + x),
          output(tile.top - BLOCK_LAG - tile.first_row)
    {
        const bool has_walls = !level_wraps(&pass.level, 0);
        const int column = vector * VECTOR_CELLS;
        const bool is_output = is_active && (column >= STAGES || (has_walls && tile.is_at_side[0])) &&
                               (column < COLUMNS - STAGES || (has_walls && tile.is_at_side[1]));
        outputs = is_output ? tile.end_row - tile.first_row : 0;
        vector = shared_row::pad(vector);
    }

    template <edge_case EDGES> __device__ bool is_aligned() const
    {
        return EDGES == NO_EDGE || (x % VECTOR_CELLS == 0 && x + VECTOR_CELLS <= shape.cells[0]);
    }

    template <typename Cell> __device__ Cell *in_row(Cell *first, int y) const
    {
        return (Cell *)((const char *)first + (int64_t)y * row_bytes);
    }

    template <edge_case EDGES> __device__ void fetch_vector(shared_row &into, const real *field) const
    {
        cell_vector &values = into.vectors[vector];
        if (is_active && is_aligned<EDGES>()) {
            __pipeline_memcpy_async(&values, in_row(field, source), sizeof values);
        } else if (is_active) {
            UNROLL
            for (int i = 0; i < VECTOR_CELLS; i++) {
                const int offset = x + i < shape.cells[0] ? i : i - shape.cells[0];
                __pipeline_memcpy_async(&values.at[i], in_row(field, source) + offset, sizeof(real));
            }
        }
    }

    template <edge_case EDGES> __device__ void fetch(unsigned number)
    {
        fetch_vector<EDGES>(shared.inputs[number % INPUT_ROWS], from);
        fetch_vector<EDGES>(shared.rhs[number % RHS_ROWS], load);
        __pipeline_commit();
        source = source + 1 == shape.cells[1] ? 0 : source + 1;
    }

    __device__ cell_vector output_of(const shared_row &swept) const
    {
        return outputs > 0 ? swept.vectors[vector] : cell_vector{};
    }

    /* Strips that overlap write the same values. */
    template <edge_case EDGES> __device__ void store(const cell_vector &swept)
    {
        const bool is_wanted = (unsigned)output < outputs;
        if (is_wanted && is_aligned<EDGES>()) {
            *reinterpret_cast<cell_vector *>(in_row(to, output)) = swept;
        } else if (is_wanted) {
            UNROLL
            for (int i = 0; i < VECTOR_CELLS; i++) {
                in_row(to, output)[i] = swept.at[i];
            }
        }
        output++;
    }
};

/*
 * One warp's part of the pipeline. HAS_OWN is false where an interior cell's own weight is 0 (plain Jacobi).
 */
template <fusion TYPE, bool HAS_OWN> struct warp_pipeline {
    const relax_level &level;
    const uniform_weights &weights;
    const strip &tile;
    shared_memory &shared;
    copier &copies;
    int number;
    int first_place; /* along x, of the thread's first cell */
    int last_place;
    place_history row_places = {
        place_history::ALL_INNER};    /* which stays as it is while all rows are inner ones */
    row values[WARP_STAGES + 1] = {}; /* each stage's latest row, and the warp's output */
    row rhs_queue[WARP_STAGES] = {};
    partial_sums sums[WARP_STAGES][WIDTH] = {};

    template <edge_case EDGES> static constexpr __device__ bool may_be_at_wall(int i)
    {
        return EDGES == ANY_EDGE || (EDGES == SIDE_EDGES && (i == 0 || i == WIDTH - 1));
    }

    template <edge_case EDGES> __device__ const wall_weights &weights_of(int i, int age) const
    {
        const int along_x = i == 0 ? first_place : (i == WIDTH - 1 ? last_place : PLACE_INNER);
        const int along_y = EDGES == ANY_EDGE ? row_places.delayed(age) : PLACE_INNER;
        return shared.by_place[PLACES * along_y + along_x];
    }

    /* The stage's latest row is y, and `parity` is that of its first cell's colour. */
    template <edge_case EDGES> __device__ __forceinline__ void continue_row(int stage, int parity)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const active_slices active = active_slices_of<TYPE>(parity + i);
            const real rhs = rhs_queue[stage].at[i];
            if (!active.current) {
                continue_sums<2>(sums[stage][i], weights, active, {values[stage].at[i], {}}, 0, rhs);
            } else if (may_be_at_wall<EDGES>(i)) {
                continue_sums<2>(sums[stage][i], weights, active, along_walled_row(values[stage], i),
                                 weights_of<EDGES>(i, stage).own, rhs);
            } else {
                continue_sums<2, HAS_OWN>(sums[stage][i], weights, active, along_row(values[stage], i),
                                          weights.own, rhs);
            }
        }
    }

    template <edge_case EDGES> __device__ __forceinline__ void finish_row(int stage, int parity)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const real scale = may_be_at_wall<EDGES>(i) ? weights_of<EDGES>(i, stage + 1).scale : 1;
            values[stage + 1].at[i] = finish_cell<2>(
                sums[stage][i], weights, active_slices_of<TYPE>(parity + i), values[stage].at[i], scale);
        }
    }

    template <edge_case EDGES> __device__ __forceinline__ void continue_rows(int first, int end, int parity)
    {
        UNROLL
        for (int k = first; k < end; k++) {
            const int stage = T_ORDER & 1 ? (k + 1) % WARP_STAGES : WARP_STAGES - 1 - k;
            continue_row<EDGES>(stage, parity);
        }
    }

    /* Reads from shared memory come well before their use. `parity` is the step's, and a constant. */
    template <edge_case EDGES> __device__ __forceinline__ void take_step(int step, int parity)
    {
        const int taken = step - number * WARP_LAG;
        const int y = tile.top + taken;
        __pipeline_wait_prior(ROWS_IN_FLIGHT - 1);
        step_barrier();
        shared.handoff[number][parity].write(values[WARP_STAGES]);
        UNROLL
        for (int stage = WARP_STAGES - 1; stage > 0; stage--) {
            rhs_queue[stage] = rhs_queue[stage - 1];
        }
        const cell_vector swept = copies.output_of(shared.handoff[WARPS - 1][1 - parity]);
        continue_rows<EDGES>(0, 1, 1 - parity);
        shared_row &rhs = shared.rhs[(unsigned)(taken + RHS_ROWS) % RHS_ROWS];
        rhs_queue[0] = rhs.read();
        continue_rows<EDGES>(1, 2, 1 - parity);
        copies.store<EDGES>(swept);
        copies.fetch<EDGES>(step + ROWS_IN_FLIGHT);
        continue_rows<EDGES>(2, WARP_STAGES - 2, 1 - parity);

        const shared_row &source =
            number == 0 ? shared.inputs[(unsigned)step % INPUT_ROWS] : shared.handoff[number - 1][1 - parity];
        const row incoming = source.read();
        rhs_queue[0] = scaled(number == 0 ? weights.gain : 1, rhs_queue[0]);
        if (number == 0) {
            rhs.write(rhs_queue[0]);
        }
        continue_rows<EDGES>(WARP_STAGES == 3 ? 2 : WARP_STAGES - 2, WARP_STAGES, 1 - parity);

        if (EDGES == ANY_EDGE) {
            row_places.push(level_place(&level, 1, y));
        }
        values[0] = EDGES == ANY_EDGE && row_places.delayed(0) == PLACE_OUTSIDE ? row{} : incoming;
        UNROLL
        for (int stage = 0; stage < WARP_STAGES; stage++) {
            finish_row<EDGES>(stage, parity);
        }
    }

    /* Unrolled as far as the right-hand side's queue is long, it need not move that queue's registers. */
    template <edge_case EDGES, int UNROLLED> __device__ __forceinline__ void take_steps(int *step, int end)
    {
        for (; *step + UNROLLED <= end; *step += UNROLLED) {
            UNROLL
            for (int phase = 0; phase < UNROLLED; phase++) {
                take_step<EDGES>(*step + phase, phase % 2);
            }
        }
    }

    /*
     * Runs the bottom, interior and top rows. It is a loop so that the ANY_EDGE code is compiled only once.
     */
    __device__ __forceinline__ void execute()
    {
        const int steps = round_up(tile.end_row + BLOCK_LAG - tile.top, 2);
        const int first_y = tile.top - number * WARP_LAG;
        const int last_row = level.shape.cells[1] - 1;
        const int end_inner = min(steps, last_row - first_y);
        int end_outer = min(steps, round_up(WARP_STAGES + 2 - first_y, 2));
        for (int step = 0; step < steps; end_outer = steps) {
            take_steps<ANY_EDGE, 2>(&step, end_outer);
            if (tile.is_at_side[0] || tile.is_at_side[1]) {
                take_steps<SIDE_EDGES, T_U>(&step, end_inner);
            } else {
                take_steps<NO_EDGE, T_U>(&step, end_inner);
            }
        }
    }
};

template <fusion TYPE, bool HAS_OWN>
__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void march_in_relay(
    const __grid_constant__ fused_pass pass, const __grid_constant__ uniform_weights weights,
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

    const strip tile = strip_of(level, rows_per_block);
    copier copies(pass, tile, shared);
    for (unsigned number = 0; number < ROWS_IN_FLIGHT; number++) {
        copies.fetch<ANY_EDGE>(number);
    }

    const int x = tile.left + lane_index() * WIDTH;
    warp_pipeline<TYPE, HAS_OWN> own = {level,
                                        weights,
                                        tile,
                                        shared,
                                        copies,
                                        uniform_warp_index(),
                                        level_place(&level, 0, x),
                                        level_place(&level, 0, x + WIDTH - 1)};
    own.execute();
    __pipeline_wait_prior(0);
}

int max_sweeps(const relax_level *level, fusion type)
{
    const bool is_large = level->shape.cells[0] >= COLUMNS && level->shape.cells[1] >= MIN_ROWS;
    const bool fits = RESIDENT_BLOCKS * sizeof(shared_memory) <= shared_bytes_allowed();
    return level_is_flat(level) && is_large && fits ? sweeps_in_stages(STAGES, type) : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
#ifdef T_ONE
    const auto kernel = march_in_relay<T_ONE, T_ONE != FUSED_JACOBI>;
#else
    const auto jacobi = pass->level.weights.own != 0 ? march_in_relay<FUSED_JACOBI, true>
                                                     : march_in_relay<FUSED_JACOBI, false>;
    const auto kernel = pass->type == FUSED_JACOBI ? jacobi : march_in_relay<FUSED_RED_BLACK, true>;
#endif
    allow_shared_bytes(stream, kernel, sizeof(shared_memory));
    const int rows = pass->level.shape.cells[1];
    const int across = strips_across(pass->level);
    const int rows_per_block = slices_per_block(rows, across, stream->processors * RESIDENT_BLOCKS,
                                                STAGES + BLOCK_LAG, MAX_STRIP_ROWS);
    trace_launch("relax/relay");
    kernel<<<across * divide_up(rows, rows_per_block), THREADS, sizeof(shared_memory), stream->cuda>>>(
        *pass, uniform_weights_of(&pass->level), rows_per_block);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_RELAY) = {max_sweeps, run};
