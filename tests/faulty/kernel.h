#pragma once

#include "gpu/device/device.h"

#ifdef __cplusplus
extern "C" {
#endif

void launch_illegal_access(device_stream *stream);

#ifdef __cplusplus
}
#endif
