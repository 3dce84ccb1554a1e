/*
 * Small grids: a launch would take longer than a generation, so persistent warps exchange halos instead.
 *
 * The grid is cut into tiles of up to 32x32 cells. A warp holds its tile and a halo of 16 cells, two rows to
 * a lane, so the tile is still valid after a round of 16 generations. The warp then posts the tile's rows to
 * mailboxes in global memory (in practice, L2) and reads its neighbours'. A message carries the number of its
 * round in the same 64-bit word as its cells, so polling for that number is the only synchronisation, and no
 * fence is needed.
 *
 * Invariant: a tile reads from exactly the tiles that read from it, so none gets two rounds ahead of a
 * reader, and double-buffered mailboxes are enough. Warps wait for each other only under a cooperative
 * launch; otherwise each launch runs one round, whose messages are already there.
 */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/nvrtc/gates.cuh"

#include <cuda/atomic>

namespace
{

constexpr int TILE = 32;
constexpr int HALO = 16; /* and so the generations in a round */
constexpr int LANE_ROWS = 2;
constexpr int MAX_CENSUS_EVERY = 256;
constexpr int TILE_THREADS = 2 * WARP_LANES; /* few, to spread tiles over the multiprocessors */

using mailbox = cuda::atomic_ref<uint64_t, cuda::thread_scope_device>;

struct span {
    int start;
    int size;
};

struct tiling {
    uint64_t *mailboxes; /* [round % 2][tile column][y] */
    int width;
    int height;
    int period; /* the width as tiled: a torus narrower than the halo is repeated until it is not */
    int across;
    int down;
    bool torus;

    __host__ __device__ int message_count() const
    {
        return across * height;
    }

    __device__ uint64_t &slot(uint32_t round, int column, int y) const
    {
        return mailboxes[(round % 2 * across + column) * height + y];
    }

    /* Tiles share the width evenly, so each is at least a halo wide and only the nearest are read. */
    __device__ span columns_of(int column) const
    {
        const int start = (int)((int64_t)column * period / across);
        return {start, (int)((int64_t)(column + 1) * period / across) - start};
    }

    /* The same, less the repeats. */
    __device__ span real_columns_of(int column) const
    {
        const span columns = columns_of(column);
        return {columns.start, min(columns.size, width)};
    }
};

tiling tiling_of(const life_board *board)
{
    const int width = (int)board->grid.width;
    const int height = (int)board->grid.height;
    const int period = board->torus ? (int)divide_up(HALO, width) * width : width;
    return {board->spare, width, height, period, (int)divide_up(period, TILE), (int)divide_up(height, TILE),
            board->torus};
}

__device__ uint64_t message_of(uint32_t round, uint32_t cells)
{
    return (uint64_t)round << 32 | cells;
}

/* 64 columns of one row, as two words. */
struct window_row {
    life_word word[2];
};

__device__ window_row window_of(uint64_t cells)
{
    return {{(life_word)cells, (life_word)(cells >> 32)}};
}

__device__ life_row_sum sum_from_lane(life_row_sum sum, int lane)
{
    return {__shfl_sync(ALL_LANES, sum.ones, lane), __shfl_sync(ALL_LANES, sum.twos, lane)};
}

template <bool CONWAY, bool TORUS>
__device__ void step_window(window_row (&rows)[LANE_ROWS], const window_row (&within)[LANE_ROWS],
                            const life_table &table)
{
    const int lane = (int)(threadIdx.x % WARP_LANES);
    life_row_sum sums[LANE_ROWS + 2][2];
#pragma unroll
    for (int r = 0; r < LANE_ROWS; r++) {
        const life_word low = rows[r].word[0];
        const life_word high = rows[r].word[1];
        sums[r + 1][0] = life_sum_row(low << 1, low, __funnelshift_r(low, high, 1));
        sums[r + 1][1] = life_sum_row(__funnelshift_l(low, high, 1), high, high >> 1);
    }
#pragma unroll
    for (int k = 0; k < 2; k++) {
        sums[0][k] = sum_from_lane(sums[LANE_ROWS][k], lane - 1);
        sums[LANE_ROWS + 1][k] = sum_from_lane(sums[1][k], lane + 1);
    }
#pragma unroll
    for (int r = 0; r < LANE_ROWS; r++) {
#pragma unroll
        for (int k = 0; k < 2; k++) {
            const life_word cells =
                life_next(CONWAY, &table, sums[r][k], sums[r + 1][k], sums[r + 2][k], rows[r].word[k]);
            rows[r].word[k] = TORUS ? cells : cells & within[r].word[k];
        }
    }
}

/* The tile's own columns of a row. */
__device__ uint32_t cells_of_tile(window_row row)
{
    return __funnelshift_r(row.word[0], row.word[1], HALO);
}

/* Polls until a lane's rows have come from the three columns of tiles that it reads. */
__device__ __forceinline__ void await_messages(const tiling &tiles, uint32_t round, const int (&sources)[3],
                                               const int (&y)[LANE_ROWS], const bool (&is_read)[LANE_ROWS],
                                               uint64_t (&messages)[LANE_ROWS][3])
{
    bool arrived;
    do {
        arrived = true;
        for (int r = 0; r < LANE_ROWS; r++) {
            for (int k = 0; k < 3; k++) {
                messages[r][k] =
                    is_read[r] ? mailbox(tiles.slot(round, sources[k], y[r])).load(cuda::memory_order_relaxed)
                               : message_of(round, 0);
            }
        }
        for (int r = 0; r < LANE_ROWS; r++) {
            for (int k = 0; k < 3; k++) {
                arrived &= messages[r][k] >> 32 == round;
            }
        }
    } while (!__all_sync(ALL_LANES, arrived));
}

/* `population` is the tile's, after `step` steps of a round. */
__device__ __forceinline__ void add_to_census(life_census census, int step, uint32_t population)
{
    uint64_t *const entry = life_census_entry(census, step);
    if (population != 0 && entry != nullptr) {
        add_atomically(entry, population);
    }
}

/* With CENSUS, lane k keeps the tile's population after k + 1 steps, until the end of the round. */
template <bool CONWAY, bool TORUS, bool CENSUS>
__global__ __launch_bounds__(TILE_THREADS) void advance_tiles(const tiling tiles,
                                                              const __grid_constant__ life_table table,
                                                              uint32_t round, uint64_t generations,
                                                              life_census census)
{
    const int tile = (int)(thread_index() / WARP_LANES);
    if (tile >= tiles.across * tiles.down) {
        return;
    }
    const int lane = (int)(threadIdx.x % WARP_LANES);
    const int column = tile % tiles.across;
    const int top = tile / tiles.across * TILE;
    const int tile_rows = min(TILE, tiles.height - top);
    const int sources[] = {wrap(column - 1, tiles.across), column, wrap(column + 1, tiles.across)};
    const int west_size = tiles.columns_of(sources[0]).size;
    const span own = tiles.columns_of(column);
    const uint64_t columns_within = low_bits(HALO + tiles.width - own.start) & ~low_bits(HALO - own.start);

    int y[LANE_ROWS];
    bool is_read[LANE_ROWS];
    bool is_own[LANE_ROWS];
    window_row within[LANE_ROWS];
    uint32_t counted[LANE_ROWS];
    for (int r = 0; r < LANE_ROWS; r++) {
        const int offset = lane * LANE_ROWS + r - HALO;
        y[r] = wrap(top + offset, tiles.height);
        is_read[r] = offset < tile_rows + HALO && (TORUS || y[r] == top + offset);
        is_own[r] = offset >= 0 && offset < tile_rows;
        within[r] = window_of(is_read[r] ? columns_within : 0);
        counted[r] = is_own[r] ? low_bits(min(own.size, tiles.width)) : 0;
    }

    while (generations > 0) {
        uint64_t messages[LANE_ROWS][3];
        await_messages(tiles, round, sources, y, is_read, messages);

        window_row rows[LANE_ROWS];
        for (int r = 0; r < LANE_ROWS; r++) {
            const uint64_t west = (uint64_t)(uint32_t)messages[r][0] << HALO >> west_size;
            const uint64_t middle = (uint64_t)(uint32_t)messages[r][1] << HALO;
            const uint64_t east = (uint64_t)(uint32_t)messages[r][2] << (HALO + own.size);
            rows[r] = window_of((west | middle | east) & (TORUS ? UINT64_MAX : columns_within));
        }

        const int steps = generations < HALO ? (int)generations : HALO;
        uint32_t population = 0;
#pragma unroll 16
        for (int step = 0; step < steps; step++) {
            step_window<CONWAY, TORUS>(rows, within, table);
            if (CENSUS) {
                const uint32_t total = warp_total(count_live(cells_of_tile(rows[0]) & counted[0]) +
                                                  count_live(cells_of_tile(rows[1]) & counted[1]));
                population = lane == step ? total : population;
            }
        }
        generations -= steps;
        round++;

        for (int r = 0; r < LANE_ROWS; r++) {
            const uint32_t cells = cells_of_tile(rows[r]) & low_bits(own.size);
            if (is_own[r]) {
                mailbox(tiles.slot(round, column, y[r]))
                    .store(message_of(round, cells), cuda::memory_order_relaxed);
            }
        }
        if (CENSUS) {
            add_to_census(census, lane + 1, population);
            census = life_census_after(census, steps);
        }
    }
}

/* Fills both buffers, so that no stale word can pass for a message of the next round. */
__global__ void post_grid(const tiling tiles, const life_grid grid, uint32_t round)
{
    for (int i = (int)thread_index(); i < tiles.message_count(); i += (int)thread_count()) {
        const int column = i / tiles.height;
        const int y = i % tiles.height;
        const span columns = tiles.columns_of(column);
        uint32_t cells = 0;
        for (int k = 0; k < columns.size; k++) {
            cells |= (uint32_t)life_grid_cell(&grid, (columns.start + k) % tiles.width, y) << k;
        }
        tiles.slot(round, column, y) = message_of(round, cells);
        tiles.slot(round + 1, column, y) = message_of(round, cells);
    }
}

__global__ void collect_grid(const tiling tiles, const life_grid grid, uint32_t round)
{
    for (int i = (int)thread_index(); i < tiles.message_count(); i += (int)thread_count()) {
        const int column = i / tiles.height;
        const int y = i % tiles.height;
        const span columns = tiles.real_columns_of(column);
        const uint64_t cells = tiles.slot(round, column, y) & low_bits(columns.size);
        const uint64_t shifted = cells << columns.start % 32;
        uint32_t *const words = (uint32_t *)(grid.words + y * grid.pitch) + columns.start / 32;
        atomicOr(&words[0], (uint32_t)shifted);
        if (shifted >> 32 != 0) {
            atomicOr(&words[1], (uint32_t)(shifted >> 32));
        }
    }
}

__global__ void count_population(const tiling tiles, uint32_t round, uint64_t *total)
{
    uint64_t alive = 0;
    for (int i = (int)thread_index(); i < tiles.message_count(); i += (int)thread_count()) {
        const int column = i / tiles.height;
        alive += count_bits(tiles.slot(round, column, i % tiles.height) &
                            low_bits(tiles.real_columns_of(column).size));
    }
    warp_add(total, alive);
}

template <bool CENSUS> auto kernel_for(const life_board *board)
{
    if (board->rule.table.is_conway) {
        return board->torus ? advance_tiles<true, true, CENSUS> : advance_tiles<true, false, CENSUS>;
    }
    return board->torus ? advance_tiles<false, true, CENSUS> : advance_tiles<false, false, CENSUS>;
}

auto kernel_for(const life_board *board)
{
    return board->census.populations != nullptr ? kernel_for<true>(board) : kernel_for<false>(board);
}

void trace_tiles(const life_board *board)
{
    trace_launch(board->census.populations != nullptr ? "life/tiles/census" : "life/tiles");
}

int64_t tile_blocks(const tiling &tiles)
{
    return divide_up((int64_t)tiles.across * tiles.down, TILE_THREADS / WARP_LANES);
}

/* Returns false where the device cannot keep every block running at once. */
bool launch_cooperatively(life_board *board, uint64_t generations)
{
    tiling tiles = tiling_of(board);
    void *arguments[] = {&tiles, &board->rule.table, &board->round, &generations, &board->census};
    cudaLaunchCooperativeKernel((const void *)kernel_for(board), tile_blocks(tiles), TILE_THREADS, arguments,
                                0, board->stream->cuda);
    const cudaError_t status = cudaGetLastError();
    if (status == cudaErrorCooperativeLaunchTooLarge || status == cudaErrorNotSupported) {
        return false;
    }
    cuda_check(board->stream, status);
    trace_tiles(board);
    board->round += divide_up((int64_t)generations, HALO);
    return true;
}

void advance(life_board *board, uint64_t generations)
{
    if (generations > HALO && board->stream->fills_device && launch_cooperatively(board, generations)) {
        return;
    }
    const tiling tiles = tiling_of(board);
    for (uint64_t done = 0; done < generations; done += HALO) {
        trace_tiles(board);
        kernel_for(board)<<<tile_blocks(tiles), TILE_THREADS, 0, board->stream->cuda>>>(
            tiles, board->rule.table, board->round, lesser((int64_t)(generations - done), HALO),
            board->census);
        check_launch(board->stream);
        board->round++;
        board->census = life_census_after(board->census, HALO);
    }
}

void pack(life_board *board)
{
    const tiling tiles = tiling_of(board);
    launch_striding(board->stream, tiles.message_count(), post_grid, tiles, board->grid, board->round);
}

void unpack(life_board *board)
{
    const life_grid &grid = board->grid;
    const tiling tiles = tiling_of(board);
    device_clear(board->stream, grid.words, grid.pitch * grid.height * sizeof(uint64_t));
    launch_striding(board->stream, tiles.message_count(), collect_grid, tiles, grid, board->round);
}

void add_population(const life_board *board, uint64_t *total)
{
    const tiling tiles = tiling_of(board);
    launch_striding(board->stream, tiles.message_count(), count_population, tiles, board->round, total);
}

int64_t spare_words(const life_grid *grid)
{
    return 2 * divide_up(grid->width, TILE) * grid->height;
}

} // namespace

const life_stepper LIFE_TILES = {HALO, MAX_CENSUS_EVERY, LIFE_NO_KERNEL, spare_words,
                                 pack, advance,          add_population, unpack};

bool life_tiles_fit(const life_board *board)
{
    return tile_blocks(tiling_of(board)) <= resident_blocks(board->stream, kernel_for(board), TILE_THREADS);
}
