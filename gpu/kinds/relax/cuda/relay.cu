/*
 * Long passes over a large 2-D grid. A warp's registers hold only a few of march.cuh's stages for a strip
 * this wide, so the warps of a block take the same strip in relay: each hands the rows that it has swept to
 * the next, through shared memory. One more warp, the porter, does all the moving to and from global memory.
 *
 * In a step, between two barriers, every warp takes one row and gives one. It first finishes the row that it
 * took in the last step, so that it has work while the new one arrives.
 *
 * A strip that reaches a wall ends exactly there, moving back if it must. So only a thread's first and last
 * cells can need the weights of a side wall.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

#include <cuda_pipeline_primitives.h>
#include <type_traits>

namespace
{

constexpr int VECTORS = 4; /* of a thread */
constexpr int WIDTH = VECTORS * VECTOR_CELLS;
constexpr int COLUMNS = WARP_LANES * WIDTH;
constexpr int LEGS = 7; /* warps that sweep */
constexpr int THREADS = (LEGS + 1) * WARP_LANES;
constexpr int OWN_STAGES = 4; /* what 255 registers hold */
constexpr int STAGES = LEGS * OWN_STAGES;
constexpr int BEATS = OWN_STAGES; /* steps after which a warp's loads are back in the same registers */
constexpr int KEPT_COLUMNS = COLUMNS - 2 * STAGES;
static_assert(STAGES % VECTOR_CELLS == 0, "margins must keep vectors aligned");
static_assert(STAGES <= WARP_LANES, "a margin must lie within the porter's first or last cells");

constexpr int WARP_LAG = OWN_STAGES + 2; /* in rows, behind the warp before */
constexpr int BLOCK_LAG = 1 + LEGS * WARP_LAG;
constexpr int ROWS_AHEAD = 5; /* on their way from global memory */
constexpr int FETCHED_ROWS = 8;
constexpr int RING_ROWS = (LEGS - 1) * WARP_LAG + 1 + ROWS_AHEAD;
static_assert(ROWS_AHEAD + 2 <= FETCHED_ROWS);
constexpr int LONGEST_STRIP = 2048;
constexpr int MIN_ROWS = 4 * STAGES;

using row = cells<WIDTH>;

/* The porter moves a cell or a vector at a time. */
template <typename Unit> constexpr int UNIT_CELLS = std::is_same_v<Unit, real> ? 1 : VECTOR_CELLS;

__device__ int own_lane()
{
    return (int)(threadIdx.x % WARP_LANES);
}

/* The padding keeps neighbouring columns in different banks, as well as neighbouring lanes. */
struct shared_row {
    cell_vector vectors[VECTORS][WARP_LANES + 2];

    /* The porter's view, in which the lanes take adjacent units: this lane's k-th. */
    template <typename Unit> __device__ Unit &unit(int k)
    {
        constexpr unsigned CELLS = UNIT_CELLS<Unit>;
        const unsigned column = own_lane() * CELLS;
        cell_vector &holder =
            vectors[column % WIDTH / VECTOR_CELLS][k * (WARP_LANES * CELLS / WIDTH) + column / WIDTH];
        return reinterpret_cast<Unit &>(holder.at[column % VECTOR_CELLS]);
    }

    __device__ row read() const
    {
        row values;
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            reinterpret_cast<cell_vector *>(&values)[k] = vectors[k][own_lane()];
        }
        return values;
    }

    __device__ void write(const row &values)
    {
        UNROLL
        for (int k = 0; k < VECTORS; k++) {
            vectors[k][own_lane()] = reinterpret_cast<const cell_vector *>(&values)[k];
        }
    }
};

struct shared_memory {
    shared_row fetched[FETCHED_ROWS];
    shared_row handed[LEGS][2]; /* by each warp; written and read in turn */
    shared_row gained_loads[RING_ROWS];
    wall_weights by_place[FLAT_PLACES];
};

__device__ int next_slot(int slot)
{
    return slot + 1 < RING_ROWS ? slot + 1 : 0;
}

/* The porter and the others meet from different places in the code, which __syncthreads does not allow. */
__device__ void await_step()
{
    __barrier_sync(0);
}

/* Where a block works. */
struct strip {
    int left;
    int top; /* the first row that is loaded */
    int first_row;
    int end_row;
    int steps;
    bool is_at_wall[2];
};

__host__ __device__ int strips_across(const relax_level &level)
{
    return (int)divide_up(level.shape.cells[0] - (level_wraps(&level, 0) ? 0 : 2 * STAGES), KEPT_COLUMNS);
}

__device__ strip strip_of(const relax_level &level, int rows_each)
{
    const int width = level.shape.cells[0];
    const bool wraps = level_wraps(&level, 0);
    const int across = strips_across(level);
    const int down = (int)gridDim.x / across;

    /* Those at the walls are slower, so they come first. */
    const int number = ((int)blockIdx.x / down + across - 1) % across;
    const int overhang = wraps ? STAGES : 0;
    strip mine;
    mine.left = min(number * KEPT_COLUMNS - overhang, width + overhang - COLUMNS);
    mine.first_row = (int)blockIdx.x % down * rows_each;
    mine.end_row = min(mine.first_row + rows_each, level.shape.cells[1]);
    mine.top = mine.first_row - STAGES - (mine.left & 1); /* so that the first cell is red */
    mine.steps = rounded_up(mine.end_row + BLOCK_LAG - mine.top, BEATS);
    mine.is_at_wall[0] = !wraps && number == 0;
    mine.is_at_wall[1] = !wraps && number == across - 1;
    return mine;
}

/* Every step waits for the porter, and floats one by one take it too long. Doubles are quicker that way. */
__device__ bool moves_vectors(const relax_level &level, const strip &mine)
{
    const int width = level.shape.cells[0];
    const bool overhangs = mine.left < 0 || mine.left + COLUMNS > width;
    return std::is_same_v<real, float> && mine.left % VECTOR_CELLS == 0 &&
           (!overhangs || width % VECTOR_CELLS == 0);
}

template <typename Unit> struct porter {
    static constexpr int CELLS = UNIT_CELLS<Unit>;
    static constexpr int UNITS = WIDTH / CELLS;
    static constexpr int STRIDE = WARP_LANES * CELLS;

    const fused_pass &pass;
    const strip &mine;
    shared_memory &shared;
    int x;       /* of its first unit */
    int ends[2]; /* the columns of its first and last, which alone may lie past a periodic edge */
    int source;  /* the next row to fetch, which may be beyond a wall */
    int slot = 0;

    __device__ porter(const fused_pass &of_pass, const strip &of_strip, shared_memory &of_block)
        : pass(of_pass), mine(of_strip), shared(of_block), x(mine.left + own_lane() * CELLS)
    {
        const int *const cells = pass.level.shape.cells;
        ends[0] = wrap(x, cells[0]);
        ends[1] = wrap(x + COLUMNS - STRIDE, cells[0]);
        source = level_wraps(&pass.level, 1) ? wrap(mine.top, cells[1]) : mine.top;
    }

    __device__ void fetch_row(shared_row &to, const void *field) const
    {
        const real *const cells = static_cast<const real *>(field) + source * pass.level.shape.pitch;
        __pipeline_memcpy_async(&to.unit<Unit>(0), cells + ends[0], sizeof(Unit));
        UNROLL
        for (int k = 1; k < UNITS - 1; k++) {
            __pipeline_memcpy_async(&to.unit<Unit>(k), cells + x + k * STRIDE, sizeof(Unit));
        }
        __pipeline_memcpy_async(&to.unit<Unit>(UNITS - 1), cells + ends[1], sizeof(Unit));
    }

    __device__ void fetch(unsigned number)
    {
        const int height = pass.level.shape.cells[1];
        if (source >= 0 && source < height) {
            fetch_row(shared.fetched[number % FETCHED_ROWS], pass.from);
            fetch_row(shared.gained_loads[slot], pass.load);
        } else {
            shared.fetched[number % FETCHED_ROWS].write({});
            shared.gained_loads[slot].write({});
        }
        __pipeline_commit();
        slot = next_slot(slot);
        source = level_wraps(&pass.level, 1) && source + 1 == height ? 0 : source + 1;
    }

    /* Strips that overlap write the same values. */
    __device__ void store(shared_row &swept, int y) const
    {
        real *const cells = static_cast<real *>(pass.to) + y * pass.level.shape.pitch + x;
        const bool keeps_first = mine.is_at_wall[0] || own_lane() * CELLS >= STAGES;
        const bool keeps_last = mine.is_at_wall[1] || own_lane() * CELLS < STRIDE - STAGES;
        UNROLL
        for (int k = 0; k < UNITS; k++) {
            const Unit values = swept.unit<Unit>(k);
            if ((k > 0 || keeps_first) && (k < UNITS - 1 || keeps_last)) {
                *reinterpret_cast<Unit *>(cells + k * STRIDE) = values;
            }
        }
    }

    __device__ void work(real gain)
    {
        for (unsigned number = 0; number < ROWS_AHEAD; number++) {
            fetch(number);
        }
        __pipeline_wait_prior(ROWS_AHEAD - 1);

        /* The first row is spoiled anyway, so its loads need no gain. */
        for (int step = 0, arriving = 1; step < mine.steps; step++, arriving = next_slot(arriving)) {
            await_step();
            fetch(step + ROWS_AHEAD);
            const int swept = mine.top + step - BLOCK_LAG;
            if (swept >= mine.first_row && swept < mine.end_row) {
                store(shared.handed[LEGS - 1][~step & 1], swept);
            }
            __pipeline_wait_prior(ROWS_AHEAD - 1);
            __syncwarp();
            shared.gained_loads[arriving].write(scaled(gain, shared.gained_loads[arriving].read()));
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

/* A warp's stages. Unless a sweep BLENDS, a cell away from the walls has no share in its own next value. */
template <fusion TYPE, bool BLENDS> struct leg {
    const relax_level &level;
    const uniform_weights &weights;
    shared_memory &shared;
    int number;
    int slot;
    int first_place; /* along x, of the thread's first cell */
    int last_place;
    place_history row_places = {};
    row halfway = {};
    row gained_loads[OWN_STAGES] = {};
    pending sums[OWN_STAGES][WIDTH] = {};

    /* `parity` is that of the first cell's colour. */
    template <wall_case WALLS>
    __device__ __forceinline__ row pass_row(int stage, int parity, const row &values, const row &load)
    {
        const wall_weights *const here =
            shared.by_place + PLACES * (WALLS == ANY_WALL ? row_places.aged(stage) : PLACE_INNER);
        const wall_weights *const before =
            shared.by_place + PLACES * (WALLS == ANY_WALL ? row_places.aged(stage + 1) : PLACE_INNER);
        row finished;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const turn sweeps = turn_of<TYPE>(parity + i);
            neighbourhood u = sweeps.of_this_slice ? along_row(values, i) : neighbourhood{values.at[i], {}};
            if (WALLS == NO_WALL || (WALLS == SIDE_WALLS && i > 0 && i < WIDTH - 1)) {
                finished.at[i] =
                    pass_cell<2, BLENDS>(sums[stage][i], weights, sweeps, u, weights.own, 1, load.at[i]);
                continue;
            }
            u.beside[0][0] = i == 0 && own_lane() == 0 ? 0 : u.beside[0][0];
            u.beside[0][1] = i == WIDTH - 1 && own_lane() == WARP_LANES - 1 ? 0 : u.beside[0][1];
            const int place = i == 0 ? first_place : (i == WIDTH - 1 ? last_place : PLACE_INNER);
            finished.at[i] = pass_cell<2>(sums[stage][i], weights, sweeps, u, here[place].own,
                                          before[place].scale, load.at[i]);
        }
        return finished;
    }

    /* Takes row y. `beat` is the step modulo BEATS. */
    template <wall_case WALLS> __device__ __forceinline__ void take_step(unsigned step, int beat, int y)
    {
        await_step();
        const shared_row &inbox =
            number == 0 ? shared.fetched[(step - 1) % FETCHED_ROWS] : shared.handed[number - 1][~beat & 1];
        const row taken = inbox.read();
        UNROLL
        for (int stage = OWN_STAGES / 2; stage < OWN_STAGES; stage++) {
            halfway = pass_row<WALLS>(stage, beat, halfway,
                                      gained_loads[(beat + OWN_STAGES - 1 - stage) % OWN_STAGES]);
        }
        shared.handed[number][beat & 1].write(halfway);

        gained_loads[beat % OWN_STAGES] = shared.gained_loads[slot].read();
        slot = next_slot(slot);
        halfway = taken;
        row_places.push(WALLS == ANY_WALL ? level_place(&level, 1, y) : PLACE_INNER);
        UNROLL
        for (int stage = 0; stage < OWN_STAGES / 2; stage++) {
            halfway = pass_row<WALLS>(stage, beat + 1, halfway,
                                      gained_loads[(beat + OWN_STAGES - stage) % OWN_STAGES]);
        }
    }

    /* From `*step` until `end` is reached or passed. */
    template <wall_case WALLS> __device__ __forceinline__ void take_steps(int *step, int end, int first_y)
    {
        for (; *step < end; *step += BEATS) {
            UNROLL
            for (int beat = 0; beat < BEATS; beat++) {
                take_step<WALLS>(*step + beat, beat, first_y + *step + beat);
            }
        }
    }

    /* A loop, so that the code for any wall is there only once. */
    __device__ __forceinline__ void work(const strip &mine)
    {
        const int first_y = mine.top - 1 - number * WARP_LAG;
        const int end_inner = min(mine.steps, level.shape.cells[1] - BEATS - first_y);
        int end_outer = min(mine.steps, max(WARP_LAG - first_y, 1));
        for (int step = 0; step < mine.steps; end_outer = mine.steps) {
            take_steps<ANY_WALL>(&step, end_outer, first_y);
            if (mine.is_at_wall[0] || mine.is_at_wall[1]) {
                take_steps<SIDE_WALLS>(&step, end_inner, first_y);
            } else {
                take_steps<NO_WALL>(&step, end_inner, first_y);
            }
        }
    }
};

template <fusion TYPE, bool BLENDS>
__global__ __launch_bounds__(THREADS, 1) void march_in_relay(const __grid_constant__ fused_pass pass,
                                                             const __grid_constant__ uniform_weights weights,
                                                             int rows_each)
{
    extern __shared__ cell_vector memory[];
    shared_memory &shared = *reinterpret_cast<shared_memory *>(memory);
    for (size_t k = threadIdx.x; k < offsetof(shared_memory, by_place) / sizeof *memory; k += THREADS) {
        memory[k] = {};
    }
    const relax_level &level = pass.level;
    stage_wall_weights(shared.by_place, level, FLAT_PLACES);
    __syncthreads();

    const strip mine = strip_of(level, rows_each);
    const int warp = uniform_warp_index();
    if (warp < LEGS) {
        const int x = mine.left + own_lane() * WIDTH;
        leg<TYPE, BLENDS> own = {level,
                                 weights,
                                 shared,
                                 warp,
                                 wrap(-warp * WARP_LAG, RING_ROWS),
                                 level_place(&level, 0, x),
                                 level_place(&level, 0, x + WIDTH - 1)};
        own.work(mine);
    } else if (moves_vectors(level, mine)) {
        porter<cell_vector>(pass, mine, shared).work(weights.gain);
    } else {
        porter<real>(pass, mine, shared).work(weights.gain);
    }
}

int max_sweeps(const relax_level *level, fusion type)
{
    if (!level_is_flat(level) || level->shape.cells[0] < COLUMNS || level->shape.cells[1] < MIN_ROWS ||
        sizeof(shared_memory) > shared_bytes_allowed()) {
        return 0;
    }
    if (type == FUSED_JACOBI) {
        return STAGES;
    }
    return type == FUSED_RED_BLACK ? STAGES / 2 : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
    const auto jacobi = pass->level.weights.own != 0 ? march_in_relay<FUSED_JACOBI, true>
                                                     : march_in_relay<FUSED_JACOBI, false>;
    const auto kernel = pass->type == FUSED_JACOBI ? jacobi : march_in_relay<FUSED_RED_BLACK, true>;
    allow_shared_bytes(stream, kernel, sizeof(shared_memory));
    const int rows = pass->level.shape.cells[1];
    const int across = strips_across(pass->level);
    const int rows_each =
        slices_for_each(rows, across, stream->processors, STAGES + BLOCK_LAG, LONGEST_STRIP);
    kernel<<<across * divide_up(rows, rows_each), THREADS, sizeof(shared_memory), stream->cuda>>>(
        *pass, uniform_weights_of(&pass->level), rows_each);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_RELAY) = {max_sweeps, run};
