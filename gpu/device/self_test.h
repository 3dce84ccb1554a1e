/* The kernel that proves that the GPU works, and that this build has code for it. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t self_test_load_kernel(void);

/* Adds 1 to a word in the GPU's memory. */
cudaError_t self_test_increment(cudaStream_t stream, uint32_t *word);

#ifdef __cplusplus
}
#endif
