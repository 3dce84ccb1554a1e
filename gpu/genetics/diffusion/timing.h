/* How long a program's instructions should take, in microseconds. It is used to arrange and slice the work.
 */
#pragma once

#include "gpu/genetics/diffusion/backend.h"

typedef struct {
    const diffusion_backend *backend;
    int processors;
} device_speed;

typedef struct {
    double latency; /* of the finest solve, on one processor */
    double load;    /* what all three add to the time of a full device */
} instruction_time;

instruction_time time_among_solves(const device_speed *speed, const stage *current);

/* Of one pass, on all processors. */
double time_of_shared_pass(const device_speed *speed, const stage *current, int resolution);

/* Of all its passes, likewise. */
double time_alone(const device_speed *speed, const diffusion_program *program);

/* Whether a program should have the whole device, when so many like it are waiting. */
bool should_run_alone(const device_speed *speed, const diffusion_program *program, int waiting);
