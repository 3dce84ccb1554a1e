#include "gpu/kinds/relax/solvers/accuracy.h"

/* The promise that docs/relax.md makes of `converged`, in shares of u's range. */
static const double ALLOWED_ERROR[] = {[GRID_FP32] = 1e-3, [GRID_FP64] = 1e-5};
static const double ALLOWED_WITH_TOLERANCE = 1e-2;
static const double WANTED_ERROR_TIMES_CELLS_SQUARED = 1e-2;

/* A smaller range counts as this share of max|u|. */
static const double MIN_RANGE[] = {[GRID_FP32] = 1e-2, [GRID_FP64] = 1e-6};

static const double ROUNDING_EPSILONS = 8;
static const double LARGE_MEAN_PER_RANGE = 10;
static const double FLUX_PER_RANGE = 0.5; /* of a smooth u, in a unit box */

typedef struct {
    double least;
    double most;
    double mean;
} value_range;

static value_range range_of(relax_problem *problem, grid_shape shape, void *field)
{
    const relax_tally summary = problem_tally(problem, task_summarise(shape, field, NULL, 0));
    return (value_range){-summary.peaks[NEGATED_LOWEST_VALUE], summary.peaks[HIGHEST_VALUE],
                         summary.sums[SUM_OF_VALUES] / (double)shape_cells(shape)};
}

static value_range range_of_alpha(relax_problem *problem)
{
    const relax_level *const level = &problem->level;
    if (level->alphas[0] == NULL) {
        const double alpha = problem->spec->fields[FIELD_ALPHA].typical;
        return (value_range){.least = alpha, .most = alpha};
    }
    value_range all = {.least = INFINITY};
    for (int axis = 0; axis < problem->spec->grid.box.dimensions; axis++) {
        const value_range faces = range_of(problem, shape_of_faces(level->shape, axis), level->alphas[axis]);
        all.least = fmin(all.least, faces.least);
        all.most = fmax(all.most, faces.most);
    }
    return all;
}

static value_range range_of_lambda(relax_problem *problem)
{
    const relax_level *const level = &problem->level;
    if (level->lambdas == NULL) {
        return (value_range){level->lambda, level->lambda, level->lambda};
    }
    return range_of(problem, level->shape, level->lambdas);
}

static double diagonal_squared(const grid_box *box)
{
    double sum = 0;
    for (int axis = 0; axis < box->dimensions; axis++) {
        sum += box->size[axis] * box->size[axis];
    }
    return sum;
}

/* The inverse of the largest u that a load of 1 can give where alpha is 1; 0 if only lambda limits u. */
static double stiffness_of_box(const relax_problem *problem)
{
    const grid_box *const box = &problem->spec->grid.box;
    double stiffness = 0;
    for (int axis = 0; axis < box->dimensions; axis++) {
        if (box->walls[axis][0] == WALL_DIRICHLET || box->walls[axis][1] == WALL_DIRICHLET) {
            stiffness = fmax(stiffness, 2 / (box->size[axis] * box->size[axis]));
        }
    }
    return problem_is_singular(problem) ? 1 / diagonal_squared(box) : stiffness;
}

static double longest_side(grid_shape shape)
{
    return (double)greater(shape.cells[0], greater(shape.cells[1], shape.cells[2]));
}

conditioning conditioning_of(relax_problem *problem)
{
    const grid_shape shape = problem->level.shape;
    const value_range alpha = range_of_alpha(problem);
    const value_range lambda = range_of_lambda(problem);
    const double stiffness = alpha.least * stiffness_of_box(problem);

    /* One cell with a large lambda pins its whole block on the coarser grids, however large the block. */
    const double pinning = lambda.least < lambda.most ? longest_side(shape) : 1;

    /* Rounding errors cancel least where all rows are alike. */
    const double side = longest_side(shape);
    const double usual_load = sqrt(problem->load_squares / (double)shape_cells(shape));
    const double mean_rounding = problem_epsilon(problem) * usual_load / sqrt(side);
    const double flux_per_range =
        FLUX_PER_RANGE * alpha.least * side / diagonal_squared(&problem->spec->grid.box);
    const double flux_rounding = problem_epsilon(problem) * flux_per_range / sqrt(side);
    return (conditioning){
        .contrast = pinning * alpha.most / alpha.least,
        .error_per_residual = 1 / (stiffness + fabs(lambda.most)),
        .load_rounding = ROUNDING_EPSILONS * mean_rounding / (stiffness + fabs(lambda.mean)),
        .mean_drift = stiffness > 0 ? 0 : flux_rounding / fabs(lambda.mean),
    };
}

error_limits error_limits_of(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const value_range u = range_of(problem, problem->level.shape, problem->solution);
    const double magnitude = fmax(fabs(u.least), fabs(u.most));
    const double range = fmax(u.most - u.least, MIN_RANGE[spec->grid.precision.value] * magnitude);
    const double rounding = ROUNDING_EPSILONS * problem_epsilon(problem) * magnitude;
    if (relax_has_tolerance(spec)) {
        return (error_limits){u.most - u.least, rounding, ALLOWED_WITH_TOLERANCE * range,
                              ALLOWED_WITH_TOLERANCE * range};
    }
    const double allowed = ALLOWED_ERROR[spec->grid.precision.value] * range;
    const double side = longest_side(problem->level.shape);
    const double below_grid_error = WANTED_ERROR_TIMES_CELLS_SQUARED / (side * side) * range;
    return (error_limits){u.most - u.least, rounding, allowed,
                          fmax(fmin(below_grid_error, allowed), rounding)};
}

bool is_mostly_constant(relax_problem *problem)
{
    const value_range u = range_of(problem, problem->level.shape, problem->solution);
    return fabs(u.mean) > LARGE_MEAN_PER_RANGE * (u.most - u.least);
}

const char *advice_on_rounding(const relax_spec *spec)
{
    if (spec->grid.precision.value == GRID_FP32) {
        return "this problem is too sensitive to rounding for fp32, so use fp64";
    }
    return grid_field_is_uniform(&spec->fields[FIELD_ALPHA])
               ? "this problem is too sensitive to rounding; a Dirichlet wall or a larger |lambda| would pin "
                 "u"
               : "this problem is too sensitive to rounding, so lower the contrast in alpha";
}
