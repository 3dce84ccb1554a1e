/* Counts the population of a board in its stored layout. */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/life/cuda/steppers.cuh"

namespace
{

__global__ void count_occupied(const life_grid grid, uint64_t *total)
{
    const int64_t row_words = life_row_words(&grid);
    uint64_t occupied = 0;
    for (int64_t i = thread_index(); i < row_words * grid.height; i += thread_count()) {
        occupied += count_bits(life_occupied_word(&grid, i / row_words, i % row_words));
    }
    warp_add(total, occupied);
}

} // namespace

void life_count_on_gpu(const life_board *board, uint64_t *total)
{
    const life_grid &grid = board->grid;
    launch_striding(board->stream, life_row_words(&grid) * grid.height, count_occupied, grid, total);
}
