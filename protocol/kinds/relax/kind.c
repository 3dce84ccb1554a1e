/* The keys, result, files and costs of `relax`. */
#include "protocol/kinds/relax/spec.h"

#include "protocol/kinds/relax/resolve.h"

#define FIELD(key, id) PARAM_NAMED(key, relax_spec, fields[id]), GRID_FIELD, .variables = GRID_COORDINATES
#define MAX_ITERATIONS (INT64_C(1) << 53)

static const double MAX_USUAL_NPY_CELLS = 1 << 24;
static const double USUAL_E_FOLDS = 18.4; /* in a factor of 1e8 */

static const char *const METHODS[] = {
    [RELAX_MULTIGRID] = "multigrid", [RELAX_JACOBI] = "jacobi", [RELAX_SOR] = "sor", NULL};

static const param PARAMS[] = {
    {GROUP(relax_spec, grid, GRID_BOX_PARAMS)},
    {FIELD("rhs", FIELD_RHS), .default_json = "0",
     .summary = "the right-hand side. Like every field, a number, a formula in x, y and z, or a .npy file "
                "indexed [y, x] or [z, y, x]"},
    {FIELD("initial", FIELD_INITIAL), .default_json = "0", .summary = "the field to start from"},
    {FIELD("alpha", FIELD_ALPHA), .default_json = "1", .summary = "a field above 0"},
    {FIELD("lambda", FIELD_LAMBDA), .default_json = "0", .summary = "a field of at most 0"},
    {FIELD("exact", FIELD_EXACT), .summary = "a field to measure the error against"},
    {PARAM(relax_spec, boundary), GRID_BOUNDARY, .variables = GRID_COORDINATES,
     .default_json = "{\"all\": {\"neumann\": 0}}",
     .summary = "for left, right, bottom, top, back, front and all the rest: {dirichlet: g}, {neumann: g} or "
                "periodic"},
    {PARAM(relax_spec, method), .choices = METHODS, .default_json = "\"multigrid\"",
     .summary = "multigrid is by far the quickest to converge; sor is red-black"},
    {PARAM(relax_spec, omega), .excludes_min = true, .max = 2,
     .summary = "the relaxation weight; else 1 for jacobi, and near the optimum for sor"},
    {PARAM(relax_spec, iterations), .max = MAX_ITERATIONS, .max_is_capacity = true,
     .summary = "run exactly this many sweeps or cycles, and test nothing"},
    {PARAM(relax_spec, every), .min = 1, .max = MAX_ITERATIONS, .max_is_capacity = true,
     .summary = "with iterations, record the residual at 0, every multiple of this, and the last"},
    {PARAM(relax_spec, tolerance), .max = INFINITY,
     .summary =
         "of the largest residual, relative to the first; with neither tolerance, u itself is made accurate"},
    {PARAM(relax_spec, absolute_tolerance), .max = INFINITY, .summary = "of the largest residual"},
    {PARAM(relax_spec, max_iterations), .max = MAX_ITERATIONS, .max_is_capacity = true,
     .summary = "after which the job fails"},
    {GROUP(relax_spec, grid, GRID_OUTPUT_PARAMS)},
    {0},
};

static const param RESULT[] = {
    {"iterations", PARAM_INTEGER, .required = true, .summary = "the sweeps or cycles that were run"},
    {"converged", PARAM_FLAG, .required = true, .nullable = true,
     .summary = "null where the spec gives iterations"},
    {"residual", PARAM_REAL, .required = true, .nullable = true,
     .summary = "the largest, for the u returned"},
    {"min", PARAM_REAL, .required = true, .nullable = true, .summary = "of u"},
    {"max", PARAM_REAL, .required = true, .nullable = true, .summary = "of u"},
    {"mean", PARAM_REAL, .required = true, .nullable = true, .summary = "of u"},
    {"stddev", PARAM_REAL, .required = true, .nullable = true,
     .summary = "of u, dividing by the count of cells"},
    {"integral", PARAM_REAL, .required = true, .nullable = true,
     .summary = "the sum of u times a cell's volume"},
    {"max_error", PARAM_REAL, .nullable = true, .summary = "the largest difference from exact"},
    {"probes", PARAM_LIST, ITEMS(real_field, .nullable = true), .summary = "u at each probe"},
    {"mean_removed", PARAM_REAL, .nullable = true,
     .summary = "from the right-hand side of a singular problem"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"A plate with one hot edge", "'cells': 256, 'probes': [[0.5, 0.5]], "
                                  "'boundary': {'all': {'dirichlet': 0}, 'top': {'dirichlet': 100}}"},
    {"A conducting disc between two electrodes",
     "'cells': [384, 256], 'size': 1.5, "
     "'alpha': 'if((x - 0.6)^2 + (y - 0.5)^2 < 0.05, 1e6, 1)', "
     "'boundary': {'left': {'dirichlet': 0}, 'right': {'dirichlet': 1}}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [RELAX_SOLUTION_PNG] = {"solution.png", "image/png", "a picture of u, or of its middle z slice; usual"},
    [RELAX_SOLUTION_NPY] = {"solution.npy", "application/octet-stream",
                            "u in the job's precision, [y, x] or [z, y, x]; usual up to 2^24 cells"},
    [RELAX_RESIDUALS_CSV] =
        {"residuals.csv", "text/csv",
         "the largest residual at each record or test; usual with every, or without iterations"},
    {0},
};

bool relax_is_uniform(const relax_spec *spec)
{
    return grid_field_is_uniform(&spec->fields[FIELD_ALPHA]) &&
           grid_field_is_uniform(&spec->fields[FIELD_LAMBDA]);
}

bool relax_has_tolerance(const relax_spec *spec)
{
    return spec->tolerance.origin != ABSENT;
}

double relax_expected_iterations(const relax_spec *spec)
{
    if (spec->iterations.origin != ABSENT) {
        return (double)spec->iterations.value;
    }
    const int64_t most = spec->max_iterations.origin != ABSENT ? spec->max_iterations.value : MAX_ITERATIONS;
    return fmin(ceil(USUAL_E_FOLDS * spec->decay_iterations), (double)most);
}

static double records_of(const relax_spec *spec)
{
    if (spec->every.origin != ABSENT) {
        return 2 + floor((double)spec->iterations.value / (double)spec->every.value);
    }
    return spec->iterations.origin != ABSENT ? 2 : 20 * log(2 + relax_expected_iterations(spec));
}

static void release(void *typed)
{
    relax_spec *const spec = typed;
    grid_release(&spec->grid);
}

static output_plan plan_output(const void *typed, int output)
{
    const relax_spec *const spec = typed;
    const double cells = (double)shape_cells(spec->grid.box.shape);
    switch (output) {
    case RELAX_SOLUTION_PNG:
        return (output_plan){.usual = true, .bytes = grid_picture_bytes(&spec->grid)};
    case RELAX_SOLUTION_NPY:
        return (output_plan){.usual = true,
                             .too_big_to_be_usual = cells > MAX_USUAL_NPY_CELLS,
                             .bytes = 256 + cells * (double)grid_value_bytes(&spec->grid)};
    default:
        return (output_plan){.usual = spec->every.origin != ABSENT || spec->iterations.origin == ABSENT,
                             .bytes = 32 * records_of(spec)};
    }
}

/* The values that alpha and lambda take on a grid, where they vary. */
static double coefficient_values(const relax_spec *spec, grid_shape shape)
{
    double values = (double)shape_values(shape);
    for (int axis = 0; axis < spec->grid.box.dimensions; axis++) {
        values += (double)shape_values(shape_of_faces(shape, axis));
    }
    return relax_is_uniform(spec) ? 0 : values;
}

static double values_held(const relax_spec *spec)
{
    const grid_box *const box = &spec->grid.box;
    const bool is_tested = spec->iterations.origin == ABSENT;
    const bool runs_multigrid = spec->method.value == RELAX_MULTIGRID || is_tested;
    const bool is_plain =
        spec->method.value == RELAX_MULTIGRID && relax_is_uniform(spec) && !relax_has_tolerance(spec);

    /*
     * The solution, the right-hand side and a spare; conjugate gradients take up to four more. A reference
     * solution takes one, which plain multigrid needs too seldom to reserve.
     */
    const double fields = 3 + (runs_multigrid && !relax_is_uniform(spec) ? 4 : 0) + (is_tested && !is_plain);
    double values = fields * (double)shape_values(box->shape) + coefficient_values(spec, box->shape);
    for (grid_shape shape = box->shape; runs_multigrid && shape_cells(shape) > 1;) {
        shape = box_coarser_shape(box, shape);
        values += 2 * (double)shape_values(shape) + coefficient_values(spec, shape);
    }
    for (int wall = 0; wall < 2 * box->dimensions; wall++) {
        if (grid_boundary_values(&spec->boundary, wall / 2, wall % 2)->form != FIELD_ABSENT) {
            values += (double)shape_values(shape_of_wall(box->shape, wall / 2));
        }
    }
    return values;
}

static job_cost cost(const void *typed, output_set outputs)
{
    const relax_spec *const spec = typed;
    const bool is_multigrid = spec->method.value == RELAX_MULTIGRID;
    const double cells = (double)shape_cells(spec->grid.box.shape);
    const double iterations = relax_expected_iterations(spec);
    const double sweeps = iterations * (is_multigrid ? 30 : 1) * (relax_is_uniform(spec) ? 1 : 10);
    const double passes = 10 + records_of(spec); /* to set up, test and sum up */
    return (job_cost){
        .memory_bytes = 0x1p21 + values_held(spec) * (double)grid_value_bytes(&spec->grid) +
                        32.0 * spec->grid.point_count +
                        (output_in(outputs, RELAX_SOLUTION_PNG) ? grid_picture_bytes(&spec->grid) : 0),
        .seconds = {[BACKEND_CUDA] = sweeps * (5e-7 + cells / 5e11) + passes * (1e-5 + cells / 1e11),
                    [BACKEND_CPU] = (sweeps + 5 * passes) * (1e-7 + cells / 1e9)},
    };
}

const job_kind RELAX_KIND = {
    .name = "relax",
    .summary = "Solves div(alpha grad u) + lambda u = rhs on a 2-D or 3-D box, by multigrid, Jacobi or SOR",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(relax_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .formula_variables = GRID_COORDINATES,
    .check = relax_check,
    .resolve = relax_resolve,
    .release = release,
    .plan_output = plan_output,
    .cost = cost,
};
