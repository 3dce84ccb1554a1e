/* The data of relay.cu: the strip that a block covers, its shared memory, and the warp that copies them. */
#pragma once

#include "gpu/kinds/relax/cuda/march.cuh"

#include <cuda_pipeline_primitives.h>
#include <type_traits>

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

/* A step has two orders (see compute_warp). This one is 13% quicker for floats, and 4% slower for doubles. */
constexpr bool SHUFFLES_EARLY = std::is_same_v<real, float>;

constexpr int WARP_LAG = WARP_STAGES + 2; /* in rows, behind the warp before */
constexpr int ROWS_IN_FLIGHT = 6;         /* asynchronous copies from global memory */
constexpr int INPUT_ROWS = 8;
constexpr int RING_ROWS = (COMPUTE_WARPS - 1) * WARP_LAG + 1 + SHUFFLES_EARLY + ROWS_IN_FLIGHT;
static_assert(ROWS_IN_FLIGHT + 2 <= INPUT_ROWS);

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

/* The copy and compute warps arrive from different call sites, which __syncthreads does not allow. */
__device__ __forceinline__ void step_barrier()
{
    __barrier_sync(0);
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
    return std::is_same_v<real, float> && tile.left % VECTOR_CELLS == 0 &&
           (!overhangs || width % VECTOR_CELLS == 0);
}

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

} // namespace
