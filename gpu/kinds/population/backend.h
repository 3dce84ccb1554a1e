/* What a back end of `population` provides. Every function queues its work on the stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/population/ops/sample.h"
#include "gpu/kinds/population/ops/start.h"
#include "gpu/kinds/population/ops/step.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int64_t births_per_slice; /* for each processor */

    /* `initialise` and `sample` take the mutations from `first` up to, but not including, `end`. */
    void (*initialise)(device_stream *stream, const start_plan *plan, int64_t first, int64_t end);
    void (*run_span)(device_stream *stream, const span *plan);
    void (*sample)(device_stream *stream, const sampling *plan, int64_t first, int64_t end);
} population_backend;

extern const population_backend POPULATION_ON_CPU;
extern const population_backend POPULATION_ON_CUDA;

#ifdef __cplusplus
}
#endif
