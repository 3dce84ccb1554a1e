/* The loop that advances a job in slices of about 10 ms, and saves it between them. */
#pragma once

#include "gpu/runtime/checkpoints.h"

/* Runs the steps that are left. False if the job has failed, been stopped or parked. */
bool slices_run(job_run *run, const simulation *kind, void *state, checkpoints *saves);
