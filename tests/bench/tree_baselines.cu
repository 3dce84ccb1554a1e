#include "tests/bench/baselines.h"

#include "tests/bench/timing.cuh"

#include <algorithm>

namespace
{

__global__ void copy_modulo(const uint4 *original, uint32_t nodes, uint4 *copies, uint32_t count)
{
    const uint32_t index = global_thread();
    if (index < count) {
        copies[index] = original[index % nodes];
    }
}

template <typename Fill> double best_fill(size_t bytes, Fill fill)
{
    uint4 *memory = nullptr;
    check(cudaMalloc(&memory, bytes));
    double least = INFINITY;
    for (int run = 0; run < 5; run++) {
        least = std::min(least, seconds_of([&] { fill(memory); }));
    }
    check(cudaFree(memory));
    return least;
}

} // namespace

double baseline_memset(size_t bytes)
{
    return best_fill(bytes, [=](uint4 *memory) { check(cudaMemsetAsync(memory, 0x5A, bytes)); });
}

double baseline_modular_copy(uint32_t nodes, size_t bytes)
{
    uint4 *original = nullptr;
    check(cudaMalloc(&original, nodes * sizeof *original));
    check(cudaMemset(original, 0x5A, nodes * sizeof *original));
    const uint32_t count = bytes / sizeof *original;
    const double seconds = best_fill(bytes, [=](uint4 *copies) {
        copy_modulo<<<count / THREADS + 1, THREADS>>>(original, nodes, copies, count);
    });
    check(cudaFree(original));
    return seconds;
}
