/* A random porous medium, and conduction through it by conjugate gradients with the diagonal. */
#include "tests/bench/baselines.h"
#include "tests/bench/timing.cuh"

#include "protocol/base/portable.h"

#include <utility>

namespace
{

constexpr int BLOCKS = 4096;
constexpr int KERNEL_RADIUS = 10;
constexpr double PORE_SIGMA = 3.18; /* in cells */
constexpr double QUANTILE_60 = 0.2533;
constexpr int STEPS_BETWEEN_TESTS = 100;

__host__ __device__ int64_t cells_of(plain_box box)
{
    return (int64_t)box.side * box.side * (box.dimensions == 3 ? box.side : 1);
}

__device__ int64_t stride_of(plain_box box, int axis)
{
    return axis == 0 ? 1 : axis == 1 ? box.side : (int64_t)box.side * box.side;
}

template <typename Value> Value *allocate(int64_t count)
{
    Value *values = nullptr;
    check(cudaMalloc(&values, count * sizeof(Value)));
    check(cudaMemset(values, 0, count * sizeof(Value)));
    return values;
}

/* With a variance of 1. */
__global__ void fill_noise(plain_box box, float *noise)
{
    for (int64_t i = (int64_t)global_thread(); i < cells_of(box); i += BLOCKS * THREADS) {
        noise[i] = (float)(((double)splitmix64(i) * 0x1p-64 - 0.5) * sqrt(12.0));
    }
}

/* It keeps the variance. */
__global__ void blur(plain_box box, int axis, const float *from, float *to)
{
    const int64_t stride = stride_of(box, axis);
    for (int64_t i = (int64_t)global_thread(); i < cells_of(box); i += BLOCKS * THREADS) {
        const int at = (int)(i / stride % box.side);
        double sum = 0;
        double squares = 0;
        for (int offset = -KERNEL_RADIUS; offset <= KERNEL_RADIUS; offset++) {
            const double weight = exp(-offset * offset / (2 * PORE_SIGMA * PORE_SIGMA));
            sum += weight * from[i + (wrap(at + offset, box.side) - at) * stride];
            squares += weight * weight;
        }
        to[i] = (float)(sum / sqrt(squares));
    }
}

__global__ void threshold(plain_box box, const float *field, uint8_t *pores)
{
    for (int64_t i = (int64_t)global_thread(); i < cells_of(box); i += BLOCKS * THREADS) {
        pores[i] = field[i] > QUANTILE_60;
    }
}

struct medium {
    plain_box box;
    const uint8_t *pores;
    double solid_alpha;

    __device__ double alpha(int64_t i) const
    {
        return pores[i] ? 1 : solid_alpha;
    }

    /* To the wall at 1; it is also the right-hand side. */
    __device__ double inlet(int64_t i) const
    {
        return i % box.side == 0 ? 2 * alpha(i) : 0;
    }

    /* Returns the diagonal, and the product with `x` unless that is NULL. */
    __device__ double apply(int64_t i, const double *x, double *product) const
    {
        double diagonal = inlet(i) + (i % box.side == box.side - 1 ? 2 * alpha(i) : 0);
        double neighbours = 0;
        for (int face = 0; face < 2 * box.dimensions; face++) {
            const int64_t stride = stride_of(box, face / 2);
            const int step = face % 2 * 2 - 1;
            const int next = (int)(i / stride % box.side) + step;
            if (next >= 0 && next < box.side && alpha(i) > 0) {
                const double conductance =
                    2 * alpha(i) * alpha(i + step * stride) / (alpha(i) + alpha(i + step * stride));
                diagonal += conductance;
                neighbours += x != nullptr ? conductance * x[i + step * stride] : 0;
            }
        }
        *product = x != nullptr ? diagonal * x[i] - neighbours : 0;
        return diagonal;
    }
};

struct vectors {
    double *solution;
    double *residual;
    double *direction;
    double *response;
    double *inverse_diagonal;
};

__device__ void add_to_total(double *total, double value)
{
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
        value += __shfl_down_sync(UINT32_MAX, value, distance);
    }
    if (threadIdx.x % warpSize == 0) {
        atomicAdd(total, value);
    }
}

__global__ void start(medium porous, vectors v, double *product)
{
    double sum = 0;
    for (int64_t i = (int64_t)global_thread(); i < cells_of(porous.box); i += BLOCKS * THREADS) {
        double unused = 0;
        const double diagonal = porous.apply(i, nullptr, &unused);
        v.inverse_diagonal[i] = diagonal > 0 ? 1 / diagonal : 0;
        v.residual[i] = porous.inlet(i);
        v.direction[i] = v.inverse_diagonal[i] * v.residual[i];
        sum += v.residual[i] * v.direction[i];
    }
    add_to_total(product, sum);
}

__global__ void respond(medium porous, vectors v, double *curvature)
{
    double sum = 0;
    for (int64_t i = (int64_t)global_thread(); i < cells_of(porous.box); i += BLOCKS * THREADS) {
        porous.apply(i, v.direction, &v.response[i]);
        sum += v.direction[i] * v.response[i];
    }
    add_to_total(curvature, sum);
}

/* `sums` has this step's product of the residual with itself over the diagonal, its curvature, and the next
 * product. */
__global__ void advance(int64_t cells, vectors v, double *sums)
{
    const double length = sums[0] / sums[1];
    double sum = 0;
    for (int64_t i = (int64_t)global_thread(); i < cells; i += BLOCKS * THREADS) {
        v.solution[i] += length * v.direction[i];
        v.residual[i] -= length * v.response[i];
        sum += v.residual[i] * v.residual[i] * v.inverse_diagonal[i];
    }
    add_to_total(&sums[2], sum);
}

__global__ void turn(int64_t cells, vectors v, const double *sums)
{
    for (int64_t i = (int64_t)global_thread(); i < cells; i += BLOCKS * THREADS) {
        v.direction[i] = v.inverse_diagonal[i] * v.residual[i] + sums[2] / sums[0] * v.direction[i];
    }
}

__global__ void sum_inflow(medium porous, const double *solution, double *inflow)
{
    double sum = 0;
    for (int64_t i = (int64_t)global_thread(); i < cells_of(porous.box); i += BLOCKS * THREADS) {
        sum += porous.inlet(i) * (1 - solution[i]);
    }
    add_to_total(inflow, sum);
}

double fetch(const double *on_device)
{
    double value = 0;
    check(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

} // namespace

void make_pores(plain_box box, uint8_t *pores)
{
    float *field = allocate<float>(cells_of(box));
    float *spare = allocate<float>(cells_of(box));
    fill_noise<<<BLOCKS, THREADS>>>(box, field);
    for (int axis = 0; axis < box.dimensions; axis++) {
        blur<<<BLOCKS, THREADS>>>(box, axis, field, spare);
        std::swap(field, spare);
    }
    threshold<<<BLOCKS, THREADS>>>(box, field, reinterpret_cast<uint8_t *>(spare));
    check(cudaMemcpy(pores, spare, cells_of(box), cudaMemcpyDeviceToHost));
    check(cudaFree(field));
    check(cudaFree(spare));
}

porous_baseline baseline_diagonal_cg(plain_box box, const uint8_t *pores, double solid_alpha,
                                     double max_seconds)
{
    constexpr int MAX_STEPS = 1 << 18;
    const int64_t cells = cells_of(box);
    uint8_t *const on_device = allocate<uint8_t>(cells);
    double *const arrays = allocate<double>(5 * cells);
    double *const all_sums = allocate<double>(2 * MAX_STEPS + 2 * STEPS_BETWEEN_TESTS + 2);
    check(cudaMemcpy(on_device, pores, cells, cudaMemcpyHostToDevice));
    const medium porous = {box, on_device, solid_alpha};
    const vectors v = {arrays, arrays + cells, arrays + 2 * cells, arrays + 3 * cells, arrays + 4 * cells};

    double *sums = all_sums;
    porous_baseline found = {seconds_of([&] { start<<<BLOCKS, THREADS>>>(porous, v, sums); }), false, 0};
    const double goal = 1e-16 * fetch(sums);
    while (!found.has_converged && found.seconds < max_seconds && sums < all_sums + 2 * MAX_STEPS) {
        found.seconds += seconds_of([&] {
            for (int step = 0; step < STEPS_BETWEEN_TESTS; step++, sums += 2) {
                respond<<<BLOCKS, THREADS>>>(porous, v, sums + 1);
                advance<<<BLOCKS, THREADS>>>(cells, v, sums);
                turn<<<BLOCKS, THREADS>>>(cells, v, sums);
            }
        });
        found.has_converged = fetch(sums) <= goal;
    }
    sum_inflow<<<BLOCKS, THREADS>>>(porous, v.solution, sums + 1);
    found.effective_alpha = fetch(sums + 1) * box.side * box.side / (double)cells;
    check(cudaFree(on_device));
    check(cudaFree(arrays));
    check(cudaFree(all_sums));
    return found;
}
