/*
 * A Life-like rule with a bit a cell, a thread a word and a launch a generation. It shares nothing with the
 * product, and is quick enough to check a whole run of the largest grid.
 */
#include "protocol/base/portable.h"
#include "tests/bench/life.h"
#include "tests/bench/timing.cuh"

#include <utility>

namespace
{

using word = unsigned long long;

/* A kernel has a thread for each word, and blockIdx.x is the row. Bits past the width are 0. */
struct bit_grid {
    plain_world world;
    int pitch;
    word *words;

    __device__ int column() const
    {
        return (int)(blockIdx.y * blockDim.x + threadIdx.x);
    }

    __device__ int cells_in_word() const
    {
        return min(world.width - 64 * column(), 64);
    }

    __device__ word &own() const
    {
        return words[(int64_t)blockIdx.x * pitch + column()];
    }

    __device__ uint64_t index_of(int bit) const
    {
        return (uint64_t)blockIdx.x * world.width + 64 * column() + bit;
    }

    __device__ word cell(const word *row, int x) const
    {
        const int found = plain_neighbour(x, world.width, world.torus);
        return found >= 0 ? row[found / 64] >> found % 64 & 1 : 0;
    }
};

__global__ void sow(const bit_grid grid, uint64_t seed)
{
    if (grid.column() < grid.pitch) {
        word cells = 0;
        for (int bit = 0; bit < grid.cells_in_word(); bit++) {
            cells |= (word)plain_soup_cell(grid.index_of(bit), seed, 0.5) << bit;
        }
        grid.own() = cells;
    }
}

__device__ void increment(word (&count)[4], word where)
{
    for (word &bit : count) {
        const word carry = bit & where;
        bit ^= where;
        where = carry;
    }
}

__global__ void step(const bit_grid from, const bit_grid to)
{
    if (from.column() >= from.pitch) {
        return;
    }
    const int x = 64 * from.column();
    const int cells = from.cells_in_word();
    word count[4] = {};
#pragma unroll
    for (int dy = -1; dy <= 1; dy++) {
        const int y = plain_neighbour((int)blockIdx.x + dy, from.world.height, from.world.torus);
        const word *const row = from.words + (int64_t)max(y, 0) * from.pitch;
        const word exists = y >= 0 ? ~0ULL : 0;
        const word middle = row[from.column()];
        increment(count, exists & (middle << 1 | from.cell(row, x - 1)));
        increment(count, exists & (middle >> 1 | from.cell(row, x + cells) << (cells - 1)));
        increment(count, dy != 0 ? exists & middle : 0);
    }
    word next = 0;
#pragma unroll
    for (int neighbours = 0; neighbours <= 8; neighbours++) {
        word lives = (from.world.born >> neighbours & 1 ? ~from.own() : 0) |
                     (from.world.survives >> neighbours & 1 ? from.own() : 0);
        for (int k = 0; k < 4; k++) {
            lives &= neighbours >> k & 1 ? count[k] : ~count[k];
        }
        next |= lives;
    }
    to.own() = next & ~0ULL >> (64 - cells);
}

__global__ void add_up(const bit_grid grid, life_totals *totals)
{
    if (grid.column() < grid.pitch && grid.own() != 0) {
        word checksum = 0;
        for (int bit = 0; bit < 64; bit++) {
            checksum += grid.own() >> bit & 1 ? plain_mix(grid.index_of(bit)) : 0;
        }
        atomicAdd((word *)&totals->checksum, checksum);
        atomicAdd((word *)&totals->population, (word)count_bits(grid.own()));
    }
}

} // namespace

life_totals reference_life(plain_world world, uint64_t seed, uint64_t generations)
{
    bit_grid grid = {world, (world.width + 63) / 64, nullptr};
    bit_grid next = grid;
    life_totals *sums = nullptr;
    check(cudaMalloc(&grid.words, sizeof(word) * grid.pitch * world.height));
    check(cudaMalloc(&next.words, sizeof(word) * grid.pitch * world.height));
    check(cudaMalloc(&sums, sizeof *sums));
    check(cudaMemset(sums, 0, sizeof *sums));

    const dim3 blocks(world.height, (grid.pitch + THREADS - 1) / THREADS);
    sow<<<blocks, THREADS>>>(grid, seed);
    for (uint64_t generation = 0; generation < generations; generation++) {
        step<<<blocks, THREADS>>>(grid, next);
        std::swap(grid, next);
    }
    add_up<<<blocks, THREADS>>>(grid, sums);
    check(cudaGetLastError());

    life_totals totals;
    check(cudaMemcpy(&totals, sums, sizeof totals, cudaMemcpyDeviceToHost));
    check(cudaFree(grid.words));
    check(cudaFree(next.words));
    check(cudaFree(sums));
    return totals;
}
