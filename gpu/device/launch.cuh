/* What kernels and their launchers have in common. */
#pragma once

#include "gpu/device/cuda.h"
#include "gpu/device/device.h"
#include "gpu/device/warp.cuh"

#include <cuda_runtime.h>
#include <stdlib.h>

constexpr int BLOCK_THREADS = 256;
constexpr int MAX_RESIDENT_THREADS = 2048; /* of a multiprocessor; some hold fewer, and take more waves */

/* The shared memory that a block gets unasked, and the most that every supported card allows it. */
constexpr size_t USUAL_SHARED_BYTES = 48 << 10;
constexpr size_t MAX_SHARED_BYTES = 64 << 10;

static inline void check_launch(device_stream *stream)
{
    cuda_check(stream, cudaGetLastError());
}

/* Launches a kernel that strides over `count` items, with enough blocks to fill any card. */
template <typename... Parameters, typename... Arguments>
static void launch_striding(device_stream *stream, int64_t count, void (*kernel)(Parameters...),
                            Arguments... arguments)
{
    const unsigned blocks = lesser(divide_up(count, BLOCK_THREADS),
                                   (int64_t)stream->processors * MAX_RESIDENT_THREADS / BLOCK_THREADS);
    kernel<<<blocks, BLOCK_THREADS, 0, stream->cuda>>>(arguments...);
    check_launch(stream);
}

/* The most that this card allows a block. A test may set a lower limit, to try what smaller cards run. */
static inline size_t shared_bytes_allowed()
{
    static const char *const pretended_kib = getenv("GPUSIM_MAX_SHARED_KIB");
    int index = 0;
    int bytes = 0;
    cudaGetDevice(&index);
    cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, index);
    return pretended_kib != nullptr ? lesser(strtol(pretended_kib, nullptr, 10) << 10, bytes) : bytes;
}

/* Of dynamic shared memory. It fails past a pretended limit too, as the card itself would. */
template <typename Kernel> static void allow_shared_bytes(device_stream *stream, Kernel kernel, size_t bytes)
{
    cudaFuncAttributes attributes = {};
    cuda_check(stream, cudaFuncGetAttributes(&attributes, kernel));
    const bool fits = attributes.sharedSizeBytes + bytes <= shared_bytes_allowed();
    cuda_check(stream,
               fits ? cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes)
                    : cudaErrorLaunchOutOfResources);
}

/* How many blocks of this kernel the device holds at once. */
template <typename Kernel>
static int resident_blocks(device_stream *stream, Kernel kernel, int block_threads, size_t shared_bytes = 0)
{
    int each = 0;
    cuda_check(stream,
               cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, block_threads, shared_bytes));
    return stream->processors * each;
}
