/* A model that is parsed once, and instantiated at points of its parameters. */
#include "protocol/base/memory.h"
#include "protocol/formats/demes/read.h"
#include "protocol/genetics/diffusion_model.h"
#include "tests/support/checks.h"

typedef struct {
    diffusion_keys keys;
    json_field parameters;
} trial_spec;

static const param PARAMS[] = {
    {GROUP(trial_spec, keys, DIFFUSION_PARAMS)}, {PARAM(trial_spec, parameters)}, {0}};

static const job_kind KIND = {.name = "trial",
                              .params = PARAMS,
                              .spec_size = sizeof(trial_spec),
                              .outputs = (const output_kind[]){{0}},
                              .formula_variables = (const char *const[]){NULL}};

static job_spec job;
static diffusion_model model;
static diffusion_instance instance;
static failure why;

static bool read_model(const char *members)
{
    diffusion_model_free(&model);
    model = (diffusion_model){0};
    spec_free(&job);
    const json_t *const document = parsed(json_text_of("{'kind':'trial',%s}", members));
    return spec_read_among(&job, (const job_kind *const[]){&KIND, NULL}, document, &why) &&
           diffusion_model_read(&model, &((trial_spec *)job.own)->keys, &job, &(job_inputs){0}, &why);
}

static bool instantiate(const double *values)
{
    diffusion_instance_free(&instance);
    return diffusion_instantiate(&model, values, &instance, &why);
}

#define SPLIT                                                                                              \
    "'parameters':{'nu':1,'tau':1,'idle':1,'mean':1,'L':1},'constants':{'T':'g * span','span':'2 * N * "   \
    "tau',"                                                                                                \
    "'N':100,'g':25},'sites':'L','mutation_rate':1e-3,'dominance':{'no':'nu / (1 - s)'},"                  \
    "'dfe':[{'type':'exponential','mean':'-mean','weight':3},{'type':'discrete','values':[0,'mean'],"      \
    "'weights':[1,4],'weight':1}],'sample':{'no':{'n':4,'time':'T / 4'},'old':6},"                         \
    "'demes':'time_units: years\\ngeneration_time: g\\ndescription: N\\nmetadata: {rate: N, when: 1e5}\\n" \
    "defaults: {epoch: {start_size: N}}\\ndemes:\\n- {name: old, start_time: .inf, epochs: [{end_time: "   \
    "T}]}\\n"                                                                                              \
    "- {name: no, ancestors: [old], epochs: [{end_size: N * nu, end_time: 30}, {}]}\\n"                    \
    "- {name: N, ancestors: [old]}\\nmigrations: [{demes: [no, N], rate: 1 / N^2.5}]'"

Test(genetic_models, each_point_gives_its_own_numbers_in_generations)
{
    cr_assert(read_model(SPLIT), "%s", why.detail);
    assert_count(model.used, 0x1B);
    assert_count(model.used_over_dfe, 0x03);
    for (int point = 1; point < 4; point++) {
        const double nu = point * 1.5;
        cr_assert(instantiate((double[]){nu, point / 64.0, 0, 0.25, 1000 * point}), "%s", why.detail);
        const demes_epoch *const growth = instance.graph.demes[1].epochs;
        cr_assert(growth->start_time == 3.125 * point && growth->end_time == 1.2 &&
                  growth->end_size == 100 * nu);
        cr_assert(instance.sample_times[0] == 3.125 * point && instance.sample_times[1] == 3.125 * point / 4);
        cr_assert(instance.mutations == point && instance.effects.parts[0].mean == -0.25);
        cr_assert(instance.effects.parts[1].weight == 0.25 &&
                  instance.effects.parts[1].outcomes[1].probability == 0.8);
        double dominance = 0;
        cr_assert(diffusion_dominance(&model, &instance, 1, -1, &dominance, &why) && dominance == nu / 2);
        cr_assert(diffusion_dominance(&model, &instance, 2, -1, &dominance, &why) && dominance == 0.5);
    }
}

Test(genetic_models, a_bad_point_has_the_models_own_complaint)
{
    static const struct {
        double values[5];
        const char *key;
        const char *detail;
    } CASES[] = {
        {{-1, 1, 0, 0, 1},
         "demes",
         "deme \"no\", epoch 1: end_size must be a finite number above 0, but \"N * nu\" is -100"},
        {{1, 0.001, 0, 0, 1}, "demes", "deme \"no\", epoch 1: it runs from 5 to 30"},
        {{1, 1e308, 0, 0, 1}, "constants", "span is inf"},
        {{1, 1, 0, 2e6, 1}, "dfe", "dfe[0].mean must be from -1e+06"},
        {{1, 1, 0, 0, 0}, "sites", "sites must be above 0"},
    };
    cr_assert(read_model(SPLIT), "%s", why.detail);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_assert_not(instantiate(CASES[i].values));
        assert_contains(why.detail, CASES[i].detail);
        assert_text(why.field, CASES[i].key);
    }
}

Test(genetic_models, what_is_wrong_at_every_point_is_refused_without_one)
{
#define ONE_DEME(size) \
    "'demes':'{time_units: generations, demes: [{name: a, epochs: [{start_size: " size "}]}]}'"
    static const char *const CASES[][3] = {
        {ONE_DEME("2 * 50"), "demes", "a formula needs constants"},
        {ONE_DEME("N * mu") ",'parameters':{'N':1}", "demes", "epoch 1: start_size \"N * mu\": column 5"},
        {"'size':9,'parameters':{'N':1},'constants':{'N':1}", "constants", "N is a parameter too"},
        {"'size':9,'parameters':{'exp':1}", "parameters", "a function"},
        {"'size':9,'parameters':{'p':1},'misidentification':2", "misidentification", "up to 1"},
        {"'size':9,'dominance':'s'", "dominance", "\"s\" means nothing"},
        {"'size':9,'parameters':{'s':1},'dfe':{'type':'exponential','mean':'-s'},'dominance':'1/(2-s)'",
         "dominance", "column 6: beside a dfe, s is each mutation's own"},
        {"'size':9,'sample':{'n':2,'time':5}", "sample", "under a deme's name"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_assert_not(read_model(CASES[i][0]), "%s", CASES[i][0]);
        assert_contains(why.detail, CASES[i][2]);
        assert_text(why.field, CASES[i][1]);
    }
}

Test(genetic_models, a_model_is_written_as_it_was_given_with_numbers_for_its_formulas)
{
    cr_assert(read_model(SPLIT) && instantiate((double[]){1.0 / 3, 2, 0, 0, 1}), "%s", why.detail);
    const char *const text = kept(diffusion_demes_yaml(&model, &instance));
    assert_text(text, "time_units: years\ngeneration_time: 25\ndescription: \"N\"\n"
                      "metadata:\n  rate: \"N\"\n  when: 100000\n"
                      "defaults:\n  epoch:\n    start_size: 100\n"
                      "demes:\n- name: old\n  start_time: Infinity\n  epochs:\n  - end_time: 10000\n"
                      "- name: \"no\"\n  ancestors: [old]\n  epochs:\n"
                      "  - end_size: 33.33333333333333\n    end_time: 30\n  - {}\n"
                      "- name: \"N\"\n  ancestors: [old]\n"
                      "migrations:\n- demes: [\"no\", \"N\"]\n  rate: 1.0e-05\n");
    demes_template strict;
    cr_assert(demes_read(&(source_location){.text = text, .length = strlen(text)}, NULL, &strict, &why));
    cr_assert(strict.demes[1].epochs[0].end_size.literal == instance.graph.demes[1].epochs[0].end_size);
    demes_template_free(&strict);
}
