#include "tests/bench/baselines.h"

#include "tests/bench/timing.cuh"

#include <curand_kernel.h>
#include <utility>
#include <vector>

namespace
{

using counter = unsigned long long;

/* Times a launch that adds to a counter. */
template <typename Launch> baseline count_with(Launch launch)
{
    counter *total = nullptr;
    check(cudaMalloc(&total, sizeof *total));
    check(cudaMemset(total, 0, sizeof *total));
    baseline result = {seconds_of([&] { launch(total); }), 0};
    check(cudaMemcpy(&result.answer, total, sizeof *total, cudaMemcpyDeviceToHost));
    check(cudaFree(total));
    return result;
}

template <pi_precision PRECISION>
__global__ void draw_with_curand(uint64_t blocks, uint32_t blocks_each, uint64_t seed, counter *total)
{
    const uint64_t first = min(global_thread() * blocks_each, blocks);
    const uint32_t count = min((uint64_t)blocks_each, blocks - first);
    curandStatePhilox4_32_10_t state;
    curand_init(seed, 0, 4 * first, &state);
    uint32_t inside = 0;
    for (uint32_t k = 0; k < count; k++) {
        const uint4 words = curand4(&state);
        inside += plain_is_inside(PRECISION, words.x, words.y);
        inside += plain_is_inside(PRECISION, words.z, words.w);
    }
    atomicAdd(total, inside);
}

template <pi_generator GENERATOR, pi_precision PRECISION>
__global__ void draw_lanes(uint32_t lanes, uint64_t points, counter *total)
{
    const uint32_t lane = global_thread();
    if (lane < lanes) {
        atomicAdd(total, plain_lane_inside(GENERATOR, PRECISION, DEFAULT_SEED_W + lane, DEFAULT_SEED_Z + lane,
                                           points));
    }
}

template <pi_generator GENERATOR> auto lane_kernel(pi_precision precision)
{
    const decltype(&draw_lanes<GENERATOR, PI_INT32>) kernels[] = {
        draw_lanes<GENERATOR, PI_INT32>, draw_lanes<GENERATOR, PI_INT64>, draw_lanes<GENERATOR, PI_FP32>,
        draw_lanes<GENERATOR, PI_FP64>};
    return kernels[precision];
}

template <typename Cell> __global__ void sow(Cell *cells, uint64_t count, uint64_t seed)
{
    for (uint64_t i = global_thread(); i < count; i += STRIDING_BLOCKS * THREADS) {
        cells[i] = plain_soup_cell(i, seed, 0.5);
    }
}

__device__ int next_of(const plain_world &world, const int *cells, int x, int y)
{
    return plain_next_cell(&world, cells, x, y);
}

__device__ uint8_t next_of(const plain_automaton &world, const uint8_t *cells, int x, int y)
{
    return plain_next_state(&world, cells, x, y);
}

template <typename World, typename Cell>
__global__ void step_cells(const __grid_constant__ World world, const Cell *from, Cell *to)
{
    const int x = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const int y = (int)(blockIdx.y * blockDim.y + threadIdx.y);
    if (x < world.width && y < world.height) {
        to[(int64_t)y * world.width + x] = next_of(world, from, x, y);
    }
}

template <typename Cell> __global__ void sum_cells(const Cell *cells, uint64_t count, counter *total)
{
    uint64_t sum = 0;
    for (uint64_t i = global_thread(); i < count; i += STRIDING_BLOCKS * THREADS) {
        sum += cells[i] * plain_mix(i);
    }
    atomicAdd(total, sum);
}

template <typename Cell, typename World>
baseline evolve_soup(World world, uint64_t seed, uint64_t generations)
{
    const uint64_t count = (uint64_t)world.width * world.height;
    Cell *cells = nullptr;
    Cell *next = nullptr;
    check(cudaMalloc(&cells, count * sizeof(Cell)));
    check(cudaMalloc(&next, count * sizeof(Cell)));
    sow<<<STRIDING_BLOCKS, THREADS>>>(cells, count, seed);

    const dim3 threads(32, 8);
    const dim3 blocks((world.width + threads.x - 1) / threads.x, (world.height + threads.y - 1) / threads.y);
    const double seconds = seconds_of([&] {
        for (uint64_t generation = 0; generation < generations; generation++) {
            step_cells<<<blocks, threads>>>(world, cells, next);
            std::swap(cells, next);
        }
    });
    const baseline summed =
        count_with([&](counter *total) { sum_cells<<<STRIDING_BLOCKS, THREADS>>>(cells, count, total); });
    check(cudaFree(cells));
    check(cudaFree(next));
    return {seconds, summed.answer};
}

/* The counts of mutations are kept on the device, one for each generation, so that the host never waits. */
__global__ void drift(const int *before, int *after, counter *counts, int generation, int chromosomes,
                      int births)
{
    const counter count = counts[generation];
    for (counter i = global_thread(); i < count + births; i += (counter)gridDim.x * blockDim.x) {
        int copies = 1;
        if (i < count) {
            curandStatePhilox4_32_10_t state;
            curand_init(generation, i, 0, &state);
            const int minor = min(before[i], chromosomes - before[i]);
            const float deviation = sqrtf((float)minor * (1 - (float)minor / (float)chromosomes));
            const int drawn = minor < 16 ? (int)curand_poisson(&state, minor)
                                         : minor + __float2int_rn(deviation * curand_normal(&state));
            copies = minor == before[i] ? drawn : chromosomes - drawn;
        }
        if (copies > 0 && copies < chromosomes) {
            after[atomicAdd(&counts[generation + 1], 1)] = copies;
        }
    }
}

} // namespace

baseline baseline_curand(pi_precision precision, uint64_t samples, uint64_t seed)
{
    const decltype(&draw_with_curand<PI_INT32>) kernels[] = {
        draw_with_curand<PI_INT32>, draw_with_curand<PI_INT64>, draw_with_curand<PI_FP32>,
        draw_with_curand<PI_FP64>};
    const uint32_t blocks_each = samples / 2 / (STRIDING_BLOCKS * THREADS) + 1;
    return count_with([&](counter *total) {
        kernels[precision]<<<STRIDING_BLOCKS, THREADS>>>(samples / 2, blocks_each, seed, total);
    });
}

baseline baseline_thread_a_lane(pi_generator generator, pi_precision precision, uint32_t lanes,
                                uint64_t lane_points)
{
    const decltype(lane_kernel<PI_CONG>(precision)) kernels[] = {
        lane_kernel<PI_CONG>(precision), lane_kernel<PI_SHR3>(precision), lane_kernel<PI_MWC>(precision),
        lane_kernel<PI_KISS>(precision)};
    return count_with([&](counter *total) {
        kernels[generator - PI_CONG]<<<(lanes + THREADS - 1) / THREADS, THREADS>>>(lanes, lane_points, total);
    });
}

baseline baseline_int_a_cell(plain_world world, uint64_t seed, uint64_t generations)
{
    return evolve_soup<int>(world, seed, generations);
}

baseline baseline_byte_a_cell(plain_automaton world, uint64_t seed, uint64_t generations)
{
    uint8_t *outcomes = nullptr;
    if (world.outcomes != nullptr) {
        check(cudaMalloc(&outcomes, PLAIN_BLOCKS));
        check(cudaMemcpy(outcomes, world.outcomes, PLAIN_BLOCKS, cudaMemcpyHostToDevice));
        world.outcomes = outcomes;
    }
    const baseline result = evolve_soup<uint8_t>(world, seed, generations);
    check(cudaFree(outcomes));
    return result;
}

baseline baseline_launch_a_generation(int chromosomes, double births, int generations)
{
    std::vector<int> start;
    double expected = 0;
    for (int copies = 1; copies < chromosomes; copies++) {
        expected += 2 * births / copies;
        start.resize((size_t)expected, copies);
    }
    const counter count = start.size();
    int *lists[2];
    counter *counts = nullptr;
    for (int *&list : lists) {
        check(cudaMalloc(&list, 2 * count * sizeof *list));
    }
    check(cudaMalloc(&counts, (generations + 1) * sizeof *counts));
    check(cudaMemset(counts, 0, (generations + 1) * sizeof *counts));
    check(cudaMemcpy(counts, &count, sizeof count, cudaMemcpyHostToDevice));
    check(cudaMemcpy(lists[0], start.data(), count * sizeof(int), cudaMemcpyHostToDevice));

    const auto run = [&] {
        for (int generation = 0; generation < generations; generation++) {
            drift<<<(unsigned)(count / THREADS + 1), THREADS>>>(lists[generation % 2],
                                                                lists[1 - generation % 2], counts, generation,
                                                                chromosomes, (int)births);
        }
    };
    baseline result = {seconds_of(run), 0};
    check(cudaMemcpy(&result.answer, counts + generations, sizeof *counts, cudaMemcpyDeviceToHost));
    check(cudaFree(counts));
    for (int *list : lists) {
        check(cudaFree(list));
    }
    return result;
}

double gpu_memory_used(void)
{
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total));
    return (double)(total - available);
}
