/* What a back end of `relax` provides, in one precision. Every function queues its work on the stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/relax/ops/task.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SMALL_RANGE_CELLS = 4096, /* up to which one block is quicker than a launch for each phase */
    MAX_TASKS_TOGETHER = 96,
    CORRECTING_SWEEPS = 3 /* in a fused pass of multigrid */
};

/* Several tasks in one pass over memory, with the same result in every bit. */
typedef enum {
    FUSED_JACOBI,
    FUSED_RED_BLACK,
    FUSED_DESCENT,    /* where coefficients vary: red-black sweeps from 0, and their residual's restriction */
    FUSED_ASCENT,     /* likewise: prolong, and sweep backwards */
    FUSED_CORRECTION, /* prolong, and CORRECTING_SWEEPS red-black sweeps */
    FUSED_CYCLE,      /* the same, then the residual's peaks and its restriction to a grid halved both ways */
    FUSED_RESTRICTION /* in 3-D: the residual's peaks, and its restriction to a grid halved all ways */
} fusion;

typedef struct {
    fusion type;
    int sweeps;
    relax_level level;
    void *to;
    const void *from; /* not `to`; NULL for 0, in a correction or where the coefficients vary */
    const void *load;
    bool is_backwards; /* only where they vary */

    grid_transfer transfer;
    cell_aggregates nodes; /* in its place, unless `labels` is NULL */
    const void *correction;
    void *coarse_load;
    relax_reduction *reduction;
} fused_pass;

typedef struct {
    void (*run)(device_stream *stream, const relax_task *task);

    /* Tasks of CYCLE_OPERATIONS with small ranges, from the device's memory, one after another. */
    void (*run_together)(device_stream *stream, const relax_task *tasks, int count);

    /* How many of the sweeps wanted one such pass makes on this level, or 0 where tasks must do the work. */
    int (*fused_sweeps)(const relax_level *level, fusion type, int64_t wanted);
    void (*run_fused)(device_stream *stream, const fused_pass *pass);
} relax_backend;

extern const relax_backend RELAX_ON_CPU_fp32;
extern const relax_backend RELAX_ON_CPU_fp64;
extern const relax_backend RELAX_ON_CUDA_fp32;
extern const relax_backend RELAX_ON_CUDA_fp64;

#ifdef __cplusplus
}
#endif
