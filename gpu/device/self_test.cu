#include "gpu/device/self_test.h"

static __global__ void increment(uint32_t *word)
{
    ++*word;
}

cudaError_t self_test_load_kernel(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, increment);
}

cudaError_t self_test_increment(cudaStream_t stream, uint32_t *word)
{
    increment<<<1, 1, 0, stream>>>(word);
    return cudaGetLastError();
}
