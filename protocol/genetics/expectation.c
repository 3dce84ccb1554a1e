#include "protocol/genetics/expectation.h"

#include "protocol/genetics/diffusion/plan.h"
#include "protocol/genetics/spectrum_keys.h"

const param EXPECTATION_PARAMS[] = {
    {GROUP(expectation_spec, keys, DIFFUSION_PARAMS)},
    {PARAM(expectation_spec, folded), .summary = "the minor-allele spectrum; else as the data is, or false"},
    {PARAM(expectation_spec, data), .summary = "an observed spectrum, in dadi's .fs format"},
    {0},
};

const param EXPECTATION_RESULT[] = {
    {"sample", PARAM_GROUP, .members = SPECTRUM_RESULT_KEYS},
    {"error", PARAM_REAL, .required = true,
     .summary = "an estimate of the largest relative error, among cells with at least 1e-5 of the total"},
    {"theta", PARAM_REAL, .required = true,
     .summary = "2 M mu L for the root's first size, or the scale that fits the data"},
    {"log_likelihood", PARAM_REAL, .nullable = true,
     .summary = "with data: Poisson, over its unmasked cells"},
    {0},
};

static bool require_without_data(bool is_given, const char *key, const char *what, const job_spec *job,
                                 failure *why)
{
    return is_given || fail(why, FAIL_INVALID, key, "%s needs %s, or data", job->kind->name, what);
}

bool expectation_resolve(expectation_spec *spec, const job_spec *job, const job_inputs *inputs, failure *why)
{
    diffusion_model *const model = &spec->model;
    if (!diffusion_model_read(model, &spec->keys, job, inputs, why)) {
        return false;
    }
    if (spec->data.origin != ABSENT) {
        return data_match(&spec->layout, &spec->data, inputs, model, &spec->folded, why);
    }
    if (spec->folded.origin == ABSENT) {
        spec->folded = (flag_field){DEFAULTED, false};
    }
    return require_without_data(model->sample.axis_count > 0, "sample", "a sample", job, why) &&
           require_without_data(model->has_rate, "sites", "sites and mutation_rate", job, why);
}

bool expectation_check_files(const expectation_spec *spec, const job_inputs *inputs, failure *why)
{
    return spec->data.origin == ABSENT || data_check(&spec->layout, inputs, why);
}

void expectation_release(expectation_spec *spec)
{
    diffusion_model_free(&spec->model);
}

static double count_solves(const dfe_mixture *effects, int level)
{
    double exact = 0;
    bool has_sign[2] = {false, false};
    for (const dfe_part *part = effects->parts; part < effects->parts + effects->part_count; part++) {
        exact += part->outcome_count;
        has_sign[part->mean > 0] |= part->family != DFE_DISCRETE;
    }
    return 1 + exact + (has_sign[0] + has_sign[1]) * selection_intervals(level);
}

static void measure_program(const diffusion_program *program, expectation_size *size)
{
    for (int i = 0; i < RESOLUTIONS; i++) {
        size->device_bytes +=
            (double)workspace_doubles(program->table_nodes, program->max_masses[i]) * sizeof(double);
    }
    for (int i = 0; i < program->instruction_count; i++) {
        const stage *const current = &program->stages[program->instructions[i].stage];
        size->passes += stage_passes(current, FINEST);
        for (int resolution = COARSEST; resolution <= FINEST; resolution++) {
            size->work += stage_work(current, resolution);
        }
    }
}

bool expectation_measure(const expectation_spec *spec, const double *values, int level,
                         expectation_size *size, failure *why)
{
    diffusion_instance instance;
    timeline history = {0};
    diffusion_program program = {0};
    const bool is_planned = diffusion_instantiate(&spec->model, values, &instance, why) &&
                            timeline_build(&instance, &spec->model.sample, &history, why) &&
                            diffusion_program_plan(&spec->model, &history, 0, level, &program, why);
    if (is_planned) {
        *size = (expectation_size){.solves = count_solves(&instance.effects, level)};
        measure_program(&program, size);
    }
    diffusion_program_free(&program);
    timeline_free(&history);
    diffusion_instance_free(&instance);
    return is_planned;
}

expectation_size expectation_guess(const expectation_spec *spec)
{
    static const double NODES_FOR_A_LINEAGE = 10; /* for the square root of each */
    static const double PASSES = 200;
    const sample_plan *const sample = &spec->model.sample;
    double masses = 1;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        masses *= NODES_FOR_A_LINEAGE * sqrt((double)sample->axes[axis].chromosomes);
    }
    masses = fmin(masses, MAX_MASSES);
    return (expectation_size){.solves =
                                  spec->keys.dfe.origin != ABSENT ? selection_intervals(FIRST_LEVEL) : 1,
                              .work = masses * PASSES,
                              .passes = PASSES,
                              .device_bytes = 2 * masses * ARRAYS * sizeof(double)};
}

double expectation_model_bytes(const expectation_spec *spec)
{
    const demes_template *const demography = &spec->model.demography;
    double events =
        2.0 * (demography->migration_count + demography->pulse_count + spec->model.sample.axis_count);
    for (int deme = 0; deme < demography->deme_count; deme++) {
        events += 2 + demography->demes[deme].epoch_count;
    }
    return events * 2 * sizeof(stage);
}

job_cost expectation_cost(const expectation_spec *spec, const expectation_size *size, double points_at_once,
                          double points_in_all)
{
    /* A DFE's solves serve every point, unless the parameters change them. */
    const bool solves_once = spec->model.used_over_dfe == 0;
    const double solves_at_once = size->solves * (solves_once ? 1 : points_at_once);
    const double solves = size->solves * (solves_once ? 1 : points_in_all);

    const double spectrum_bytes = (double)spec->model.sample.cells * sizeof(double);
    const double each = size->device_bytes + RESOLUTIONS * spectrum_bytes;
    const double together = fmax(floor(fmin(solves_at_once, MAX_WAVE_BYTES / each)), 1);
    const double file_cells = (double)spec->layout.header.cells;
    const double data_bytes =
        spec->data.origin != ABSENT ? 3 * (file_cells * sizeof(double) + spectrum_bytes) : 0;
    const double host_seconds = points_in_all * (double)spec->model.sample.cells * size->solves * 2e-9;
    return (job_cost){
        .memory_bytes = 0x1p20 + 1.25 * together * each,
        .host_bytes = data_bytes +
                      spectrum_bytes * (2 * (points_at_once + solves_at_once) + RESOLUTIONS * together) +
                      expectation_model_bytes(spec) * (points_at_once + together),
        .seconds = {[BACKEND_CUDA] =
                        host_seconds + solves * (size->work / 3e10 + size->passes * 5e-6 / together),
                    [BACKEND_CPU] = host_seconds + solves * size->work / 3e8},
    };
}
