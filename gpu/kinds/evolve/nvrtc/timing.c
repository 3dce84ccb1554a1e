#include "gpu/kinds/evolve/nvrtc/timing.h"

#include <math.h>

static const double CYCLES_A_SECOND = 1.75e9;
static const double BYTES_A_CYCLE = 12; /* to and from memory, for one multiprocessor */
static const double CACHED_BYTES = 24e6;
static const double LAUNCH_SECONDS = 2.5e-6;

/* For a cell, in cycles of a scheduler. */
static const double INTERPRETED_INSTRUCTION_CYCLES = 12;
static const double INTERPRETED_CALL_CYCLES = 80;
static const double FINDING_CELL_CYCLES = 70;
static const double LOAD_CYCLES = 5;

double overlapped(double one, double other)
{
    return cbrt(one * one * one + other * other * other);
}

double launch_seconds(const job_outline *job, double cycles, double values_moved, int arrays)
{
    const double value_bytes = 4 * words_of(job->model);
    const bool is_cached = value_bytes * arrays * (double)shape_cells(job->model->box.shape) < CACHED_BYTES;
    const double memory_cycles =
        values_moved * value_bytes / (BYTES_A_CYCLE * job->processors) / (is_cached ? 2 : 1);
    return overlapped(cycles, memory_cycles) / CYCLES_A_SECOND + LAUNCH_SECONDS;
}

double unfused_seconds(const job_outline *job, bool is_compiled)
{
    const double cells = (double)shape_cells(job->model->box.shape);
    const double warps = fmax(cells / (WARP_LANES * SCHEDULERS * job->processors), 4);
    double seconds = 0;
    for (const program_summary *stage = job->stages; stage < job->stages + job->model->stage_count; stage++) {
        const double overhead = is_compiled ? LOAD_CYCLES * stage->loads
                                            : INTERPRETED_INSTRUCTION_CYCLES * stage->program->count +
                                                  INTERPRETED_CALL_CYCLES * stage->calls;
        const double cycles = FINDING_CELL_CYCLES + words_of(job->model) * (stage->weight + overhead);
        const int arrays = stage->loaded_arrays + stage->stored_arrays;
        seconds += launch_seconds(job, warps * cycles, cells * arrays, arrays);
    }
    return seconds;
}
