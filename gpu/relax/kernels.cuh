/* The kernels for uniform coefficients that cuda.cu chooses among. */
#pragma once

#include "gpu/device/launch.cuh"
#include "gpu/relax/backend.h"
#include "gpu/relax/real.h"

/* Jacobi on a 2-D grid that one block can hold in its registers. */
bool IN_PRECISION(chip_holds)(const relax_level *level);
void IN_PRECISION(chip_run)(device_stream *stream, const relax_task *jacobi);

/* The same on a grid of middling size, a block to each window of it. The sweeps are 0 for any other grid. */
int IN_PRECISION(windows_sweeps)(const relax_level *level);
void IN_PRECISION(windows_run)(device_stream *stream, const fused_pass *pass);

/* Fused passes in 2-D. */
int IN_PRECISION(strips_sweeps)(fusion type);
void IN_PRECISION(strips_run)(device_stream *stream, const fused_pass *pass);

/* Fused passes in 3-D. */
int IN_PRECISION(slabs_sweeps)(const relax_level *level, fusion type);
void IN_PRECISION(slabs_run)(device_stream *stream, const fused_pass *pass);
