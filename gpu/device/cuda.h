#pragma once

#include "gpu/device/types.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Records an error as the stream's fault, unless it has one. Returns whether the call succeeded. */
bool cuda_check(device_stream *stream, cudaError_t status);

#ifdef __cplusplus
}
#endif
