/* The specialised kernels that cuda.cu dispatches to. docs/kernels.md explains each. */
#pragma once

#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/grid/real.h"
#include "gpu/kinds/relax/backend.h"

/* Jacobi or red-black sweeps on a uniform 2-D grid that one block can hold in its registers. */
bool IN_PRECISION(fits_on_chip)(const relax_level *level);
void IN_PRECISION(run_on_chip)(device_stream *stream, const relax_task *sweeps);

/* A kernel that fuses several sweeps into one pass over memory. `max_sweeps` is 0 where it does not apply. */
struct fused_kernel {
    int (*max_sweeps)(const relax_level *level, fusion type);
    void (*run)(device_stream *stream, const fused_pass *pass);
};

/* For uniform coefficients. */
extern const fused_kernel IN_PRECISION(RELAX_WINDOWS);     /* sweeps of a 2-D grid of middling size */
extern const fused_kernel IN_PRECISION(RELAX_STRIPS);      /* 2-D */
extern const fused_kernel IN_PRECISION(RELAX_RELAY);       /* large 2-D; a multiple of RELAY_WARP_STAGES */
extern const fused_kernel IN_PRECISION(RELAX_SLABS);       /* 3-D */
extern const fused_kernel IN_PRECISION(RELAX_SEAMS);       /* red-black with an odd periodic axis */
extern const fused_kernel IN_PRECISION(RELAX_RELAY_SEAMS); /* the same, for the relay's longest pass */
extern const fused_kernel IN_PRECISION(RELAX_RESTRICTION); /* FUSED_RESTRICTION */

/* With varying coefficients: sweeps, and in 2-D FUSED_DESCENT and FUSED_ASCENT. */
extern const fused_kernel IN_PRECISION(RELAX_VARYING);
extern const fused_kernel IN_PRECISION(RELAX_HALF_CYCLES);

constexpr bool only_sweeps(fusion type)
{
    return type == FUSED_JACOBI || type == FUSED_RED_BLACK;
}

/* The stages of a pipeline that one sweep takes, where there is no odd periodic axis. */
constexpr __host__ __device__ int two_colour_stages(fusion type)
{
    return type == FUSED_JACOBI ? 1 : 2;
}

constexpr int STRIP_STAGES = 12; /* the pipeline depth of strips.cu */
constexpr int RELAY_STAGES = 28;
constexpr int RELAY_WARP_STAGES = 4; /* what 255 registers hold */
