/* What a back end of `population` provides. Every function queues its work on the stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/population/ops/expected.h"
#include "gpu/kinds/population/ops/join.h"
#include "gpu/kinds/population/ops/load.h"
#include "gpu/kinds/population/ops/sort.h"
#include "gpu/kinds/population/ops/start.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void expectation_pass(device_stream *stream, const expectation *plan, int64_t first, int64_t end);

typedef struct {
    /* For each processor. */
    int64_t births_per_slice;
    int64_t terms_per_chunk; /* of a sample's sums, between checks for a cancel */

    void (*run_span)(device_stream *stream, const span *plan);
    void (*sort_by_birth)(device_stream *stream,
                          const sort_plan *plan); /* NULL if the host can reach the lists */

    /* The rest take the mutations, or the last the rows, from `first` up to, but not including, `end`. */
    void (*initialise)(device_stream *stream, const start_plan *plan, int64_t first, int64_t end);
    void (*join)(device_stream *stream, const join_plan *plan, int64_t first, int64_t end);
    void (*add_load)(device_stream *stream, const load_plan *plan, int64_t first, int64_t end);
    void (*sample)(device_stream *stream, const sampling *plan, int64_t first, int64_t end);
    expectation_pass *add_to_rows;
    expectation_pass *add_to_spectrum;
} population_backend;

extern const population_backend POPULATION_ON_CPU;
extern const population_backend POPULATION_ON_CUDA;

#ifdef __cplusplus
}
#endif
