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
static const double LOAD_CYCLES = 6;
static const double DRAW_CYCLES = 160; /* a thread with one cell uses a quarter of a Philox block */

/* However few the cells. */
static const double INTERPRETED_INSTRUCTION_LATENCY = 250;
static const double INTERPRETED_CALL_LATENCY = 300;
static const double STAGE_START_LATENCY = 1500;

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

/* The walls that name the time, which are worked out again for a stage that reads across them. */
static int timed_walls(const evolve_model *model, const program_summary *stage)
{
    int count = 0;
    for (int array = 0; array < array_of(model->field_count, COPY_NOW); array++) {
        for (int wall = 0; wall < 2 * AXES; wall++) {
            count += stage->arrays[array].reach[wall / 2] > 0 &&
                     model->fields[field_of(array)].walls[wall / 2][wall % 2].names_time;
        }
    }
    return count;
}

double unfused_seconds(const job_outline *job, bool is_compiled)
{
    const double cells = (double)shape_cells(job->model->box.shape);
    const double warps = cells / (WARP_LANES * SCHEDULERS * job->processors);
    double seconds = 0;
    for (const program_summary *stage = job->stages; stage < job->stages + job->model->stage_count; stage++) {
        const int instructions = stage->program->count;
        const double overhead = is_compiled ? LOAD_CYCLES * stage->loads
                                            : INTERPRETED_INSTRUCTION_CYCLES * instructions +
                                                  INTERPRETED_CALL_CYCLES * stage->calls;
        const double issue = FINDING_CELL_CYCLES +
                             words_of(job->model) * (stage->weight + overhead + DRAW_CYCLES * stage->draws);
        const double latency = is_compiled ? 0
                                           : INTERPRETED_INSTRUCTION_LATENCY * instructions +
                                                 INTERPRETED_CALL_LATENCY * stage->calls;
        const int arrays = stage->loaded_arrays + stage->stored_arrays;
        seconds += launch_seconds(job, STAGE_START_LATENCY + latency + warps * issue, cells * arrays, arrays);
        seconds += 2 * LAUNCH_SECONDS * timed_walls(job->model, stage);
    }
    return seconds;
}
