#include "protocol/base/memory.h"
#include "protocol/genetics/history.h"
#include "protocol/job/spec.h"
#include "protocol/kinds/kinds.h"
#include "protocol/kinds/population/equilibrium.h"
#include "tests/support/checks.h"

#define BASE "'sites':1000,'mutation_rate':1e-3,"
#define PLAIN_DEME BASE "'size':500,'generations':10"
#define WITH_DFE PLAIN_DEME ",'dfe':{'type':'exponential','mean':-0.01}"
#define MODEL(text) BASE "'demes':'time_units: generations\\n" text "'"
#define SPLIT                                                                     \
    "demes:\\n- {name: old, epochs: [{start_size: 50, end_time: 20}]}\\n"         \
    "- {name: a, ancestors: [old], epochs: [{start_size: 10, end_size: 160}]}\\n" \
    "- {name: b, ancestors: [old], epochs: [{start_size: 30}]}\\n"

static job_spec job;

/* NULL after a refusal. */
static const population_spec *resolve(const char *members, failure *why)
{
    spec_free(&job);
    const json_t *const document = parsed(json_text_of("{'kind':'population',%s}", members));
    return spec_read(&job, document, why) && spec_resolve(&job, &(job_inputs){0}, why) ? job.own : NULL;
}

static const population_spec *resolved(const char *members)
{
    failure why;
    const population_spec *const spec = resolve(members, &why);
    cr_assert_not_null(spec, "%s", why.detail);
    return spec;
}

static deme_conditions conditions(const population_spec *spec, int deme, int64_t generation)
{
    deme_conditions found;
    failure why;
    cr_assert(conditions_at(&spec->model, deme, generation, &found, &why), "%s", why.detail);
    return found;
}

Test(population_specs, a_refusal_names_the_key_and_the_cause)
{
    static const char *const CASES[][4] = {
        {BASE "'generations':1", "invalid", "size", "or a model"},
        {BASE "'generations':1,'size':0.3", "invalid", "size", "1 chromosomes"},
        {BASE "'generations':1,'size':'2^30'", "too_large", "size", "2^31-1"},
        {BASE "'generations':1,'size':'100 + x'", "invalid", "size", "column 7"},
        {PLAIN_DEME ",'selection':-1.5", "invalid", "selection", "from -1"},
        {PLAIN_DEME ",'inbreeding':'log(t)'", "invalid", "inbreeding", "generation 0"},
        {PLAIN_DEME ",'dfe':{'type':'gamma','mean':-0.1}", "invalid", "dfe", "needs shape"},
        {PLAIN_DEME ",'dfe':{'type':'exponential','meen':1}", "invalid", "dfe", "\"mean\""},
        {PLAIN_DEME ",'dfe':{'type':'discrete','values':[0],'weights':[1,2]}", "invalid", "dfe",
         "one length"},
        {PLAIN_DEME ",'selection':0,'dfe':{'type':'exponential','mean':1}", "invalid", "selection", "dfe"},
        {PLAIN_DEME ",'start':{'mutations':1,'copies':1001}", "invalid", "start", "to 1000"},
        {PLAIN_DEME ",'start':'counts.npy'", "invalid", "start", "uploaded"},
        {PLAIN_DEME ",'selection':0.01,'dominance':50", "too_large", "start", "balancing"},
        {PLAIN_DEME ",'folded':true", "invalid", "folded", "sample"},
        {PLAIN_DEME ",'record':[11]", "invalid", "record", "to 10"},
        {PLAIN_DEME ",'files':['spectrum.fs']", "invalid", "files", "no sample"},
        {MODEL(SPLIT) ",'generations':19", "invalid", "generations", "20"},
        {MODEL(SPLIT) ",'sample':{'old':{'n':4,'time':19}}", "invalid", "sample", "old lives from inf to 20"},
        {MODEL(SPLIT) ",'sample':{'a':{'n':4,'time':20}}", "invalid", "sample", "below its start"},
        {MODEL(SPLIT) ",'sample':{'a':{'n':4,'time':19.6}}", "unsupported", "sample", "rounded"},
        {MODEL(SPLIT) ",'sample':{'old':{'n':4,'time':21}}", "invalid", "sample", "more generations"},
        {MODEL(SPLIT) ",'sample':{'b':61},'replacement':false", "invalid", "sample", "has 60 chromosomes"},
        {PLAIN_DEME ",'replacement':false", "invalid", "replacement", "sample"},
        {PLAIN_DEME ",'dominance':'s'", "invalid", "dominance", "beside a dfe"},
        {WITH_DFE ",'dominance':'s * t'", "invalid", "dominance", "not both"},
        {WITH_DFE ",'dominance':'1/(2-s)','constants':{'s':0}", "invalid", "dominance",
         "column 6: beside a dfe"},
        {WITH_DFE ",'dominance':'log(s)'", "invalid", "dominance", "at s = -"},
        {WITH_DFE ",'dominance':'sin(1e9 * s)'", "too_large", "dominance", "smoother"},
        {PLAIN_DEME ",'dfe':[{'type':'exponential','mean':1}]", "invalid", "dfe", "dfe[0]: each part"},
        {PLAIN_DEME ",'dfe':[{'type':'exponential','mean':1,'weight':0}]", "invalid", "dfe", "all be 0"},
        {PLAIN_DEME ",'dfe':[{'type':'exponential','mean':'m','weight':1}]", "invalid", "dfe", "dfe[0].mean"},
        {BASE "'size':9,'generations':'-N','constants':{'N':3}", "invalid", "generations", "not -3"},
        {MODEL(SPLIT) ",'size':{'b':0},'selection':'t/1e4'", "invalid", "size", "deme b"},
        {MODEL(SPLIT) ",'sample':4096", "too_large", "sample", "2^24"},
        {MODEL(SPLIT) ",'selection':{'olde':0}", "invalid", "selection", "\"old\""},
        {"'sites':1,'mutation_rate':{'old':0,'a':0},'demes':'time_units: generations\\n" SPLIT "'", "invalid",
         "mutation_rate", "b has none"},
        {MODEL("demes: [{name: a, epochs: [{start_size: 9, end_time: 5}, {end_size: 0.1}]}]"), "invalid",
         "demes", "deme a in generation 5"},
        {MODEL("demes: [{name: a, epochs: [{start_size: 9, end_time: 0.4}, {start_size: 5}]}]"),
         "unsupported", "demes", "epoch 2"},
        {MODEL("demes: [{name: a, epochs: [{start_size: 9, end_time: 5}]}]"), "unsupported", "demes",
         "time 0"},
        {MODEL(SPLIT "pulses: [{sources: [a], dest: b, time: 0.2, proportions: [1]}]"), "unsupported",
         "demes", "pulse into b"},
        {MODEL("demes:\\n- name: a\\n epochs: ["), "invalid", "demes", "line 4"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        cr_assert_null(resolve(CASES[i][0], &why), "%s", CASES[i][0]);
        cr_expect(strcmp(failure_name(why.code), CASES[i][1]) == 0 && strcmp(why.field, CASES[i][2]) == 0 &&
                      strstr(why.detail, CASES[i][3]) != NULL,
                  "%s gave %s, %s: %s", CASES[i][0], failure_name(why.code), why.field, why.detail);
    }
}

/* A model of so many demes that never meet. */
static const char *islands(int count)
{
    const char *demes = "";
    for (int i = 0; i < count; i++) {
        demes = text_of("%s- {name: d%d, epochs: [{start_size: 9}]}\\n", demes, i);
    }
    return text_of(MODEL("demes:\\n%s"), demes);
}

Test(population_specs, formulas_are_limited_together_and_those_in_t_count_for_each_deme)
{
    const char *const longest_in_t = text_of("'%*s'", FORMULA_MAX_CHARACTERS, "0*t");
    const char *const longest_constant = text_of("'%*s'", FORMULA_MAX_CHARACTERS, "1/4");
    resolved(text_of("%s,'generations':9,'selection':%s", islands(16), longest_in_t));
    const population_spec *const spec =
        resolved(text_of("%s,'selection':%s,'dominance':%s", islands(15), longest_in_t, longest_constant));
    cr_assert(conditions(spec, 14, 0).dominance == 0.25);

    failure why;
    cr_assert_null(resolve(text_of("%s,'selection':%s,'dominance':'1'", islands(16), longest_in_t), &why));
    cr_assert(why.code == FAIL_TOO_LARGE && strcmp(why.field, "dominance") == 0);
}

Test(population_specs, a_generation_has_the_models_size_at_its_end_unless_the_spec_says_otherwise)
{
    const population_spec *const spec =
        resolved(MODEL(SPLIT) ",'generations':25,'size':{'b':'t'},'inbreeding':{'b':1}");
    assert_count(history_living(&spec->model, 5).count, 1);
    assert_count(history_living(&spec->model, 6).count, 2);
    assert_count(conditions(spec, 1, 10).chromosomes, 40);
    assert_count(conditions(spec, 1, 25).chromosomes, 320);
    assert_count(conditions(spec, 2, 7).chromosomes, 7);
}

Test(population_specs, parents_come_by_ancestry_then_pulses_then_migration)
{
    const population_spec *const spec =
        resolved(MODEL(SPLIT "- {name: c, ancestors: [a, b], proportions: [0.75, 0.25], start_time: 8, "
                             "epochs: [{start_size: 9}]}\\n"
                             "pulses: [{sources: [b], dest: c, time: 8, proportions: [0.5]}, {sources: [a], "
                             "dest: b, time: 8, proportions: [0.25]}]\\n"
                             "migrations: [{source: c, dest: a, rate: 0.5, end_time: 3}]"));
    era found;
    history_era(&spec->model, 2, &found);
    cr_assert(found.last_generation == 12 && !found.mixes);

    history_era(&spec->model, 13, &found);
    cr_assert(found.last_generation == 13 && found.parents.count == 2 && found.children.count == 3);
    cr_assert(found.shares[2][0] == 0.375 && found.shares[1][0] == 0.25 && found.shares[0][0] == 0.6875);

    history_era(&spec->model, 14, &found);
    cr_assert(found.last_generation == 17 && found.shares[0][2] == 0.5 && found.shares[2][2] == 1);
}

Test(population_specs, an_era_has_the_rates_of_its_own_intervals_however_they_are_listed)
{
    const char *flows = "{source: b, dest: a, rate: 0.5, start_time: 9}";
    for (int i = 0; i < 10; i++) {
        const int end = i * 7 % 10 * 2;
        flows = text_of("%s, {source: a, dest: b, rate: %g, start_time: %d, end_time: %d}", flows,
                        (end + 1) / 64.0, end + 1, end);
    }
    const population_spec *const spec = resolved(text_of(MODEL(SPLIT "migrations: [%s]"), flows));
    for (int time = 0; time < 19; time++) {
        era found;
        history_era(&spec->model, 20 - time, &found);
        assert_count(found.last_generation, 20 - time);
        cr_assert(found.shares[1][0] == (time % 2 == 0 ? (time + 1) / 64.0 : 0), "time %d", time);
        cr_assert(found.shares[0][1] == (time < 9 ? 0.5 : 0), "time %d", time);
    }
}

Test(population_specs, constants_reach_the_model_the_dfe_the_sites_and_the_generations)
{
    const population_spec *const spec = resolved(
        "'constants':{'N':50,'s':0.25,'h':'s'},'sites':'2 * N','mutation_rate':0,'generations':'N / 3',"
        "'dominance':'h','dfe':{'type':'discrete','values':['-1 / N'],'weights':[1]},'demes':{"
        "'time_units':'generations','demes':[{'name':'a','epochs':[{'start_size':'N * 3'}]}]}");
    cr_assert(spec->sites.value == 100 && spec->generations.value == 17 && spec->effects.bins->near == -0.02);
    cr_assert(conditions(spec, 0, 0).chromosomes == 300 && conditions(spec, 0, 0).dominance == 0.25);
}

enum {
    CLASSES = 1000,
    SUBSTEPS = 400
};

static void spread_over_classes(void *means, const class_bin *bin)
{
    for (int32_t i = 0; i < bin->classes; i++) {
        const double place = (i + 0.5) / bin->classes;
        ((double *)means)[bin->first_class + i] +=
            bin->mean / bin->classes * (1 + bin->tilt * (2 * place - 1));
    }
}

/* The formula of docs/population.md, by the midpoint rule in small steps, for theta = 2 M. */
static void add_plain_equilibrium(double *means, deme_conditions deme, double weight)
{
    const long double step = 1.0L / CLASSES / SUBSTEPS;
    long double g = 0; /* less g(1) */
    long double above = 0;
    long double numerators[CLASSES];
    for (int i = CLASSES * SUBSTEPS - 1; i >= 0; i--) {
        const double y = (double)((i + 0.5L) * step);
        const long double slope =
            2 * CLASSES * fmax(deme.selection + deme.selection_slope * y, -1) *
            (deme.inbreeding + (1 - deme.inbreeding) * (deme.dominance + (1 - 2 * deme.dominance) * y));
        above += expl(-(g - slope * step / 2)) * step;
        g -= slope * step;
        numerators[i / SUBSTEPS] = i % SUBSTEPS == 0 ? expl(g) * above : 0;
    }
    for (int i = 1; i < CLASSES; i++) {
        means[i] +=
            (double)(weight * 2 * CLASSES * numerators[i] / (i * (1 - (double)i / CLASSES) * numerators[0]));
    }
}

static void add_equilibrium(double *means, const population_spec *spec)
{
    const deme_conditions deme = conditions(spec, 0, 0);
    effect_group *groups = NULL;
    const int count = equilibrium_groups(spec, &deme, &groups);
    for (int k = 0; k < count; k++) {
        equilibrium_visit(spec, deme, groups[k], spread_over_classes, means);
    }
    free(groups);
}

static void check_equilibrium(const population_spec *spec, const double *expected)
{
    double tabulated[CLASSES] = {0};
    add_equilibrium(tabulated, spec);
    double total = 0;
    for (int i = 1; i < CLASSES; i++) {
        cr_assert(fabs(tabulated[i] - expected[i]) <= 3e-4 * expected[i] + 1e-8 * expected[1],
                  "class %d has %g, not %g, for %s", i, tabulated[i], expected[i],
                  json_dumps(job.document, 0));
        total += expected[i];
    }
    cr_assert_float_eq(spec->start_mutations / total, 1, 0.05);
}

Test(population_specs, the_equilibrium_is_wrights_in_every_class)
{
    static const char *const CASES[] = {
        "'size':500",
        "'size':500,'selection':-0.3",
        "'size':500,'selection':0.5,'dominance':0",
        "'size':600,'inbreeding':0.2,'selection':-0.01,'dominance':0.1",
        "'size':500,'selection':0.002,'dominance':4",
        "'size':500,'selection':0.01,'dominance':-2",
        "'size':500,'selection':0.02,'selection_slope':-0.06,'dominance':0.3",
        "'size':500,'selection':-0.9,'selection_slope':-30,'dominance':0.01",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const population_spec *const spec = resolved(text_of(BASE "'generations':0,%s", CASES[i]));
        double expected[CLASSES] = {0};
        add_plain_equilibrium(expected, conditions(spec, 0, 0), 1);
        check_equilibrium(spec, expected);
    }

    const population_spec *const mixture = resolved(
        PLAIN_DEME ",'dfe':{'type':'discrete','values':[-0.02,0.004],'weights':[3,1],'neutral':0.2}");
    double expected[CLASSES] = {0};
    add_plain_equilibrium(expected, (deme_conditions){.selection = -0.02, .dominance = 0.5}, 0.6);
    add_plain_equilibrium(expected, (deme_conditions){.selection = 0.004, .dominance = 0.5}, 0.2);
    add_plain_equilibrium(expected, (deme_conditions){.dominance = 0.5}, 0.2);
    check_equilibrium(mixture, expected);

    const population_spec *const stepped = resolved(
        PLAIN_DEME
        ",'dominance':'s < -0.0205','dfe':[{'type':'discrete','values':[-0.02,-0.021],'weights':[1,1],"
        "'weight':4},{'type':'exponential','mean':0,'weight':1}]");
    memset(expected, 0, sizeof expected);
    add_plain_equilibrium(expected, (deme_conditions){.selection = -0.02}, 0.4);
    add_plain_equilibrium(expected, (deme_conditions){.selection = -0.021, .dominance = 1}, 0.4);
    add_plain_equilibrium(expected, (deme_conditions){0}, 0.2);
    check_equilibrium(stepped, expected);
}

/* With h = 1/2 a class has theta (1 - exp(-M s (1 - x))) / (M x (1 - x) (1 - exp(-M s))). */
Test(population_specs, the_equilibrium_holds_for_the_strongest_selection_in_the_largest_deme)
{
    const double harmonic = log(2e9) + 0.5772156649;
    const char *const deme = "'sites':1,'mutation_rate':1e-9,'generations':0,'size':1e9";
    cr_assert_float_eq(resolved(text_of("%s,'selection':1e6", deme))->start_mutations / (8 * harmonic), 1,
                       0.05);
    cr_assert_float_eq(resolved(text_of("%s,'selection':-1", deme))->start_mutations / (-4 * log1p(-exp(-1))),
                       1, 0.05);
}

Test(population_specs, the_estimate_of_an_equilibrium_holds_for_any_dfe)
{
    static const char *const CASES[] = {
        "'dominance':2,'dfe':{'type':'gamma','mean':0.003,'shape':20}",
        "'dominance':-1,'dfe':{'type':'gamma','mean':-0.01,'shape':50}",
        "'dominance':0,'dfe':{'type':'gamma','mean':-0.05,'shape':0.2,'neutral':0.1}",
        "'dfe':{'type':'lognormal','mean':-0.1,'sigma':2}",
        "'selection_slope':-0.04,'dfe':{'type':'exponential','mean':0.01}",
        "'dominance':2,'dfe':{'type':'discrete','values':[0.01,0.012,0.017],'weights':[9,9,1]}",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const population_spec *const spec = resolved(text_of(PLAIN_DEME ",%s", CASES[i]));
        double means[CLASSES] = {0};
        add_equilibrium(means, spec);
        double total = 0;
        for (int copies = 1; copies < CLASSES; copies++) {
            total += means[copies];
        }
        cr_expect_float_eq(spec->start_mutations / total, 1, 0.05, "%g, not %g, for %s",
                           spec->start_mutations, total, CASES[i]);
    }
}

Test(population_specs, the_estimate_of_trajectories_counts_every_record)
{
    resolved("'sites':1,'mutation_rate':0,'size':99,'generations':9,'start':{'mutations':1000,'copies':9},'"
             "record':[0,1,2,3,4,5,6,7,8,9]");
    assert_count(job.output_bytes, 4 * 10 * 1000);
}

Test(population_specs, a_dfe_has_its_mean_and_spread)
{
    static const struct {
        const char *dfe;
        double mean;
        double mean_square;
    } CASES[] = {
        {"'type':'gamma','mean':-1e-3,'shape':0.2", -1e-3, 6e-6},
        {"'type':'gamma','mean':1e-3,'shape':0.01", 1e-3, 1.01e-4},
        {"'type':'gamma','mean':0.1,'shape':400", 0.1, 0.010025},
        {"'type':'exponential','mean':0.01,'neutral':0.5", 0.005, 1e-4},
        {"'type':'lognormal','mean':-1e-4,'sigma':1", -1e-4, 2.718282e-8},
        {"'type':'discrete','values':[-3,0.5],'weights':[1,1]", -0.25, 0.625},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const dfe_table *const table =
            &resolved(text_of(PLAIN_DEME ",'start':'empty','dfe':{%s}", CASES[i].dfe))->effects;
        double mean = 0;
        double mean_square = 0;
        for (int bin = 0; bin < table->count; bin++) {
            const double chance =
                table->bins[bin].cumulative - (bin > 0 ? table->bins[bin - 1].cumulative : 0);
            for (uint32_t part = 0; part < 16; part++) {
                const double s = dfe_draw(table->bins, bin, bin, 0, part << 28 | 1 << 27);
                mean += chance / 16 * s;
                mean_square += chance / 16 * s * s;
            }
        }
        cr_expect(fabs(mean / CASES[i].mean - 1) < 1e-4 &&
                      fabs(mean_square / CASES[i].mean_square - 1) < 1e-3,
                  "%s: %g, %g", CASES[i].dfe, mean, mean_square);
    }
}
