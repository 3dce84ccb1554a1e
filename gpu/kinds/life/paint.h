#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/runtime/simulation.h"

/* Puts the job's pattern on an empty board. */
bool life_paint_pattern(const life_backend *kernels, const life_board *board, job_run *run);
