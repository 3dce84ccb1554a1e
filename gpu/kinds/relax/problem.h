/* A spec's problem on the device, as L solution = load, and the means to work on it. */
#pragma once

#include "gpu/grid/loader.h"
#include "gpu/kinds/relax/backend.h"
#include "gpu/kinds/relax/ops/tasks.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/relax/traits.h"

typedef struct {
    job_run *run;
    const relax_spec *spec;
    const relax_backend *backend;

    grid_loader loader;

    relax_level level;
    void *solution;
    void *load;  /* NULL where it is only the walls' part, and memory is worth more than making it again */
    void *spare; /* holds nothing between iterations */
    wall_data walls;

    /* For the report. */
    relax_level whole_level;    /* whose links to fixed cells are not closed */
    void *film_shares[AXES][2]; /* of Robin walls, as task_add_film leaves them; else NULL */
    double *region_values;      /* on the device */
    int64_t excluded;           /* cells */
    double mean_alpha;          /* over all cells, with `through` */

    /* Of the open faces. */
    double min_alpha;
    double max_alpha;

    bool needs_aggregates;         /* from the start, or since the quicker cycle proved slow */
    struct aggregates *aggregates; /* once they have been needed */

    /*
     * A constant may be added to u: over the whole of a singular problem, or over each floating piece, as
     * aggregates.h defines those. No problem is marked as both.
     */
    bool is_singular;
    bool may_have_floating_pieces;
    bool has_floating_pieces;
    bool floating_pieces_move; /* else their load and u are 0, and stay so */

    bool is_centred; /* it is to be solved, so the load and u have mean 0 wherever u may take a constant */
    double mean_removed; /* from the load */
    double largest_load; /* which is the residual of u = 0 */
    double load_squares; /* their sum, without the part from Dirichlet walls, whose rounding is harmless */

    /* The error in u that a method should be able to get down to; 0 if only the residual counts. */
    double wanted_error;

    /* Set by a method whose residual can look like rounding while its last step was still a real one. */
    bool is_moving;

    relax_reduction *reduction;
    relax_reduction *reduction_parts;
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

/* Releases one array early, and makes its pointer NULL. */
void problem_release(relax_problem *problem, void **array);

/* Releases all that was allocated since `allocation_count` had this value. */
void problem_release_from(relax_problem *problem, size_t first);

/* Zeroes an array of the cells. */
void problem_clear(relax_problem *problem, void *field);

bool problem_is_ok(const relax_problem *problem);
double problem_epsilon(const relax_problem *problem);

void problem_run(relax_problem *problem, relax_task task);
void problem_run_fused(relax_problem *problem, const fused_pass *pass);

/* Leaves the task's reduction on the device, without waiting. */
void problem_reduce_into(relax_problem *problem, relax_task task, relax_reduction *on_device);

/* These wait. After a fault they give zeros. */
relax_reduction problem_read_reduction(relax_problem *problem, const relax_reduction *on_device);
relax_reduction problem_reduce(relax_problem *problem, relax_task task);
void problem_reduce_all(relax_problem *problem, relax_task task, relax_reduction found[MAX_TASK_REDUCTIONS]);

/* Whether a wall of this type has a value or derivative that may be other than 0. */
bool problem_has_wall_data(const relax_problem *problem, wall_type type);

/* Adds the walls' part to a load. */
void problem_fold_walls(relax_problem *problem, void *load);

/* Leaves the peaks of the solution's residual on the device. `to` may be NULL. It may overwrite the spare. */
void problem_find_residual(relax_problem *problem, void *to, relax_reduction *on_device);

/* Over the free cells. */
relax_reduction problem_summarise_solution(relax_problem *problem);

/* The largest magnitude in the reduction of a task_summarise. */
double summary_magnitude(relax_reduction summary);
double problem_magnitude(relax_problem *problem, grid_shape shape, void *field);

static inline void swap_arrays(void **a, void **b)
{
    void *const first = *a;
    *a = *b;
    *b = first;
}
