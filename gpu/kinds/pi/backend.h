#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/pi/points.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each adds the points inside, of `count` segments from `first`, to the plan's totals. */
typedef void pi_backend(device_stream *stream, const pi_plan *plan, uint64_t first, uint64_t count);

pi_backend pi_count_on_cpu;
pi_backend pi_count_on_cuda;

enum {
    PI_CPU_BATCH = 64 /* the segments that a core draws in step: enough vectors to hide their latency */
};

#ifdef __cplusplus
}
#endif
