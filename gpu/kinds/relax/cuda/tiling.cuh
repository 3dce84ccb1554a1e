/*
 * How the generic kernels spread a task's range over blocks and threads.
 *
 * The mapping of cells to threads depends only on the range, never on the card. So the order of every sum is
 * fixed, and all cards give the same bits.
 */
#pragma once

#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/perform.h"

namespace
{

constexpr int BLOCK_BITS = 8;
constexpr int ROW_BITS = 6; /* so that a block has several rows, which share their neighbours */
constexpr int PREFETCH_STEPS = 3;
static_assert(1 << BLOCK_BITS == BLOCK_THREADS);

/* A block's threads form a box of 2^bits cells along each axis, and stride over a tile of `span` cells. */
struct tiling {
    int bits[AXES];
    int span[AXES];
};

__host__ __device__ int bits_for(int count)
{
    return count > 1 ? highest_bit(count - 1) + 1 : 0;
}

__host__ __device__ tiling tile_for_one_block(grid_shape range, int block_bits)
{
    const int beyond_rows = bits_for(range.cells[1]) + bits_for(range.cells[2]);
    const int x_bits = (int)lesser(bits_for(range.cells[0]), greater(ROW_BITS, block_bits - beyond_rows));
    const int y_bits = (int)lesser(bits_for(range.cells[1]), block_bits - x_bits);
    return {{x_bits, y_bits, block_bits - x_bits - y_bits}, {range.cells[0], range.cells[1], range.cells[2]}};
}

tiling tile_for_grid(grid_shape range, dim3 *grid)
{
    tiling tiles = tile_for_one_block(range, BLOCK_BITS);
    unsigned blocks[AXES];
    int64_t spare_blocks = MAX_REDUCTION_PARTS;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t steps = divide_up(range.cells[axis], 1 << tiles.bits[axis]);
        tiles.span[axis] = (int)divide_up(steps, spare_blocks) << tiles.bits[axis];
        blocks[axis] = divide_up(range.cells[axis], tiles.span[axis]);
        spare_blocks /= blocks[axis];
    }
    *grid = dim3(blocks[0], blocks[1], blocks[2]);
    return tiles;
}

enum class cell_set {
    ALL,
    INNER
};

/* The cells from `first` up to `end` along each axis. */
struct cell_box {
    int first[AXES];
    int end[AXES];
};

__device__ __forceinline__ cell_box tile_of_block(grid_shape range, const tiling &tiles)
{
    const int block[AXES] = {(int)blockIdx.x, (int)blockIdx.y, (int)blockIdx.z};
    cell_box tile;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        tile.first[axis] = block[axis] * tiles.span[axis];
        tile.end[axis] = min(tile.first[axis] + tiles.span[axis], range.cells[axis]);
    }
    return tile;
}

/*
 * These wait for one value at a time, so few loads would be in flight. They prefetch what the thread reads
 * some steps later.
 */
template <task_operation OPERATION>
__device__ __forceinline__ void prefetch_inputs(const relax_task &task, const tiling &tiles, grid_cell cell)
{
    constexpr bool HAS_LOAD = OPERATION == TASK_RESIDUAL;
    if (HAS_LOAD || OPERATION == TASK_ENERGY || OPERATION == TASK_PROLONG || OPERATION == TASK_SUMMARISE) {
        const int64_t step = task.range.cells[2] > 1 ? shape_stride(task.range, 2) << tiles.bits[2]
                                                     : shape_stride(task.range, 1) << tiles.bits[1];
        const int64_t later = shape_index(task.range, cell) + PREFETCH_STEPS * step;
        if (later < shape_values(task.range) && task.from != nullptr) {
            prefetch(static_cast<const real *>(task.from) + later);
            if (HAS_LOAD) {
                prefetch(static_cast<const real *>(task.other) + later);
            }
        }
    }
}

template <task_operation OPERATION, cell_set WHICH = cell_set::ALL>
__device__ __forceinline__ void perform_on_tile(const relax_task &task, int phase, const tiling &tiles,
                                                relax_reduction *reduction)
{
    cell_box own = tile_of_block(task.range, tiles);
    int steps[AXES];
    int thread = (int)threadIdx.x;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        steps[axis] = 1 << tiles.bits[axis];
        own.first[axis] += thread & (steps[axis] - 1);
        thread >>= tiles.bits[axis];
        if (WHICH == cell_set::INNER && axis < stencil_axes(&task.level)) {
            own.first[axis] += own.first[axis] == 0 ? steps[axis] : 0;
            own.end[axis] = min(own.end[axis], task.range.cells[axis] - 1);
        }
    }
    /* In 3-D a thread passes over the other colour's cells, so that no lane is idle. */
    const bool skips_colour = OPERATION == TASK_RED_BLACK && WHICH == cell_set::INNER && steps[2] == 1 &&
                              !level_is_flat(&task.level) && !is_first_from_zero(&task, phase);

    /* A thread seldom has more than one x, so with z innermost the terms in x and y are computed once. */
    for (int x = own.first[0]; x < own.end[0]; x += steps[0]) {
        for (int y = own.first[1]; y < own.end[1]; y += steps[1]) {
            const int skipped = skips_colour ? (x ^ y ^ own.first[2] ^ colour_in_phase(&task, phase)) & 1 : 0;
            for (int z = own.first[2] + skipped; z < own.end[2]; z += steps[2] + skips_colour) {
                const grid_cell cell = {{x, y, z}};
                prefetch_inputs<OPERATION>(task, tiles, cell);
                perform(OPERATION, &task, phase, cell, WHICH == cell_set::INNER, reduction);
            }
        }
    }
}

/* Takes off a box its cells at one wall of the range, if it has any, and returns them. */
__device__ __forceinline__ cell_box peel_wall(cell_box &box, grid_shape range, int wall)
{
    cell_box peeled = box;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        if (wall == 2 * axis) {
            peeled.end[axis] = box.first[axis] = max(box.first[axis], 1);
        } else if (wall == 2 * axis + 1) {
            peeled.first[axis] = box.end[axis] =
                max(box.first[axis], min(box.end[axis], range.cells[axis] - 1));
        }
    }
    return peeled;
}

/* The tile's other cells, dealt out among all threads. Left to one lane, a wall across x would hold up
 * the block. */
template <task_operation OPERATION>
__device__ __forceinline__ void perform_at_walls(const relax_task &task, int phase, const tiling &tiles,
                                                 relax_reduction *reduction)
{
    cell_box rest = tile_of_block(task.range, tiles);
#pragma unroll 1
    for (int wall = 0; wall < 2 * stencil_axes(&task.level); wall++) {
        const cell_box box = peel_wall(rest, task.range, wall);
        const unsigned columns = box.end[0] - box.first[0];
        const unsigned rows = box.end[1] - box.first[1];
        const unsigned count = columns * rows * (box.end[2] - box.first[2]);
        for (unsigned k = threadIdx.x; k < count; k += BLOCK_THREADS) {
            const grid_cell cell = {{box.first[0] + (int)(k % columns),
                                     box.first[1] + (int)(k / columns % rows),
                                     box.first[2] + (int)(k / columns / rows)}};
            perform(OPERATION, &task, phase, cell, false, reduction);
        }
    }
}

} // namespace
