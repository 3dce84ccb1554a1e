/* The GPU back end of `life`: its choice of stepper, and the kernels that spread ops/ over threads. */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/ops/transpose.h"

namespace
{

constexpr int PLANE_MARGIN = 256;

__global__ void generate_soup(const life_grid grid, const life_rows rows, const life_soup soup)
{
    for (int64_t i = thread_index(); i < grid.pitch * rows.count; i += thread_count()) {
        const int64_t y = rows.top + i / grid.pitch;
        life_grid_row(&grid, y, 0)[i % grid.pitch] = life_soup_word(soup, &grid, y, i % grid.pitch);
    }
}

__global__ void apply_patches(uint64_t *words, const life_patch *patches, int64_t count)
{
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        atomicOr((unsigned long long *)&words[patches[i].offset], patches[i].bits);
    }
}

__device__ life_stats shuffle_down(const life_stats &stats, int distance)
{
    const auto fetch = [distance](auto value) { return __shfl_down_sync(ALL_LANES, value, distance); };
    return {fetch(stats.population), fetch(stats.checksum), fetch(stats.left),
            fetch(stats.top),        fetch(stats.right),    fetch(stats.bottom)};
}

__global__ void reduce_stats(const life_grid grid, const life_rows rows, bool with_checksum,
                             life_stats *total)
{
    const int64_t row_words = life_row_words(&grid);
    life_stats stats = life_stats_empty();
    for (int64_t i = thread_index(); i < row_words * rows.count; i += thread_count()) {
        life_stats_add_word(&stats, &grid, rows.top + i / row_words, i % row_words, with_checksum);
    }
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        const life_stats other = shuffle_down(stats, distance);
        life_stats_merge(&stats, &other);
    }
    if (lane_index() == 0 && stats.population > 0) {
        add_atomically(&total->population, stats.population);
        add_atomically(&total->checksum, stats.checksum);
        atomicMin((long long *)&total->left, stats.left);
        atomicMin((long long *)&total->top, stats.top);
        atomicMax((long long *)&total->right, stats.right);
        atomicMax((long long *)&total->bottom, stats.bottom);
    }
}

__global__ void draw_picture(const life_grid grid, const life_picture picture, int64_t first, int64_t end)
{
    for (int64_t i = first + thread_index(); i < end; i += thread_count()) {
        picture.pixels[i] = life_pixel(&grid, &picture, i % picture.width, i / picture.width);
    }
}

__global__ void transpose_tiles(const life_grid from, const life_grid to)
{
    for (int64_t tile = thread_index(); tile < life_tile_count(&to); tile += thread_count()) {
        life_transpose_tile(&from, &to, tile);
    }
}

__global__ void visit_region(const life_region_task task, const life_rows rows, uint64_t *sum)
{
    const int64_t row_words = life_row_words(&task.region);
    uint64_t part = 0;
    for (int64_t i = thread_index(); i < row_words * rows.count; i += thread_count()) {
        for (int plane = 0; plane < task.region.planes; plane++) {
            part += life_region_word(&task, rows.top + i / row_words, plane, i % row_words);
        }
    }
    warp_add(sum, part);
}

const life_stepper *choose_stepper(const life_board *board, bool is_compiled)
{
    if (board->is_sparse) {
        return &LIFE_DUE_TILES;
    }
    if (life_rule_is_life_like(&board->rule)) {
        const life_stepper *const tiles = life_tiles_for(board);
        return tiles != nullptr ? tiles : &LIFE_STRIPS;
    }
    if (board->rule.circuit == LIFE_BY_RANGE) {
        return &LIFE_WINDOWS;
    }
    if (life_warp_tiles_beat_blocks(board)) {
        return &LIFE_WARP_TILES;
    }
    const bool has_circuit = is_compiled || board->rule.is_brians_brain;
    return has_circuit && life_strips_beat_blocks(&board->grid) ? &LIFE_OTHER_STRIPS : &LIFE_BLOCKS;
}

void fill_soup(const life_board *board, life_rows rows, life_soup soup)
{
    launch_striding(board->stream, board->grid.pitch * rows.count, generate_soup, board->grid, rows, soup);
}

void paint(const life_board *board, const life_patch *patches, int64_t count)
{
    launch_striding(board->stream, count, apply_patches, board->grid.words, patches, count);
}

void add_stats(const life_board *board, life_rows rows, bool with_checksum, life_stats *total)
{
    launch_striding(board->stream, life_row_words(&board->grid) * rows.count, reduce_stats, board->grid, rows,
                    with_checksum, total);
}

void draw(const life_board *board, life_picture picture, int64_t top, int64_t bottom)
{
    const int64_t first = top * picture.width;
    const int64_t end = bottom * picture.width;
    launch_striding(board->stream, end - first, draw_picture, board->grid, picture, first, end);
}

void transpose(const life_board *board, const life_grid *to)
{
    launch_striding(board->stream, life_tile_count(to), transpose_tiles, board->grid, *to);
}

void do_region_task(device_stream *stream, const life_region_task *task, life_rows rows, uint64_t *sum)
{
    launch_striding(stream, life_row_words(&task->region) * rows.count, visit_region, *task, rows, sum);
}

} // namespace

const life_backend LIFE_ON_CUDA = {PLANE_MARGIN,
                                   life_is_sparse_on_gpu,
                                   life_strips_pitch,
                                   choose_stepper,
                                   fill_soup,
                                   paint,
                                   add_stats,
                                   draw,
                                   transpose,
                                   do_region_task,
                                   life_batch_needs_on_gpu,
                                   life_run_batch_on_gpu};
