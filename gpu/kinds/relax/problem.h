/* A spec's problem on the device, as L solution = load, and the means to work on it. */
#pragma once

#include "gpu/kinds/relax/backend.h"
#include "gpu/kinds/relax/ops/tasks.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/relax/spec.h"

typedef struct {
    job_run *run;
    const relax_spec *spec;
    const relax_backend *backend;

    relax_level level;
    void *solution;
    void *load;
    void *spare; /* holds nothing between iterations */
    wall_data walls;

    bool is_centred;     /* it is singular and to be solved, so the load and the solution have mean 0 */
    double mean_removed; /* from the load */
    double largest_load; /* which is the residual of u = 0 */
    double load_squares; /* their sum, without the part from Dirichlet walls, whose rounding is harmless */

    /* The error in u that a method should be able to get down to; 0 if only the residual counts. */
    double wanted_error;

    /* Set by a method whose residual can look like rounding while its last step was still a real one. */
    bool is_moving;

    relax_tally *tally;
    relax_tally *tally_parts;
    void **allocations;
    size_t allocation_count;
} relax_problem;

/* Gives the problem its back end and its three fields, all 0. */
bool problem_open(relax_problem *problem, job_run *run);
void problem_close(relax_problem *problem);

/* Zeroed device memory that lasts until the problem is closed; or NULL, and the stream has a fault. */
void *problem_allocate(relax_problem *problem, size_t bytes);
void *problem_allocate_array(relax_problem *problem, grid_shape shape);
void *problem_copy_of(relax_problem *problem, const void *from, size_t bytes);

/* Releases all that was allocated since `allocation_count` had this value. */
void problem_release_from(relax_problem *problem, size_t first);

/* Between a small array and the host's doubles, whatever the job's precision. */
void problem_read_doubles(relax_problem *problem, double *to, const void *array, int64_t count);
void problem_write_doubles(relax_problem *problem, void *array, const double *from, int64_t count);

bool problem_is_sound(const relax_problem *problem);
double problem_epsilon(const relax_problem *problem);

/* Whether a constant may be added to any solution. */
bool problem_is_singular(const relax_problem *problem);

void problem_run(relax_problem *problem, relax_task task);

/* Leaves the task's tally on the device, without waiting. */
void problem_tally_into(relax_problem *problem, relax_task task, relax_tally *on_device);

/* These wait. After a fault they give zeros. */
relax_tally problem_read_tally(relax_problem *problem, const relax_tally *on_device);
relax_tally problem_tally(relax_problem *problem, relax_task task);

/* Subtracts a field's mean from it, and returns that. */
double problem_centre(relax_problem *problem, void *field);

/* The largest magnitude in the tally of a task_summarise. */
double summary_magnitude(relax_tally summary);
double problem_magnitude(relax_problem *problem, grid_shape shape, void *field);

static inline void swap_arrays(void **a, void **b)
{
    void *const first = *a;
    *a = *b;
    *b = first;
}
