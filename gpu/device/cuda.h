#pragma once

#include "gpu/device/device.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Records an error as the stream's fault, unless it has one. Returns whether the call succeeded. */
bool cuda_check(device_stream *stream, cudaError_t status);

/* The kernel of the self-test. */
cudaError_t cuda_load_increment(void);
void cuda_increment(device_stream *stream, uint32_t *word);

#ifdef __cplusplus
}
#endif
