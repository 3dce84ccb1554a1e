/* Proves that the GPU runs kernels, and that this build has code for it. */
#include "gpu/device/launch.cuh"

static __global__ void increment(uint32_t *word)
{
    ++*word;
}

cudaError_t cuda_load_increment(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, increment);
}

void cuda_increment(device_stream *stream, uint32_t *word)
{
    increment<<<1, 1, 0, stream->cuda>>>(word);
    check_launch(stream);
}
