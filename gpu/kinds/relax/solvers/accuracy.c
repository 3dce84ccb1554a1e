#include "gpu/kinds/relax/solvers/accuracy.h"

#include "gpu/kinds/relax/ops/report_tasks.h"

/* The promise that docs/relax.md makes of `converged`, in shares of u's range. */
static const double ALLOWED_ERROR[] = {[GRID_FP32] = 1e-3, [GRID_FP64] = 1e-5};
static const double ALLOWED_WITH_TOLERANCE = 1e-2;
static const double WANTED_ERROR_TIMES_CELLS_SQUARED = 1e-2;

/* A smaller range counts as this share of max|u|. */
static const double MIN_RANGE[] = {[GRID_FP32] = 1e-2, [GRID_FP64] = 1e-6};

static const double ROUNDING_EPSILONS = 8;
static const double FLUX_PER_RANGE = 0.5; /* of a smooth u, in a unit box */

/* The error wanted in u, as a share of the fall that would drive the same energy in the best conductor. */
static const double WANTED_SHARE_OF_FALL = 0.1;

typedef struct {
    double min;
    double max;
    double mean;
} value_range;

/* Over the free cells, of which there may be none. */
static value_range range_of(relax_problem *problem, void *field)
{
    const relax_level *const level = &problem->level;
    const relax_reduction summary =
        problem_reduce(problem, task_summarise_cells(level, field, NULL, 0, ROLE_FREE));
    if (summary.peaks[HIGHEST_VALUE] == -HUGE_VAL) {
        return (value_range){0};
    }
    const double weights =
        (double)shape_cells(level->shape) * radial_weight(level, level->shape.cells[1] / 2.0);
    return (value_range){-summary.peaks[NEGATED_LOWEST_VALUE], summary.peaks[HIGHEST_VALUE],
                         summary.sums[SUM_OF_VALUES] / weights};
}

static value_range range_of_lambda(relax_problem *problem)
{
    const relax_level *const level = &problem->level;
    if (level->lambdas == NULL) {
        return (value_range){level->lambda, level->lambda, level->lambda};
    }
    return range_of(problem, level->lambdas);
}

static double diagonal_squared(const grid_box *box)
{
    double sum = 0;
    for (int axis = 0; axis < box->dimensions; axis++) {
        sum += box->size[axis] * box->size[axis];
    }
    return sum;
}

/* 1 / the largest u that a load of 1 gives where alpha is 1; 0 if only lambda or Robin walls limit u. */
static double stiffness_of_box(const relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const grid_box *const box = &spec->grid.box;
    const bool is_held = problem->is_singular || problem->has_floating_pieces || spec->fixed.count > 0;
    double stiffness = is_held ? 1 / diagonal_squared(box) : 0;
    for (int wall = 0; wall < 2 * box->dimensions; wall++) {
        const int axis = wall / 2;
        if (box->walls[axis][wall % 2] == WALL_DIRICHLET && problem->film_shares[axis][wall % 2] == NULL) {
            stiffness = fmax(stiffness, 2 / (box->size[axis] * box->size[axis]));
        }
    }
    return stiffness;
}

/* The |lambda| that would take as much from a level u as the Robin walls do. */
static double absorption_of_films(const relax_spec *spec)
{
    double sum = 0;
    for (int wall = 0; wall < 2 * spec->grid.box.dimensions; wall++) {
        const grid_field *const film = grid_boundary_film(&spec->boundary, wall / 2, wall % 2);
        sum += film != NULL ? film->typical / spec->grid.box.size[wall / 2] : 0;
    }
    return sum;
}

static double longest_side(grid_shape shape)
{
    return (double)greater(shape.cells[0], greater(shape.cells[1], shape.cells[2]));
}

conditioning conditioning_of(relax_problem *problem)
{
    const relax_level *const level = &problem->level;
    const double side = longest_side(level->shape);
    const double weight = radial_weight(level, level->shape.cells[1] / 2.0);
    const value_range lambda = range_of_lambda(problem);
    const double stiffness = problem->min_alpha * stiffness_of_box(problem);
    const double absorption = fabs(lambda.mean) / weight + absorption_of_films(problem->spec);

    /* Rounding errors cancel least where all rows are alike. */
    const double usual_load = sqrt(problem->load_squares / (double)shape_cells(level->shape)) / weight;
    const double mean_rounding = problem_epsilon(problem) * usual_load / sqrt(side);
    const double flux_per_range =
        FLUX_PER_RANGE * problem->min_alpha * side / diagonal_squared(&problem->spec->grid.box);
    const double flux_rounding = problem_epsilon(problem) * flux_per_range / sqrt(side);

    const double mean_per_load = stiffness > 0 || absorption == 0 ? 0 : 1 / absorption;

    /* One cell with a large lambda pins its whole block on the coarser grids, however large the block. */
    const double pinning = lambda.min < lambda.max ? side : 1;

    /* A path through a medium with shapes may be of any length. */
    const bool is_plain_box = level->roles == NULL && !relax_has_shapes(problem->spec);
    return (conditioning){
        .contrast = pinning * problem->max_alpha / problem->min_alpha,
        .error_per_residual = is_plain_box ? 1 / (stiffness + fabs(lambda.max)) : INFINITY,
        .load_rounding = mean_rounding > 0 ? ROUNDING_EPSILONS * mean_rounding / (stiffness + absorption) : 0,
        .mean_drift = mean_per_load * flux_rounding,
        .mean_drift_per_residual =
            mean_per_load * problem_epsilon(problem) / sqrt((double)shape_cells(level->shape)),
    };
}

/* Aggregates hide no error, but the rounding of a good conductor's fluxes may. */
double understatement_of(const relax_problem *problem, const conditioning *condition)
{
    const double of_rounding = problem->max_alpha / problem->min_alpha * sqrt(problem_epsilon(problem));
    return problem->needs_aggregates ? fmax(1, of_rounding) : condition->contrast;
}

error_limits error_limits_of(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const value_range u = range_of(problem, problem->solution);
    const double magnitude = fmax(fabs(u.min), fabs(u.max));
    const double range = fmax(u.max - u.min, MIN_RANGE[spec->grid.precision.value] * magnitude);
    const double rounding = ROUNDING_EPSILONS * problem_epsilon(problem) * magnitude;
    if (relax_has_tolerance(spec)) {
        return (error_limits){u.mean, u.max - u.min, rounding, ALLOWED_WITH_TOLERANCE * range,
                              ALLOWED_WITH_TOLERANCE * range};
    }
    const double allowed = ALLOWED_ERROR[spec->grid.precision.value] * range;
    const double side = longest_side(problem->level.shape);

    /* An image has no finer grid to be compared with. */
    const bool can_be_refined = spec->grid.image.origin == ABSENT;
    const double below_grid_error =
        can_be_refined ? WANTED_ERROR_TIMES_CELLS_SQUARED / (side * side) * range : allowed;
    return (error_limits){u.mean, u.max - u.min, rounding, allowed,
                          fmax(fmin(below_grid_error, allowed), rounding)};
}

/* The flux is taken from the energy, to which an error in u adds its square times alpha. */
double error_wanted_for_transport(relax_problem *problem, error_limits limits)
{
    if (WANTED_SHARE_OF_FALL * sqrt(problem->min_alpha / problem->max_alpha) >= limits.wanted) {
        return limits.wanted;
    }
    const grid_box *const box = &problem->spec->grid.box;
    const solved_field field = {&problem->whole_level, problem->solution, &problem->walls};
    const double energy_density =
        problem_reduce(problem, task_energy(field)).sums[SUM_OF_ENERGY] / (double)shape_cells(box->shape);
    const double fall =
        box->size[problem->spec->through.value] * sqrt(2 * energy_density / problem->max_alpha);
    return fmin(limits.wanted, fmax(WANTED_SHARE_OF_FALL * fall, limits.rounding));
}

const char *advice_on_rounding(const relax_spec *spec)
{
    if (spec->grid.precision.value == GRID_FP32) {
        return "this problem is too sensitive to rounding for fp32, so use fp64";
    }
    return grid_field_is_uniform(&spec->fields[FIELD_ALPHA])
               ? "this problem is too sensitive to rounding; a Dirichlet wall or a larger |lambda| would pin "
                 "u"
               : "this problem is too sensitive to rounding, so lower the contrast in alpha; an insulator "
                 "may have an alpha of 0";
}
