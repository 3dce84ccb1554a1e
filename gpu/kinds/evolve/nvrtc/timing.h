/* Estimates of time, with the rates of an H100's multiprocessor. They only ever choose between kernels. */
#pragma once

#include "gpu/device/warp_lanes.h"
#include "gpu/kinds/evolve/nvrtc/summary.h"

enum {
    SCHEDULERS = 4 /* of a multiprocessor, each of which issues one warp's instruction a cycle */
};

/* All that an estimate needs to know of a job and its GPU. */
typedef struct {
    const evolve_model *model;
    int processors;
    program_summary stages[EVOLVE_MAX_STAGES];
} job_outline;

/* 32-bit words in a value, which is also about what its arithmetic costs. */
static inline int words_of(const evolve_model *model)
{
    return model->is_single ? 1 : 2;
}

/* Of two things that overlap, but not wholly. */
double overlapped(double one, double other);

/* `cycles` are a multiprocessor's, and `arrays` those that the launch reads or writes. */
double launch_seconds(const job_outline *job, double cycles, double values_moved, int arrays);

/* Of one step, with a launch for each stage. */
double unfused_seconds(const job_outline *job, bool is_compiled);
