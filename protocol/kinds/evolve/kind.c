/* The keys, result and files of `evolve`. */
#include "protocol/kinds/evolve/spec.h"

#include "protocol/kinds/evolve/cost.h"
#include "protocol/kinds/evolve/formulas.h"
#include "protocol/kinds/evolve/resolve.h"

static const char *const METHODS[] = {
    [EVOLVE_EULER] = "euler", [EVOLVE_HEUN] = "heun", [EVOLVE_RK4] = "rk4", NULL};
static const char *const WALL_VARIABLES[] = {"x", "y", "z", [WALL_VARIABLE_TIME] = "t", NULL};
static const char *const DT_VARIABLES[] = {"h", NULL};

static const param FIELD_PARAMS[] = {
    {PARAM(evolve_field, initial), GRID_FIELD,
     .summary =
         "a number, a .npy file, or a formula in x, y, z, i, j, k, h, pixel, random and normal; else 0"},
    {PARAM(evolve_field, rate), .summary = "its derivative in time, such as \"0.1*laplace(u) - u*dx(u)\""},
    {PARAM(evolve_field, next), .summary = "its value after a step, such as \"(u[1,0] + u[-1,0])/2\""},
    {PARAM(evolve_field, value), .summary = "a formula in the other fields, worked out wherever it is used"},
    {PARAM(evolve_field, boundary), GRID_BOUNDARY, .variables = WALL_VARIABLES,
     .summary = "its own walls, in place of the job's"},
    {0},
};

static const param PARAMS[] = {
    {GROUP(evolve_spec, grid, GRID_BOX_PARAMS)},
    {PARAM(evolve_spec, fields), .required = true, .min = 1, .max = EVOLVE_MAX_FIELDS,
     .max_is_capacity = true,
     ITEMS(evolve_field, .members = FIELD_PARAMS,
           .expected = "an object such as {\"initial\": 0, \"rate\": \"laplace(u)\"}"),
     .expected =
         "an object of fields by name, such as {\"u\": {\"initial\": \"x\", \"rate\": \"laplace(u)\"}}",
     .summary = "by name, each with an initial and at most one of rate, next and value"},
    {PARAM(evolve_spec, boundary), GRID_BOUNDARY, .variables = WALL_VARIABLES,
     .default_json = "{\"all\": {\"neumann\": 0}}",
     .summary = "for left, right, bottom, top, back, front and all the rest: {dirichlet: g}, {neumann: g} or "
                "periodic; g may name t"},
    {PARAM(evolve_spec, dt), .variables = DT_VARIABLES,
     .summary =
         "the length of a step, which may name h, a cell's shortest side; required with a rate, else 1"},
    {PARAM(evolve_spec, steps), .max = EVOLVE_MAX_STEPS, .max_is_capacity = true,
     .summary = "how many to take; give this or time"},
    {PARAM(evolve_spec, time), .takes_formula = true, .max = INFINITY,
     .summary = "how long to run; dt is shortened to fit"},
    {PARAM(evolve_spec, method), .choices = METHODS, .default_json = "\"euler\"",
     .summary = "for rates: of order 1, 2 and 4"},
    {PARAM(evolve_spec, measure), .max = EVOLVE_MAX_MEASURES, .max_is_capacity = true, ITEMS(formula_field),
     .expected = "an object of formulas by name, such as {\"energy\": \"u^2/2\"}",
     .summary = "formulas by name, each summed over the cells and multiplied by a cell's volume"},
    {PARAM(evolve_spec, every), .min = 1, .max = EVOLVE_MAX_STEPS, .max_is_capacity = true,
     .summary = "record at step 0, every multiple of this, and the last"},
    {PARAM(evolve_spec, show), .summary = "the field that pictures and frames.npy hold; else the first"},
    {PARAM(evolve_spec, seed), .summary = "of random and normal; else one is drawn"},
    {GROUP(evolve_spec, grid, GRID_OUTPUT_PARAMS)},
    {0},
};

static const param FIELD_RESULT[] = {
    {"min", PARAM_REAL, .required = true, .summary = "over the cells"},
    {"max", PARAM_REAL, .required = true, .summary = "over the cells"},
    {"mean", PARAM_REAL, .required = true, .nullable = true, .summary = "over the cells"},
    {"stddev", PARAM_REAL, .required = true, .nullable = true, .summary = "dividing by the count of cells"},
    {"integral", PARAM_REAL, .required = true, .nullable = true, .summary = "the sum times a cell's volume"},
    {"probes", PARAM_LIST, ITEMS(real_field, .nullable = true), .summary = "the value at each probe"},
    {0},
};

static const param RESULT[] = {
    {"steps", PARAM_INTEGER, .required = true, .summary = "that were taken"},
    {"dt", PARAM_REAL, .required = true, .summary = "the length of each"},
    {"time", PARAM_REAL, .required = true, .summary = "at the end"},
    {"measures", PARAM_MAP, ITEMS(real_field, .nullable = true), .required = true,
     .summary = "each at the end; null if it is not finite"},
    {"fields", PARAM_MAP, ITEMS(evolve_field, .members = FIELD_RESULT), .required = true,
     .summary = "the statistics of each at the end"},
    {"animation_range", PARAM_LIST, ITEMS(real_field),
     .summary = "the values at the darkest and the brightest colour of animation.gif"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"Heat from a hot wall",
     "'cells': 128, 'boundary': {'left': {'dirichlet': 1}, 'top': {'dirichlet': 0}}, "
     "'fields': {'u': {'rate': 'laplace(u)'}}, 'dt': '0.2*h^2', 'time': 0.05, 'every': 200"},
    {"Gray-Scott's spots, as a film",
     "'cells': 128, 'size': 128, 'boundary': {'all': 'periodic'}, 'constants': {'F': 0.03, 'k': 0.062}, "
     "'fields': {'u': {'initial': 1, 'rate': '0.16*laplace(u) - u*v^2 + F*(1 - u)'}, "
     "'v': {'initial': '0.5*random*(hypot(x - 64, y - 64) < 10)', "
     "'rate': '0.08*laplace(v) + u*v^2 - (F + k)*v'}}, "
     "'dt': 1, 'steps': 5000, 'every': 200, 'show': 'v', 'files': ['default', 'animation.gif']"},
    {"The Ising model near its critical point",
     "'cells': 128, 'boundary': {'all': 'periodic'}, 'precision': 'fp32', 'constants': {'T': 2.3}, "
     "'fields': {'s': {'initial': 'if(random < 0.5, 1, -1)', 'next': 'if(mod(i + j + step, 2) == 0 and "
     "random < exp(-2/T*s*(s[1,0] + s[-1,0] + s[0,1] + s[0,-1])), -s, s)'}}, 'steps': 1000, 'every': 20"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [EVOLVE_FINAL_PNG] = {"final.png", "image/png", "a picture of show, or of its middle z slice; usual"},
    [EVOLVE_FINAL_NPY] = {"final.npy", "application/octet-stream",
                          "every field, [field, y, x] or [field, z, y, x]; usual up to 2^24 values"},
    [EVOLVE_SERIES_CSV] =
        {"series.csv", "text/csv",
         "each field's mean, min and max, and each measure, at each record; usual with every"},
    [EVOLVE_FRAMES_NPY] = {"frames.npy", "application/octet-stream",
                           "show at each record, [record, y, x] or [record, z, y, x]; on request"},
    [EVOLVE_ANIMATION_GIF] = {"animation.gif", "image/gif",
                              "the picture at each record, on one colour scale, up to 10,000; on request"},
    [EVOLVE_FINAL_VTI] = {"final.vti", "application/octet-stream",
                          "every field as VTK image data, for ParaView; on request"},
    {0},
};

static bool check_files(const job_spec *job, const job_inputs *inputs, failure *why)
{
    const evolve_spec *const spec = job->own;
    return grid_check_image(&spec->grid, inputs, why);
}

static void release(void *typed)
{
    evolve_spec *const spec = typed;
    grid_release(&spec->grid);
    json_decref(spec->default_dt);
}

const job_kind EVOLVE_KIND = {
    .name = "evolve",
    .summary =
        "Advances fields on a 2-D or 3-D grid by your own formulas: heat, waves, reactions, lattice models",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(evolve_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .formula_variables = EVOLVE_RESERVED_NAMES,
    .check = evolve_check,
    .resolve = evolve_resolve,
    .check_files = check_files,
    .release = release,
    .plan_output = evolve_plan_output,
    .cost = evolve_cost,
};
