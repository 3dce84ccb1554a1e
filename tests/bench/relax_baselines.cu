#include "tests/bench/baselines.h"
#include "tests/bench/timing.cuh"

#include <cmath>
#include <dlfcn.h>
#include <utility>

namespace
{

__host__ __device__ int64_t cells_of(plain_box box)
{
    return (int64_t)box.side * box.side * (box.dimensions == 3 ? box.side : 1);
}

__device__ int3 cell_at(plain_box box, int64_t index)
{
    return make_int3((int)(index % box.side), (int)(index / box.side % box.side),
                     (int)(index / box.side / box.side));
}

/* Beyond `period` cells, the box holds mirror images. */
template <typename Real> __global__ void fill_rhs(plain_box box, int period, Real *rhs)
{
    for (int64_t i = (int64_t)global_thread(); i < cells_of(box); i += STRIDING_BLOCKS * THREADS) {
        const int3 cell = cell_at(box, i);
        const double x = min(cell.x, 2 * period - 1 - cell.x) + 0.5;
        const double y = min(cell.y, 2 * period - 1 - cell.y) + 0.5;
        const double z = box.dimensions == 3 ? min(cell.z, 2 * period - 1 - cell.z) + 0.5 : 0;
        rhs[i] = (Real)sin(x * y / 97 + x + z * z / 7);
    }
}

template <typename Real> __global__ void sum_powers(const Real *u, int64_t count, double *sums)
{
    double sum = 0;
    double squares = 0;
    for (int64_t i = (int64_t)global_thread(); i < count; i += (int64_t)gridDim.x * THREADS) {
        sum += u[i];
        squares += (double)u[i] * u[i];
    }
    atomicAdd(&sums[0], sum);
    atomicAdd(&sums[1], squares);
}

template <typename Real> Real *zeros(int64_t count)
{
    Real *values = nullptr;
    check(cudaMalloc(&values, count * sizeof(Real)));
    check(cudaMemset(values, 0, count * sizeof(Real)));
    return values;
}

template <typename Real> double stddev_of(const Real *u, int64_t count)
{
    double *const on_device = zeros<double>(2);
    sum_powers<<<1024, THREADS>>>(u, count, on_device);
    double sums[2];
    check(cudaMemcpy(sums, on_device, sizeof sums, cudaMemcpyDeviceToHost));
    check(cudaFree(on_device));
    const double mean = sums[0] / (double)count;
    return std::sqrt(sums[1] / (double)count - mean * mean);
}

template <typename Real, int DIMENSIONS>
__global__ void sweep(int side, const Real *u, const Real *rhs, Real *next)
{
    const int x = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const int y = (int)(blockIdx.y * blockDim.y + threadIdx.y);
    const int z = (int)blockIdx.z;
    if (x >= side || y >= side) {
        return;
    }
    const int64_t plane = (int64_t)side * side;
    const int64_t i = z * plane + (int64_t)y * side + x;
    Real sum =
        u[i - (x > 0)] + u[i + (x < side - 1)] + u[y > 0 ? i - side : i] + u[y < side - 1 ? i + side : i];
    if (DIMENSIONS == 3) {
        sum += u[z > 0 ? i - plane : i] + u[z < side - 1 ? i + plane : i];
    }
    next[i] = (sum - rhs[i]) * ((Real)1 / (2 * DIMENSIONS));
}

template <typename Real> field_baseline sweep_plainly(plain_box box, int sweeps)
{
    Real *u = zeros<Real>(cells_of(box));
    Real *next = zeros<Real>(cells_of(box));
    Real *const rhs = zeros<Real>(cells_of(box));
    fill_rhs<<<STRIDING_BLOCKS, THREADS>>>(box, box.side, rhs);
    const dim3 threads(64, 4);
    const dim3 blocks((box.side + threads.x - 1) / threads.x, (box.side + threads.y - 1) / threads.y,
                      box.dimensions == 3 ? box.side : 1);
    const auto kernel = box.dimensions == 3 ? sweep<Real, 3> : sweep<Real, 2>;
    const double seconds = seconds_of([&] {
        for (int done = 0; done < sweeps; done++) {
            kernel<<<blocks, threads>>>(box.side, u, rhs, next);
            std::swap(u, next);
        }
    });
    const field_baseline result = {seconds, stddev_of(u, cells_of(box))};
    for (Real *field : {u, next, rhs}) {
        check(cudaFree(field));
    }
    return result;
}

/* Loaded when needed, since it is larger than all the rest, and not every toolkit is installed with it. */
struct cufft_library {
    static constexpr int FORWARD = 0x6a;  /* CUFFT_D2Z */
    static constexpr int BACKWARD = 0x6c; /* CUFFT_Z2D */

    void *handle = dlopen(CUDART_VERSION >= 13000 ? "libcufft.so.12" : "libcufft.so.11", RTLD_NOW);

    template <typename... Arguments> void call(const char *name, Arguments... arguments) const
    {
        const int status = reinterpret_cast<int (*)(Arguments...)>(dlsym(handle, name))(arguments...);
        if (status != 0) {
            fprintf(stderr, "%s failed with %d\n", name, status);
            exit(EXIT_FAILURE);
        }
    }

    int plan(plain_box box, int type) const
    {
        int made = 0;
        if (box.dimensions == 3) {
            call("cufftPlan3d", &made, box.side, box.side, box.side, type);
        } else {
            call("cufftPlan2d", &made, box.side, box.side, type);
        }
        return made;
    }
};

__global__ void divide_by_eigenvalues(plain_box box, int64_t count, double2 *modes)
{
    const int row = box.side / 2 + 1;
    for (int64_t i = (int64_t)global_thread(); i < count; i += STRIDING_BLOCKS * THREADS) {
        const int64_t waves[] = {i % row, i / row % box.side, i / row / box.side};
        double eigenvalue = 0;
        for (const int64_t along : waves) {
            const double sine = sinpi((double)along / box.side);
            eigenvalue -= 4 * sine * sine;
        }
        const double factor = i == 0 ? 0 : 1 / (eigenvalue * (double)cells_of(box));
        modes[i] = make_double2(modes[i].x * factor, modes[i].y * factor);
    }
}

} // namespace

field_baseline baseline_launch_a_sweep(plain_box box, int sweeps)
{
    return box.is_fp32 ? sweep_plainly<float>(box, sweeps) : sweep_plainly<double>(box, sweeps);
}

field_baseline baseline_fourier(plain_box box, bool is_mirrored)
{
    static const cufft_library cufft;
    if (cufft.handle == nullptr) {
        return {NAN, NAN};
    }
    const plain_box whole = {box.dimensions, is_mirrored ? 2 * box.side : box.side, false};
    const int64_t mode_count = cells_of(whole) / whole.side * (whole.side / 2 + 1);
    double *const field = zeros<double>(cells_of(whole));
    double2 *const modes = zeros<double2>(mode_count);
    const int forward = cufft.plan(whole, cufft_library::FORWARD);
    const int backward = cufft.plan(whole, cufft_library::BACKWARD);
    double seconds = 0;
    for (int run = 0; run < 2; run++) { /* the first loads the kernels */
        fill_rhs<<<STRIDING_BLOCKS, THREADS>>>(whole, box.side, field);
        seconds = seconds_of([&] {
            cufft.call("cufftExecD2Z", forward, field, modes);
            divide_by_eigenvalues<<<STRIDING_BLOCKS, THREADS>>>(whole, mode_count, modes);
            cufft.call("cufftExecZ2D", backward, modes, field);
        });
    }
    const field_baseline result = {seconds, stddev_of(field, cells_of(whole))};
    cufft.call("cufftDestroy", forward);
    cufft.call("cufftDestroy", backward);
    check(cudaFree(field));
    check(cudaFree(modes));
    return result;
}
