/* The keys, result, files and costs of `pi`. */
#include "protocol/kinds/pi/spec.h"

enum {
    MAX_LISTED_LANES = 1 << 20
};

static const char *const GENERATORS[] = {"philox", "cong", "shr3", "mwc", "kiss", NULL};
static const char *const PRECISIONS[] = {"int32", "int64", "fp32", "fp64", NULL};

static const param PARAMS[] = {
    {PARAM(pi_spec, samples), .min = 1, .max = INT64_C(1) << 62, .max_is_capacity = true,
     .default_json = "1000000000", .summary = "the points to draw"},
    {PARAM(pi_spec, generator), .choices = GENERATORS, .default_json = "\"philox\"",
     .summary = "Philox4x32-10, or one of Marsaglia's four"},
    {PARAM(pi_spec, precision), .choices = PRECISIONS, .default_json = "\"int64\"",
     .summary = "the arithmetic that tests a point"},
    {PARAM(pi_spec, seed), .summary = "philox only; drawn and recorded if absent"},
    {PARAM(pi_spec, lanes), .min = 1, .max = INT32_MAX, .max_is_capacity = true, .default_json = "1024",
     .summary = "Marsaglia only: independent streams"},
    {PARAM(pi_spec, seed_w), .max = UINT32_MAX, .max_is_capacity = true, .default_json = "110271",
     .summary = "Marsaglia only: lane 0's seed for w and j"},
    {PARAM(pi_spec, seed_z), .max = UINT32_MAX, .max_is_capacity = true, .default_json = "101008",
     .summary = "Marsaglia only: lane 0's seed for z and c"},
    {0},
};

static const param RESULT[] = {
    {"pi", PARAM_REAL, .required = true, .summary = "the estimate, 4 inside / samples"},
    {"inside", PARAM_INTEGER, .required = true, .summary = "the points in the quarter circle"},
    {"samples", PARAM_INTEGER, .required = true, .summary = "the points that were drawn"},
    {"std_error", PARAM_REAL, .required = true, .summary = "of the estimate"},
    {"deviation", PARAM_REAL, .required = true, .summary = "the estimate less pi"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"A billion samples", "'samples': 1000000000, 'seed': 42"},
    {"Marsaglia's KISS, lane by lane",
     "'samples': 1e8, 'generator': 'kiss', 'lanes': 256, 'files': ['lanes.csv']"},
    {"A sweep: the error by the number of samples",
     "'seed': 1, 'sweep': {'samples': [1e3, 1e4, 1e5, 1e6, 1e7, 1e8]}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [PI_LANES_CSV] = {"lanes.csv", "text/csv", "the points inside for each Marsaglia lane; on request"},
    {0},
};

static bool resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    (void)inputs;
    pi_spec *const spec = job->own;
    const bool philox = spec->generator.value == PI_PHILOX;
    spec->lane_count = philox ? 1 : (uint32_t)spec->lanes.value;
    spec->lane_points = ((uint64_t)spec->samples.value + spec->lane_count - 1) / spec->lane_count;

    if (!philox) {
        return param_drop(&spec->seed.origin, "seed",
                          "to a Marsaglia generator, which takes seed_w and seed_z", why);
    }
    param_draw_seed(&spec->seed);
    const char *const reason = "to philox, only to cong, shr3, mwc and kiss";
    return param_drop(&spec->lanes.origin, "lanes", reason, why) &&
           param_drop(&spec->seed_w.origin, "seed_w", reason, why) &&
           param_drop(&spec->seed_z.origin, "seed_z", reason, why);
}

static output_plan plan_output(const void *typed, int output)
{
    (void)output;
    const pi_spec *const spec = typed;
    output_plan plan = {.bytes = 20.0 * spec->lane_count};
    if (spec->generator.value == PI_PHILOX) {
        plan.impossible = "philox has no lanes";
    } else if (spec->lane_count > MAX_LISTED_LANES) {
        plan.impossible = "it lists at most 1048576 lanes";
    }
    return plan;
}

static job_cost cost(const void *typed, output_set outputs)
{
    const pi_spec *const spec = typed;
    const double points = (double)spec->lane_points * spec->lane_count;
    const double effort = points + 20.0 * spec->lane_count; /* starting a lane costs some 20 points */
    const double listed_lanes = output_in(outputs, PI_LANES_CSV) ? spec->lane_count : 0;
    return (job_cost){
        .memory_bytes = 16384 + 8 * listed_lanes,
        .host_bytes = 48 * listed_lanes, /* each one's count, and its line of text with room to spare */
        .seconds = {[BACKEND_CUDA] = effort / 6e11, [BACKEND_CPU] = effort / 1e9},
    };
}

const job_kind PI_KIND = {
    .name = "pi",
    .summary = "Monte Carlo estimate of pi: the share of random points that fall in a quarter circle",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(pi_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .resolve = resolve,
    .plan_output = plan_output,
    .cost = cost,
};
