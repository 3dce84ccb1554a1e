/* The kernels round the windows of tiles.cuh, and the choice of a tile's size. */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/cuda/tiles.cuh"
#include "gpu/kinds/life/ops/alive_mask.h"

namespace
{

constexpr int SMALL_SIDE = 2;
constexpr int LARGE_SIDE = 4;
constexpr int MAX_SMALL_TILES = 12; /* for each multiprocessor; with more, large ones are quicker */
constexpr int MAX_CENSUS_EVERY = 256;

/* With CENSUS, lane k keeps the tile's population after k + 1 steps, until the end of the round. */
template <int SIDE, typename Rule, bool TORUS, bool CENSUS>
__global__ __launch_bounds__(TILE_THREADS,
                             8) void advance_tiles(const __grid_constant__ tiling<SIDE> tiles,
                                                   const __grid_constant__ life_compiled_rule rule,
                                                   uint32_t round, uint64_t generations, life_census census)
{
    const int tile = (int)(thread_index() / WARP_LANES);
    if (tile >= tiles.across * tiles.down) {
        return;
    }
    const int lane = lane_index();
    window<SIDE> own(tiles, tile, TORUS);
    while (generations > 0) {
        own.template receive<TORUS>(round);
        const int steps = generations < HALO ? (int)generations : HALO;
        uint32_t population = 0;
#pragma unroll(SIDE == SMALL_SIDE ? HALO : 1)
        for (int step = 0; step < steps; step++) {
            own.template step<Rule, TORUS>(rule);
            if (CENSUS) {
                const uint32_t total = own.population();
                population = lane == step ? total : population;
            }
        }
        generations -= steps;
        own.post(++round);
        if (CENSUS) {
            uint64_t *const entry = life_census_entry(census, lane + 1);
            if (population != 0 && entry != nullptr) {
                add_atomically(entry, population);
            }
            census = life_census_after(census, steps);
        }
    }
}

/* Fills both buffers, so that no stale word can pass for a message of the next round. */
template <int SIDE> __global__ void post_grid(const tiling<SIDE> tiles, const life_grid grid, uint32_t round)
{
    for (int i = (int)thread_index(); i < tiles.message_count(); i += (int)thread_count()) {
        const int word = i / tiles.height;
        const int y = i % tiles.height;
        const span columns = tiles.columns_of(word);
        const uint32_t cells = life_alive_from(&grid, tiles.torus, columns.start, y) & low_bits(columns.size);
        tiles.slot(round, word, y) = message_of(round, cells);
        tiles.slot(round + 1, word, y) = message_of(round, cells);
    }
}

template <int SIDE>
__global__ void collect_grid(const tiling<SIDE> tiles, const life_grid grid, uint32_t round)
{
    for (int i = (int)thread_index(); i < tiles.message_count(); i += (int)thread_count()) {
        const int word = i / tiles.height;
        const int y = i % tiles.height;
        const span columns = tiles.real_columns_of(word);
        const uint64_t cells = tiles.slot(round, word, y) & low_bits(columns.size);
        const uint64_t shifted = cells << columns.start % 32;
        uint32_t *const words = (uint32_t *)(grid.words + y * grid.pitch) + columns.start / 32;
        if ((uint32_t)shifted != 0) {
            atomicOr(&words[0], (uint32_t)shifted);
        }
        if (shifted >> 32 != 0) {
            atomicOr(&words[1], (uint32_t)(shifted >> 32));
        }
    }
}

template <int SIDE>
__global__ void count_population(const tiling<SIDE> tiles, uint32_t round, uint64_t *total)
{
    uint64_t alive = 0;
    for (int i = (int)thread_index(); i < tiles.message_count(); i += (int)thread_count()) {
        const int word = i / tiles.height;
        alive += count_bits(tiles.slot(round, word, i % tiles.height) &
                            low_bits(tiles.real_columns_of(word).size));
    }
    warp_add(total, alive);
}

template <int SIDE, typename Rule> auto kernel_for(bool torus, bool census)
{
    if (census) {
        return torus ? advance_tiles<SIDE, Rule, true, true> : advance_tiles<SIDE, Rule, false, true>;
    }
    return torus ? advance_tiles<SIDE, Rule, true, false> : advance_tiles<SIDE, Rule, false, false>;
}

template <int SIDE> auto kernel_for(const life_board *board)
{
    const bool census = board->census.populations != nullptr;
    return board->rule.table.is_conway ? kernel_for<SIDE, conway_rule>(board->torus, census)
                                       : kernel_for<SIDE, life_like_rule>(board->torus, census);
}

template <int SIDE> void trace_tiles(const life_board *board)
{
    if (board->census.populations != nullptr) {
        trace_launch(SIDE == SMALL_SIDE ? "life/tiles/census" : "life/large-tiles/census");
    } else {
        trace_launch(SIDE == SMALL_SIDE ? "life/tiles" : "life/large-tiles");
    }
}

/* Returns false where the device cannot keep every block running at once. */
template <int SIDE> bool launch_cooperatively(life_board *board, uint64_t generations)
{
    tiling<SIDE> tiles(board);
    void *arguments[] = {&tiles, &board->rule, &board->round, &generations, &board->census};
    cudaLaunchCooperativeKernel((const void *)kernel_for<SIDE>(board), tiles.blocks(), TILE_THREADS,
                                arguments, 0, board->stream->cuda);
    const cudaError_t status = cudaGetLastError();
    if (status == cudaErrorCooperativeLaunchTooLarge || status == cudaErrorNotSupported) {
        return false;
    }
    cuda_check(board->stream, status);
    trace_tiles<SIDE>(board);
    board->round += divide_up((int64_t)generations, HALO);
    return true;
}

template <int SIDE> void advance(life_board *board, uint64_t generations)
{
    if (generations > HALO && board->stream->fills_device && launch_cooperatively<SIDE>(board, generations)) {
        return;
    }
    const tiling<SIDE> tiles(board);
    for (uint64_t done = 0; done < generations; done += HALO) {
        trace_tiles<SIDE>(board);
        kernel_for<SIDE>(board)<<<tiles.blocks(), TILE_THREADS, 0, board->stream->cuda>>>(
            tiles, board->rule, board->round, lesser((int64_t)(generations - done), HALO), board->census);
        check_launch(board->stream);
        board->round++;
        board->census = life_census_after(board->census, HALO);
    }
}

template <int SIDE> void pack(life_board *board)
{
    const tiling<SIDE> tiles(board);
    launch_striding(board->stream, tiles.message_count(), post_grid<SIDE>, tiles, board->grid, board->round);
}

template <int SIDE> void unpack(life_board *board)
{
    const life_grid &grid = board->grid;
    const tiling<SIDE> tiles(board);
    device_clear(board->stream, grid.words, grid.pitch * grid.height * sizeof(uint64_t));
    launch_striding(board->stream, tiles.message_count(), collect_grid<SIDE>, tiles, grid, board->round);
}

template <int SIDE> void add_population(const life_board *board, uint64_t *total)
{
    const tiling<SIDE> tiles(board);
    launch_striding(board->stream, tiles.message_count(), count_population<SIDE>, tiles, board->round, total);
}

template <int SIDE> int64_t spare_words(const life_grid *grid)
{
    const tiling<SIDE> tiles(*grid, false, nullptr);
    return (int64_t)2 * tiles.across * tiles.WORDS * tiles.row_groups * SIDE;
}

template <int SIDE>
const life_stepper TILES = {HALO,          MAX_CENSUS_EVERY,     {},          spare_words<SIDE>, pack<SIDE>,
                            advance<SIDE>, add_population<SIDE>, unpack<SIDE>};

template <int SIDE> bool tiles_fit(const life_board *board)
{
    const tiling<SIDE> tiles(board);
    const bool is_wide_enough = SIDE == SMALL_SIDE || tiles.width / tiles.across >= tiles.TILE - 32 + HALO;
    return is_wide_enough &&
           tiles.blocks() <= resident_blocks(board->stream, kernel_for<SIDE>(board), TILE_THREADS);
}

} // namespace

const life_stepper *life_tiles_for(const life_board *board)
{
    const tiling<SMALL_SIDE> small(board);
    const bool are_many =
        (int64_t)small.across * small.down > (int64_t)MAX_SMALL_TILES * board->stream->processors;
    if (are_many && tiles_fit<LARGE_SIDE>(board)) {
        return &TILES<LARGE_SIDE>;
    }
    return tiles_fit<SMALL_SIDE>(board) ? &TILES<SMALL_SIDE> : nullptr;
}
