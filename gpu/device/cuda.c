/* A GPU as a device. Nothing here uses cudaMalloc or the default stream, which would stall other streams. */
#include "gpu/device/cuda.h"

#include "gpu/device/driver.h"
#include "gpu/device/self_test.h"
#include "protocol/base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A slice that has read its own result is over already, and sleeping would cost more than this. */
static const double SPIN_SECONDS = 50e-6;

/* A blocking wait leaves the GPU idle for up to a millisecond after a slice, so we poll, with short sleeps.
 */
static const struct timespec POLL_INTERVAL = {.tv_nsec = 20000};

/* More than our context takes. It counts as available, so on a card of our own no job waits for it. */
static const uint64_t CONTEXT_BYTES = UINT64_C(3) << 29;

static bool succeeded(cudaError_t status, failure *why)
{
    if (status == cudaSuccess) {
        return true;
    }
    cudaGetLastError(); /* or the next launch on this thread would report it again */
    const failure_code code = status == cudaErrorMemoryAllocation ? FAIL_OUT_OF_MEMORY : FAIL_DEVICE_FAULT;
    return fail(why, code, NULL, "CUDA: %s", cudaGetErrorString(status));
}

bool cuda_check(device_stream *stream, cudaError_t status)
{
    failure later;
    return succeeded(status, stream->fault.code == FAIL_NONE ? &stream->fault : &later);
}

static void explain_no_gpu(cudaError_t status, failure *why)
{
    int driver = 0; /* 1000 * major + 10 * minor, of the latest CUDA that it supports */
    cudaDriverGetVersion(&driver);
    if (status == cudaErrorStubLibrary || (status == cudaErrorInsufficientDriver && driver == 0)) {
        fail(why, FAIL_NOT_FOUND, NULL, "no NVIDIA driver is installed");
    } else if (status == cudaErrorNoDevice) {
        fail(why, FAIL_NOT_FOUND, NULL, "the NVIDIA driver shows no GPU");
    } else if (status == cudaErrorInsufficientDriver) {
        fail(why, FAIL_UNAVAILABLE, NULL,
             "the NVIDIA driver is for CUDA %d.%d, and this build needs one for CUDA %d; install a newer "
             "driver, "
             "or build with an older toolkit",
             driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    } else {
        fail(why, FAIL_DEVICE_FAULT, NULL, "CUDA error %d: %s%s", (int)status, cudaGetErrorString(status),
             status == cudaErrorSystemNotReady ? "; is nvidia-fabricmanager running?" : "");
    }
}

static int count(failure *why)
{
    /* Read when CUDA starts: load every kernel now, not in some job's timing, and keep streams apart. */
    setenv("CUDA_MODULE_LOADING", "EAGER", false);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", false);

    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (status != cudaSuccess || devices == 0) {
        explain_no_gpu(status != cudaSuccess ? status : cudaErrorNoDevice, why);
        return 0;
    }
    return devices;
}

static bool lacks_code(cudaError_t status)
{
    return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
           status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilerNotFound ||
           status == cudaErrorJitCompilationDisabled;
}

/* Makes the context. Code that is missing may show there, or only when a kernel is asked for. */
static bool load_kernels(int index, const struct cudaDeviceProp *card, failure *why)
{
    cudaError_t status = cudaSetDevice(index);
    if (status == cudaSuccess) {
        status = self_test_load_kernel();
    }
    if (lacks_code(status)) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "this build has no code that the %s (sm_%d%d) can run: %s",
                    card->name, card->major, card->minor, cudaGetErrorString(status));
    }
    return succeeded(status, why);
}

static bool check_memory_pools(const struct cudaDeviceProp *card, failure *why)
{
    return card->memoryPoolsSupported ||
           fail(why, FAIL_UNSUPPORTED, NULL,
                "the %s has no CUDA memory pools; a vGPU has them only with unified memory", card->name);
}

static bool open_gpu(device *opened, failure *why)
{
    struct cudaDeviceProp properties;
    cudaMemPool_t pool = NULL;
    uint64_t keep_all = UINT64_MAX; /* until the device is idle; see trim */
    if (count(why) == 0 || !succeeded(cudaGetDeviceProperties(&properties, opened->index), why) ||
        !load_kernels(opened->index, &properties, why) || !check_memory_pools(&properties, why) ||
        !succeeded(cudaDeviceGetPCIBusId(opened->pci_bus_id, sizeof opened->pci_bus_id, opened->index),
                   why) ||
        !succeeded(cudaDeviceGetDefaultMemPool(&pool, opened->index), why) ||
        !succeeded(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all), why)) {
        return false;
    }
    snprintf(opened->name, sizeof opened->name, "%s", properties.name);
    opened->memory_total = properties.totalGlobalMem;
    opened->shares_page_tables = properties.pageableMemoryAccessUsesHostPageTables;
    opened->architecture = 10 * properties.major + properties.minor;
    opened->processors = properties.multiProcessorCount;
    return true;
}

static uint64_t available(const device *asked)
{
    size_t free_bytes = 0;
    size_t total = 0;
    uint64_t pooled = 0;
    cudaMemPool_t pool = NULL;
    failure why;
    if (!succeeded(cudaMemGetInfo(&free_bytes, &total), &why) ||
        !succeeded(cudaDeviceGetDefaultMemPool(&pool, asked->index), &why) ||
        !succeeded(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &pooled), &why)) {
        return asked->memory_total; /* a job or the self-test will find the fault */
    }
    return free_bytes + pooled + CONTEXT_BYTES;
}

static void trim(const device *idle)
{
    cudaMemPool_t pool = NULL;
    if (cudaDeviceGetDefaultMemPool(&pool, idle->index) == cudaSuccess) {
        cudaMemPoolTrimTo(pool, 0);
    }
}

static void open_stream(device_stream *stream)
{
    int lowest = 0;
    int highest = 0;
    cuda_check(stream, cudaSetDevice(stream->owner->index));
    cuda_check(stream, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    cuda_check(stream, cudaStreamCreateWithPriority(&stream->cuda, cudaStreamNonBlocking,
                                                    stream->fills_device ? lowest : highest));
    cuda_check(stream, cudaEventCreate(&stream->cuda_events[0]));
    cuda_check(stream, cudaEventCreate(&stream->cuda_events[1]));
}

static void close_stream(device_stream *stream)
{
    for (int k = 0; k < 2; k++) {
        if (stream->cuda_events[k] != NULL) {
            cuda_check(stream, cudaEventDestroy(stream->cuda_events[k]));
        }
    }
    if (stream->cuda != NULL) {
        cuda_check(stream, cudaStreamSynchronize(stream->cuda));
        cuda_check(stream, cudaStreamDestroy(stream->cuda));
    }
}

static void clear(device_stream *stream, void *memory, size_t bytes)
{
    cuda_check(stream, cudaMemsetAsync(memory, 0, bytes, stream->cuda));
}

static void *allocate(device_stream *stream, size_t bytes)
{
    void *memory = NULL;
    if (!cuda_check(stream, cudaMallocAsync(&memory, bytes, stream->cuda))) {
        return NULL;
    }
    clear(stream, memory, bytes);
    return memory;
}

static void release(device_stream *stream, void *memory)
{
    cuda_check(stream, cudaFreeAsync(memory, stream->cuda));
}

static void wait_for(device_stream *stream)
{
    cuda_check(stream, cudaStreamSynchronize(stream->cuda));
}

/* Pageable memory is staged before this returns, unless the card can read it where it lies. */
static void copy(device_stream *stream, void *to, const void *from, size_t bytes)
{
    cuda_check(stream, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream->cuda));
    if (stream->owner->shares_page_tables) {
        wait_for(stream);
    }
}

static void increment(device_stream *stream, uint32_t *word)
{
    cuda_check(stream, self_test_increment(stream->cuda, word));
}

static void start_timer(device_stream *stream)
{
    cuda_check(stream, cudaEventRecord(stream->cuda_events[0], stream->cuda));
}

static double stop_timer(device_stream *stream)
{
    float milliseconds = 0;
    cuda_check(stream, cudaEventRecord(stream->cuda_events[1], stream->cuda));
    const double spin_until = stream->fills_device ? clock_seconds() + SPIN_SECONDS : INFINITY;
    cudaError_t status = cudaSuccess;
    while ((status = cudaEventQuery(stream->cuda_events[1])) == cudaErrorNotReady) {
        if (clock_seconds() > spin_until) {
            nanosleep(&POLL_INTERVAL, NULL);
        }
    }
    cuda_check(stream, status);
    cuda_check(stream, cudaEventElapsedTime(&milliseconds, stream->cuda_events[0], stream->cuda_events[1]));
    return milliseconds / 1e3;
}

const struct device_driver CUDA_DRIVER = {
    .count = count,
    .open = open_gpu,
    .available = available,
    .trim = trim,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .allocate = allocate,
    .release = release,
    .clear = clear,
    .copy = copy,
    .increment = increment,
    .wait = wait_for,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};
