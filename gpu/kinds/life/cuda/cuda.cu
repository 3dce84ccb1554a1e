/* The GPU back end of `life`: its choice of stepper, and kernels that spread grid.h over threads. */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/turning.h"

namespace
{

__global__ void fill_soup(const life_grid grid, const life_rows rows, const life_soup soup)
{
    for (int64_t i = thread_index(); i < grid.pitch * rows.count; i += thread_count()) {
        const int64_t y = rows.top + i / grid.pitch;
        life_grid_row(&grid, y, 0)[i % grid.pitch] = life_soup_word(soup, &grid, y, i % grid.pitch);
    }
}

__global__ void apply_dabs(uint64_t *words, const life_dab *dabs, int64_t count)
{
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        atomicOr((unsigned long long *)&words[dabs[i].offset], dabs[i].bits);
    }
}

__global__ void count_occupied(const life_grid grid, uint64_t *total)
{
    const int64_t row_words = life_row_words(&grid);
    uint64_t occupied = 0;
    for (int64_t i = thread_index(); i < row_words * grid.height; i += thread_count()) {
        occupied += count_bits(life_occupied_word(&grid, i / row_words, i % row_words));
    }
    warp_add(total, occupied);
}

__device__ life_census census_from_lane_below(const life_census &census, int distance)
{
    const auto fetch = [distance](auto value) { return __shfl_down_sync(ALL_LANES, value, distance); };
    return {fetch(census.population), fetch(census.checksum), fetch(census.left),
            fetch(census.top),        fetch(census.right),    fetch(census.bottom)};
}

__global__ void take_census(const life_grid grid, const life_rows rows, life_census *total)
{
    const int64_t row_words = life_row_words(&grid);
    life_census census = life_census_empty();
    for (int64_t i = thread_index(); i < row_words * rows.count; i += thread_count()) {
        life_census_add_word(&census, &grid, rows.top + i / row_words, i % row_words);
    }
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        const life_census other = census_from_lane_below(census, distance);
        life_census_merge(&census, &other);
    }
    if (threadIdx.x % WARP_LANES == 0 && census.population > 0) {
        add_atomically(&total->population, census.population);
        add_atomically(&total->checksum, census.checksum);
        atomicMin((long long *)&total->left, census.left);
        atomicMin((long long *)&total->top, census.top);
        atomicMax((long long *)&total->right, census.right);
        atomicMax((long long *)&total->bottom, census.bottom);
    }
}

__global__ void draw_picture(const life_grid grid, const life_picture picture, int64_t first, int64_t end)
{
    for (int64_t i = first + thread_index(); i < end; i += thread_count()) {
        picture.pixels[i] = life_pixel(&grid, &picture, i % picture.width, i / picture.width);
    }
}

__global__ void turn_squares(const life_grid from, const life_grid to)
{
    for (int64_t square = thread_index(); square < life_squares_in(&to); square += thread_count()) {
        life_turn_square(&from, &to, square);
    }
}

const life_stepper *choose_stepper(const life_board *board)
{
    if (!life_law_is_plain(&board->law)) {
        return board->law.circuit == LIFE_BY_REACH ? &LIFE_WINDOWS : &LIFE_BLOCKS;
    }
    return life_tiles_fit(board) ? &LIFE_TILES : &LIFE_STRIPS;
}

void sow(const life_board *board, life_rows rows, life_soup soup)
{
    launch_striding(board->stream, board->grid.pitch * rows.count, fill_soup, board->grid, rows, soup);
}

void paint(const life_board *board, const life_dab *dabs, int64_t count)
{
    launch_striding(board->stream, count, apply_dabs, board->grid.words, dabs, count);
}

void add_census(const life_board *board, life_rows rows, life_census *total)
{
    launch_striding(board->stream, life_row_words(&board->grid) * rows.count, take_census, board->grid, rows,
                    total);
}

void draw(const life_board *board, life_picture picture, int64_t top, int64_t bottom)
{
    const int64_t first = top * picture.width;
    const int64_t end = bottom * picture.width;
    launch_striding(board->stream, end - first, draw_picture, board->grid, picture, first, end);
}

void turn(const life_board *board, const life_grid *to)
{
    launch_striding(board->stream, life_squares_in(to), turn_squares, board->grid, *to);
}

} // namespace

void life_count_on_gpu(const life_board *board, uint64_t *total)
{
    const life_grid &grid = board->grid;
    launch_striding(board->stream, life_row_words(&grid) * grid.height, count_occupied, grid, total);
}

const life_backend LIFE_ON_CUDA = {life_strips_pitch, choose_stepper, sow, paint, add_census, draw, turn};
