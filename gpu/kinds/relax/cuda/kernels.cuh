/* The special kernels that cuda.cu chooses among. */
#pragma once

#include "gpu/device/launch.cuh"
#include "gpu/kinds/relax/backend.h"
#include "gpu/kinds/relax/ops/real.h"

/* Jacobi on a uniform 2-D grid that one block can hold in its registers. */
bool IN_PRECISION(chip_holds)(const relax_level *level);
void IN_PRECISION(chip_run)(device_stream *stream, const relax_task *jacobi);

/* A way to make fused passes. `max_sweeps` is 0 where it cannot. */
struct fused_kernel {
    int (*max_sweeps)(const relax_level *level, fusion type);
    void (*run)(device_stream *stream, const fused_pass *pass);
};

/* For uniform coefficients. */
extern const fused_kernel IN_PRECISION(RELAX_WINDOWS); /* Jacobi on a 2-D grid of middling size */
extern const fused_kernel IN_PRECISION(RELAX_STRIPS);  /* 2-D */
extern const fused_kernel IN_PRECISION(RELAX_RELAY);   /* 2-D, and always its most sweeps */
extern const fused_kernel IN_PRECISION(RELAX_SLABS);   /* 3-D */
extern const fused_kernel IN_PRECISION(RELAX_SEAMS);   /* red-black with an odd ring */

extern const fused_kernel IN_PRECISION(RELAX_VARYING); /* 2-D, for any others */

constexpr int STRIP_STAGES = 12; /* the most in a pass */
