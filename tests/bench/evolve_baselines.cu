#include "tests/bench/gray_scott.h"
#include "tests/bench/timing.cuh"

#include <cmath>
#include <utility>

namespace
{

/* Its blocks lie along x, and the grid's other axes are y and z. */
struct place {
    int side;
    int x;
    int y;
    int z;

    __device__ explicit place(int cells)
        : side(cells), x((int)(blockIdx.x * blockDim.x + threadIdx.x)), y((int)blockIdx.y), z((int)blockIdx.z)
    {
    }

    __device__ int wrapped(int at) const
    {
        return at + (at < 0 ? side : 0) - (at == side ? side : 0);
    }

    __device__ size_t index(int dx = 0, int dy = 0, int dz = 0) const
    {
        return ((size_t)wrapped(z + dz) * side + wrapped(y + dy)) * side + wrapped(x + dx);
    }
};

template <typename Real> __global__ void fill(Real *u, Real *v, int side)
{
    const place here(side);
    u[here.index()] = gray_scott_initial_u(here.x, here.y, here.z);
    v[here.index()] = gray_scott_initial_v(here.x, here.y, here.z);
}

template <int DIMENSIONS, typename Real> __device__ Real laplace(const Real *field, const place &here)
{
    Real sum =
        field[here.index(-1)] + field[here.index(1)] + field[here.index(0, -1)] + field[here.index(0, 1)];
    if (DIMENSIONS == 3) {
        sum += field[here.index(0, 0, -1)] + field[here.index(0, 0, 1)];
    }
    return sum - 2 * DIMENSIONS * field[here.index()];
}

template <int DIMENSIONS, typename Real>
__global__ void step(const Real *__restrict__ u, const Real *__restrict__ v, Real *next_u, Real *next_v,
                     int side)
{
    const place here(side);
    const size_t at = here.index();
    next_u[at] = GRAY_SCOTT_NEXT_U(Real, u[at], v[at], laplace<DIMENSIONS>(u, here));
    next_v[at] = GRAY_SCOTT_NEXT_V(Real, u[at], v[at], laplace<DIMENSIONS>(v, here));
}

template <typename Real> __global__ void add_moments(const Real *values, size_t count, double *sums)
{
    double first = 0;
    double second = 0;
    for (size_t at = global_thread(); at < count; at += (size_t)gridDim.x * blockDim.x) {
        first += values[at];
        second += (double)values[at] * values[at];
    }
    atomicAdd(&sums[0], first);
    atomicAdd(&sums[1], second);
}

template <typename Real> double stddev_of(const Real *values, size_t count)
{
    double *on_device = nullptr;
    double sums[2];
    check(cudaMalloc(&on_device, sizeof sums));
    check(cudaMemset(on_device, 0, sizeof sums));
    add_moments<<<THREADS, THREADS>>>(values, count, on_device);
    check(cudaMemcpy(sums, on_device, sizeof sums, cudaMemcpyDeviceToHost));
    check(cudaFree(on_device));
    const double mean = sums[0] / (double)count;
    return sqrt(sums[1] / (double)count - mean * mean);
}

/* The side is a multiple of 128. */
template <int DIMENSIONS, typename Real> field_baseline run_steps(int side, int steps)
{
    const int threads = side % THREADS == 0 ? THREADS : 128;
    const dim3 blocks(side / threads, side, DIMENSIONS == 3 ? side : 1);
    const size_t cells = (size_t)side * blocks.y * blocks.z;
    Real *memory = nullptr;
    check(cudaMalloc(&memory, 4 * cells * sizeof(Real)));
    Real *now = memory;
    Real *next = memory + 2 * cells;
    fill<<<blocks, threads>>>(now, now + cells, side);
    const double seconds = seconds_of([&] {
        for (int done = 0; done < steps; done++) {
            step<DIMENSIONS><<<blocks, threads>>>(now, now + cells, next, next + cells, side);
            std::swap(now, next);
        }
    });
    const field_baseline result = {seconds, stddev_of(now + cells, cells)};
    check(cudaFree(memory));
    return result;
}

} // namespace

field_baseline baseline_launch_a_step(plain_box box, int steps)
{
    if (box.dimensions == 3) {
        return box.is_fp32 ? run_steps<3, float>(box.side, steps) : run_steps<3, double>(box.side, steps);
    }
    return box.is_fp32 ? run_steps<2, float>(box.side, steps) : run_steps<2, double>(box.side, steps);
}
