/* The keys, result and files of `relax`. */
#include "protocol/kinds/relax/spec.h"

#include "protocol/kinds/relax/cost.h"
#include "protocol/kinds/relax/resolve.h"

#define FIELD(key, id) PARAM_NAMED(key, relax_spec, fields[id]), GRID_FIELD, .variables = GRID_CELL_VARIABLES
#define MAX_ITERATIONS (INT64_C(1) << 53)

static const char *const METHODS[] = {
    [RELAX_MULTIGRID] = "multigrid", [RELAX_JACOBI] = "jacobi", [RELAX_SOR] = "sor", NULL};

static const char *const GEOMETRIES[] = {
    [RELAX_CARTESIAN] = "cartesian", [RELAX_AXISYMMETRIC] = "axisymmetric", NULL};

static const param REGION_PARAMS[] = {
    {PARAM(relax_region, where), GRID_FIELD, .variables = GRID_CELL_VARIABLES, .required = true,
     .summary = "a field that is not 0 in the region"},
    {PARAM(relax_region, value), .takes_formula = true, .required = true, .summary = "of u there"},
    {0},
};

static const param PARAMS[] = {
    {GROUP(relax_spec, grid, GRID_BOX_PARAMS)},
    {FIELD("rhs", FIELD_RHS), .default_json = "0",
     .summary =
         "the right-hand side. Like every field, a number, a formula in x, y, z and pixel, or a .npy file "
         "indexed [y, x] or [z, y, x]"},
    {FIELD("initial", FIELD_INITIAL), .default_json = "0", .summary = "the field to start from"},
    {FIELD("alpha", FIELD_ALPHA), .default_json = "1", .summary = "a field of 0 or more; 0 is an insulator"},
    {FIELD("lambda", FIELD_LAMBDA), .default_json = "0", .summary = "a field of at most 0"},
    {FIELD("exact", FIELD_EXACT), .summary = "a field to measure the error against"},
    {PARAM(relax_spec, boundary), GRID_BOUNDARY, .variables = GRID_COORDINATES,
     .default_json = "{\"all\": {\"neumann\": 0}}",
     .summary = "for left, right, bottom, top, back, front and all the rest: {dirichlet: g}, {neumann: g}, "
                "{robin: {h, ambient}} or periodic"},
    {PARAM(relax_spec, fixed), .max = MAX_REGIONS, .max_is_capacity = true,
     ITEMS(relax_region, .members = REGION_PARAMS),
     .expected = "an object of regions by name, such as {\"inner\": {\"where\": \"x < 0.1\", \"value\": 1}}",
     .summary = "regions by name whose u is given, such as electrodes: each {where, value}"},
    {PARAM(relax_spec, through), .choices = GRID_COORDINATES,
     .summary = "measure the medium along this axis, between walls at 1 and 0"},
    {PARAM(relax_spec, geometry), .choices = GEOMETRIES,
     .summary = "axisymmetric turns a 2-D box about y = 0"},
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
    {"excluded", PARAM_INTEGER, .required = true, .summary = "the count of cells with no open face"},
    {"flux", PARAM_MAP, ITEMS(real_field, .nullable = true), .required = true,
     .summary = "what enters the free cells from each wall and fixed region"},
    {"energy", PARAM_REAL, .required = true, .nullable = true,
     .summary = "half the sum of each link's conductance times its squared difference of u"},
    {"effective_alpha", PARAM_REAL, .nullable = true, .summary = "with through: flux times length over area"},
    {"tortuosity", PARAM_REAL, .nullable = true,
     .summary = "with through: the mean of alpha over effective_alpha"},
    {"colour_range", PARAM_LIST, ITEMS(real_field, .nullable = true),
     .summary = "u at the darkest and the brightest colour of solution.png"},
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
    {"A coaxial line's capacitance",
     "'cells': 256, 'origin': -0.5, 'fixed': {'inner': {'where': 'hypot(x, y) < 0.1', 'value': 1}, "
     "'outer': {'where': 'hypot(x, y) > 0.4', 'value': 0}}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [RELAX_SOLUTION_PNG] = {"solution.png", "image/png", "a picture of u, or of its middle z slice; usual"},
    [RELAX_SOLUTION_NPY] = {"solution.npy", "application/octet-stream",
                            "u in the job's precision, [y, x] or [z, y, x]; usual up to 2^24 cells"},
    [RELAX_RESIDUALS_CSV] =
        {"residuals.csv", "text/csv",
         "the largest residual at each record or test; usual with every, or without iterations"},
    [RELAX_FLUX_NPY] = {"flux.npy", "application/octet-stream",
                        "-alpha grad u at the cells' centres, [y, x, axis] or [z, y, x, axis]; on request"},
    [RELAX_SOLUTION_VTI] = {"solution.vti", "application/octet-stream",
                            "u and that flux as VTK image data, for ParaView; on request"},
    {0},
};

static bool check_files(const job_spec *job, const job_inputs *inputs, failure *why)
{
    const relax_spec *const spec = job->own;
    return grid_check_image(&spec->grid, inputs, why);
}

static void release(void *typed)
{
    relax_spec *const spec = typed;
    grid_release(&spec->grid);
    formula_free(&spec->inlet.formula.program);
}

const job_kind RELAX_KIND = {
    .name = "relax",
    .summary = "Solves div(alpha grad u) + lambda u = rhs on a 2-D or 3-D box, by multigrid, Jacobi or SOR",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(relax_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .formula_variables = GRID_CELL_VARIABLES,
    .check = relax_check,
    .resolve = relax_resolve,
    .check_files = check_files,
    .release = release,
    .plan_output = relax_plan_output,
    .cost = relax_cost,
};
