/* What the baselines have in common. */
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

constexpr int THREADS = 256;
constexpr int STRIDING_BLOCKS = 1 << 15;

static inline void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "a baseline failed: %s\n", cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
}

template <typename Launch> double seconds_of(Launch launch)
{
    cudaEvent_t start;
    cudaEvent_t stop;
    float milliseconds = 0;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    check(cudaEventRecord(start));
    launch();
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(stop));
    return milliseconds / 1e3;
}

static inline __device__ uint64_t global_thread()
{
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}
