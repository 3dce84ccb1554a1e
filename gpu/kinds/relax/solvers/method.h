/* A way to improve a problem's solution. */
#pragma once

#include "gpu/kinds/relax/problem.h"

typedef struct {
    size_t state_size; /* the state is allocated zeroed */

    /*
     * Unless `residual` is NULL, each leaves the peaks of a task_residual there, on the device. Failures go
     * into the stream's fault.
     */
    void (*create)(void *state, relax_problem *problem, relax_reduction *residual);
    void (*advance)(void *state, relax_problem *problem, uint64_t iterations, relax_reduction *residual);

    /* After something else has changed the solution or the load. */
    void (*restart)(void *state, relax_problem *problem, relax_reduction *residual);

    /* For multigrid alone: about the largest change of u in the last cycle, before u was rounded. */
    double (*last_step)(void *state, relax_problem *problem);

    /*
     * A method that has this always converges quickly, so steps that stop shrinking are its own rounding
     * noise. This has it go on with a correction to u, whose rounding is smaller. May be NULL.
     */
    void (*refine)(void *state, relax_problem *problem);

    /* Saves or restores what it carries between iterations, after the solution has been. May be NULL. */
    bool (*transfer)(void *state, relax_problem *problem, checkpoint *saved);

    void (*destroy)(void *state); /* may be NULL */
} solving_method;

extern const solving_method SWEEPING_METHOD;  /* Jacobi or SOR, as the spec says */
extern const solving_method MULTIGRID_METHOD; /* for uniform coefficients */
extern const solving_method CONJUGATE_METHOD; /* multigrid for any */

static inline bool checkpoint_array(checkpoint *saved, const relax_problem *problem, void *array,
                                    grid_shape shape)
{
    return checkpoint_device(saved, array,
                             (size_t)shape_values(shape) * grid_value_bytes(&problem->spec->grid));
}

/* Red-black sweeps, in fused passes where there are any. Those swap `solution` and `spare`. */
void sweep_red_black(relax_problem *problem, const relax_level *level, void **solution, void **spare,
                     const void *load, uint64_t sweeps);
