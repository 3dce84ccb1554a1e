/* The steppers on nvrtc/warp_tiles.cuh: for every tile of a small grid, or the due ones of a plane. */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/nvrtc/warp_tiles.cuh"

#include <utility>

namespace
{

constexpr int BLOCK_TILES = WARP_TILE_THREADS / WARP_LANES;
constexpr int BLOCKS_PER_PROCESSOR = 8;
constexpr int MAX_TILES_PER_PROCESSOR = 8; /* with more, blocks are quicker */
constexpr int MAX_CENSUS_EVERY = 1 << 20;  /* a round with no record pays nothing for it */

/* On a smaller plane, advancing every cell takes less time than a launch. */
constexpr int64_t MIN_SPARSE_CELLS = INT64_C(1) << 23;
constexpr int64_t MAX_SPARSE_CELLS = INT64_C(1) << 41; /* so that a tile's number has 32 bits */
constexpr int64_t SPARSE_CELLS_PER_LIVE = 4096;        /* a lone cell makes four tiles due */

template <typename Rule>
__global__
__launch_bounds__(WARP_TILE_THREADS) void advance_round(const __grid_constant__ warp_tile_pass pass)
{
    advance_warp_tiles<Rule>(pass);
}

using round_kernel = void (*)(warp_tile_pass);

template <life_circuit CIRCUIT> round_kernel kernel_for_states(int states)
{
    if (states <= 4) {
        return states == 2 ? advance_round<table_rule<CIRCUIT, 2>> : advance_round<table_rule<CIRCUIT, 4>>;
    }
    return advance_round<table_rule<CIRCUIT, 1 << LIFE_MAX_PLANES>>;
}

round_kernel kernel_for(const life_compiled_rule &rule)
{
    if (life_rule_is_conway(&rule)) {
        return advance_round<conway_rule>;
    }
    if (rule.is_brians_brain) {
        return advance_round<brain_rule>;
    }
    if (rule.circuit == LIFE_BY_ARRANGEMENT) {
        return kernel_for_states<LIFE_BY_ARRANGEMENT>(rule.states);
    }
    return rule.circuit == LIFE_BY_SUBSET ? kernel_for_states<LIFE_BY_SUBSET>(rule.states)
                                          : kernel_for_states<LIFE_BY_COUNT>(rule.states);
}

int64_t tile_count(const life_grid &grid)
{
    return divide_up(grid.width, WARP_TILE_SIDE) * divide_up(grid.height, WARP_TILE_SIDE);
}

int64_t flag_words(const life_grid &grid)
{
    return divide_up(tile_count(grid), FLAGS_PER_WORD);
}

/* They follow the second grid in the spare memory. */
due_tiles due_tiles_of(const life_board *board)
{
    const life_grid &grid = board->grid;
    uint32_t *const counts = (uint32_t *)(board->spare + life_grid_words(&grid));
    uint32_t *const flags = counts + DUE_COUNTS;
    uint32_t *const lists = flags + 2 * flag_words(grid);
    return {counts, {flags, flags + flag_words(grid)}, {lists, lists + tile_count(grid)}};
}

int64_t sparse_spare_words(const life_grid *grid)
{
    return life_grid_words(grid) + DUE_COUNTS / 2 + flag_words(*grid) + tile_count(*grid);
}

warp_tile_pass pass_over(const life_board *board, int generations, const due_tiles &due)
{
    const life_grid &grid = board->grid;
    const bool has_record = board->census.since + generations >= board->census.every;
    return {grid,
            board->spare,
            board->torus,
            generations,
            (uint32_t)divide_up(grid.width, WARP_TILE_SIDE),
            (uint32_t)divide_up(grid.height, WARP_TILE_SIDE),
            board->round,
            due,
            board->rule,
            has_record ? board->census : life_census{}};
}

/* Runs as many of the generations as a round holds, and returns the rest. `compiled` may be NULL. */
uint64_t run_round(life_board *board, uint64_t generations, const due_tiles &due,
                   const module_kernel *compiled)
{
    device_stream *const stream = board->stream;
    const warp_tile_pass pass = pass_over(board, (int)lesser((int64_t)generations, WARP_TILE_HALO), due);
    const int64_t blocks = lesser(divide_up(tile_count(board->grid), BLOCK_TILES),
                                  (int64_t)stream->processors * BLOCKS_PER_PROCESSOR);
    if (compiled != nullptr) {
        module_launch(stream, compiled, {blocks, 1, 1}, &pass);
    } else {
        kernel_for(board->rule)<<<blocks, WARP_TILE_THREADS, 0, stream->cuda>>>(pass);
        check_launch(stream);
    }
    std::swap(board->grid.words, board->spare);
    board->census = life_census_after(board->census, pass.generations);
    board->round++;
    return generations - pass.generations;
}

void advance_all(life_board *board, uint64_t generations)
{
    module_kernel compiled;
    const bool is_compiled =
        board->module != nullptr && module_find_kernel(board->stream, board->module, LIFE_COMPILED_KERNEL,
                                                       WARP_TILE_THREADS, 0, &compiled);
    trace_launch(is_compiled ? "life/warp-tiles/compiled" : "life/warp-tiles");
    while (generations > 0) {
        generations = run_round(board, generations, {}, is_compiled ? &compiled : nullptr);
    }
}

/* Rounds come in pairs, so that the lists stay behind the spare grid. The second may have no generations. */
void advance_due(life_board *board, uint64_t generations)
{
    const due_tiles due = due_tiles_of(board);
    trace_launch("life/due-tiles");
    while (generations > 0) {
        generations = run_round(board, generations, due, nullptr);
        generations = run_round(board, generations, due, nullptr);
    }
}

__global__ void find_due_tiles(const __grid_constant__ warp_tile_pass pass)
{
    const life_grid &grid = pass.from;
    const int64_t row_words = life_row_words(&grid);
    for (int64_t i = thread_index(); i < row_words * grid.height; i += thread_count()) {
        const int64_t y = i / row_words;
        const int64_t x = 64 * (i % row_words);
        const uint64_t cells = life_occupied_word(&grid, y, i % row_words);
        if (cells == 0) {
            continue;
        }
        /* A cell is in the windows of two columns of tiles, and of two rows. These are the later ones. */
        const int64_t first_column = (x + lowest_bit(cells) + WARP_TILE_HALO) / WARP_TILE_SIDE;
        const int64_t last_column = (x + highest_bit(cells) + WARP_TILE_HALO) / WARP_TILE_SIDE;
        const int64_t row = (y + WARP_TILE_HALO) / WARP_TILE_SIDE;
        for (int64_t column = first_column - 1; column <= last_column; column++) {
            pass.make_due(pass.round, column, row - 1);
            pass.make_due(pass.round, column, row);
        }
    }
}

/* The lists of an earlier `advance` are kept, since they know what the spare grid holds. */
void pack_due(life_board *board)
{
    launch_striding(board->stream, life_row_words(&board->grid) * board->grid.height, find_due_tiles,
                    pass_over(board, 0, due_tiles_of(board)));
}

} // namespace

bool life_warp_tiles_beat_blocks(const life_board *board)
{
    return tile_count(board->grid) <= (int64_t)MAX_TILES_PER_PROCESSOR * board->stream->processors;
}

bool life_is_sparse_on_gpu(const life_board *board, life_box box, uint64_t population)
{
    const int64_t cells = box.width * box.height;
    return board->rule.circuit != LIFE_BY_RANGE && cells >= MIN_SPARSE_CELLS && cells <= MAX_SPARSE_CELLS &&
           (int64_t)population < cells / SPARSE_CELLS_PER_LIVE;
}

const life_stepper LIFE_WARP_TILES = {WARP_TILE_HALO,    MAX_CENSUS_EVERY, {LIFE_WARP_TILES_KERNEL, true},
                                      life_grid_words,   nullptr,          advance_all,
                                      life_count_on_gpu, nullptr};

const life_stepper LIFE_DUE_TILES = {2 * WARP_TILE_HALO, MAX_CENSUS_EVERY, {},
                                     sparse_spare_words, pack_due,         advance_due,
                                     life_count_on_gpu,  nullptr};
