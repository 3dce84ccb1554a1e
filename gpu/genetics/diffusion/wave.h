/* Components that are on the device together: many small ones, or one that has all its processors. */
#pragma once

#include "gpu/genetics/diffusion/component.h"
#include "gpu/genetics/diffusion/timing.h"

/* It grows, and is kept for later waves. */
typedef struct {
    void *memory;
    size_t bytes;
} kept_buffer;

typedef struct {
    int count; /* of the components; 0 between waves */
    bool is_alone;
    int instruction; /* the next */
    int solve;       /* these three only if it is alone */
    int pass;
    int item;
    double time_spent;
} wave_progress;

typedef struct {
    job_run *run;
    device_speed speed;
    int64_t cells;
    double *log_factorials;
    kept_buffer programs; /* these three on the device */
    kept_buffer workspace;
    kept_buffer spectra;
    kept_buffer staging;

    wave_progress progress;
    spectrum_component *const *components;
    diffusion_solve *solves; /* the finest of each component first, since those take longest */
    size_t workspace_bytes;
    instruction_time *times; /* for each instruction, over all components */
    int instruction_count;
    double total_time;
} solve_wave;

/* Fills a zeroed wave. Destroy it whether or not this succeeds. */
bool wave_create(solve_wave *wave, job_run *run, const sample_plan *sample);
void wave_destroy(solve_wave *wave);

/* How a wave should begin, with the first of these planned components, of so many that are waiting. */
wave_progress wave_choose(const solve_wave *wave, spectrum_component *const *components, int planned,
                          int waiting);

/* The components must stay in place until it ends. */
bool wave_begin(solve_wave *wave, spectrum_component *const *components, wave_progress progress);

/* Queues about `quota` microseconds of it, and returns how many. */
double wave_advance(solve_wave *wave, double quota);

static inline bool wave_is_over(const solve_wave *wave)
{
    return wave->progress.instruction >= wave->instruction_count;
}

/* Waits for a wave that is over, and fetches its spectra. */
bool wave_read(solve_wave *wave);

/* Solves its components from those, on the host. */
void wave_end(solve_wave *wave);

/* What is on the device, for a wave that has begun. */
bool wave_transfer(solve_wave *wave, checkpoint *saved);
