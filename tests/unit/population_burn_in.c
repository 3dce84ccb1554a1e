/* Roots that have always exchanged migrants, against exact equilibria. */
#include "protocol/base/memory.h"
#include "protocol/job/spec.h"
#include "protocol/kinds/kinds.h"
#include "protocol/kinds/population/spec.h"
#include "tests/support/engine.h"

#include <math.h>

enum {
    MAX_ISLANDS = 5,
    MAX_CLASSES = 9 /* of one deme, in the exact chain */
};

typedef struct {
    int count;
    int sizes[MAX_ISLANDS];                 /* diploid */
    double supply[MAX_ISLANDS];             /* mutation rate times sites */
    double rates[MAX_ISLANDS][MAX_ISLANDS]; /* [dest][source] */
    double selection[MAX_ISLANDS];
    double dominance;
} islands;

static char *members_of(const islands *model)
{
    char *demes = text_of("%s", "");
    char *rates = demes;
    char *flows = demes;
    for (int i = 0; i < model->count; i++) {
        const char *const comma = i > 0 ? "," : "";
        demes = text_of("%s%s{'name':'d%d','epochs':[{'start_size':%d}]}", demes, comma, i, model->sizes[i]);
        rates = text_of("%s%s'd%d':%.17g", rates, comma, i, model->supply[i] / 1e9);
        for (int k = 0; k < model->count; k++) {
            if (model->rates[i][k] > 0) {
                flows = text_of("%s%s{'dest':'d%d','source':'d%d','rate':%.17g}", flows, *flows ? "," : "", i,
                                k, model->rates[i][k]);
            }
        }
    }
    return text_of("'kind':'population','sites':1e9,'mutation_rate':{%s},"
                   "'demes':{'time_units':'generations','demes':[%s],'migrations':[%s]}",
                   rates, demes, flows);
}

static char *selected_members_of(const islands *pair)
{
    return text_of("%s,'selection':{'d0':%g,'d1':%g},'dominance':%g", members_of(pair), pair->selection[0],
                   pair->selection[1], pair->dominance);
}

static double share(const islands *model, int child, int parent)
{
    double kept = 1;
    for (int k = 0; k < model->count; k++) {
        kept -= model->rates[child][k];
    }
    return child == parent ? kept : model->rates[child][parent];
}

/* -1 after a refusal. */
static int64_t planned_burn_in(const char *members, failure *why)
{
    job_spec job = {0};
    const bool resolved = spec_read(&job, parsed(json_text_of("{%s}", members)), why) &&
                          spec_resolve(&job, &(job_inputs){0}, why);
    const int64_t generations = resolved ? ((const population_spec *)job.own)->burn_in.generations : -1;
    spec_free(&job);
    return generations;
}

static json_t *result_of(const char *members, const char *more)
{
    const json_t *const outcome = engine_run(text_of("{%s,%s}", members, more), 0);
    assert_json(at(outcome, "warnings"), "[]");
    return at(outcome, "result");
}

/* --- Heterozygosity --- */

/* The sites at which a chromosome from each of two demes differ, drawn with replacement. */
typedef struct {
    double of[MAX_ISLANDS][MAX_ISLANDS];
} differences;

static differences differences_after(const islands *model, int64_t generations)
{
    differences now = {0};
    for (int64_t t = 0; t < generations; t++) {
        differences next = {0};
        for (int cell = 0; cell < model->count * model->count; cell++) {
            const int i = cell / model->count;
            const int j = cell % model->count;
            double sum = model->supply[i] + model->supply[j];
            for (int from = 0; from < model->count * model->count; from++) {
                const int a = from / model->count;
                const int b = from % model->count;
                sum += share(model, i, a) * share(model, j, b) * now.of[a][b];
            }
            next.of[i][j] = i == j ? sum * (1 - 0.5 / model->sizes[i]) : sum;
        }
        now = next;
    }
    return now;
}

static const islands NEUTRAL[] = {
    {2, {6, 6}, {200, 200}, .rates = {{0, 0.1}, {0.1, 0}}},
    {2, {1, 1}, {10, 10}, .rates = {{0, 0.004}, {0.004, 0}}},                /* weak migration */
    {2, {3, 20}, {60, 60}, .rates = {{0, 0}, {0.02, 0}}},                    /* one way */
    {2, {12, 2}, {0, 300}, .rates = {{0, 0.02}, {0.2, 0}}},                  /* a deme without mutations */
    {2, {500000, 4}, {0, 2000}, .rates = {{0, 0}, {0.05, 0}}},               /* a source without any */
    {3, {2, 5, 9}, {100, 4, 20}, .rates = {{0, 0.03}, {0, 0, 0.2}, {0.05}}}, /* a ring */
    /* A chain, and then three groups. */
    {5, {2, 2, 2, 2, 2}, {100}, .rates = {{0}, {0.1}, {0, 0.1}, {0, 0, 0.1}, {0, 0, 0, 0.1}}},
    {5, {4, 3, 6, 2, 5}, {40, 40, 40, 40, 40}, .rates = {{0, 0, 0.1}, {0, 0, 0, 0.05}, {0.1}}},
};

Test(burn_in, heterozygosity_is_within_the_tolerance_and_would_not_be_in_half_the_time)
{
    for (const islands *model = NEUTRAL; model < NEUTRAL + COUNT_OF(NEUTRAL); model++) {
        failure why;
        const int64_t generations = planned_burn_in(members_of(model), &why);
        const differences halfway = differences_after(model, generations / 2);
        const differences reached = differences_after(model, generations);
        const differences limit = differences_after(model, 5 * generations);
        double worst_halfway = 1;
        for (int i = 0; i < model->count; i++) {
            cr_assert_geq(reached.of[i][i], 0.997 * limit.of[i][i], "%s", members_of(model));
            worst_halfway = fmin(worst_halfway, halfway.of[i][i] / limit.of[i][i]);
        }
        cr_assert_lt(worst_halfway, 0.998, "%s", members_of(model));
    }
}

DEVICE_TEST(burn_in, pi_follows_the_exact_recursion)
{
    for (const islands *model = NEUTRAL; model < NEUTRAL + COUNT_OF(NEUTRAL); model++) {
        const json_t *const result =
            result_of(members_of(model), "'sample':2,'replacement':true,'expected':true,'seed':1");
        const differences limit = differences_after(model, 4 * integer_at(result, "burn_in"));
        for (int i = 0; i < model->count; i++) {
            /* A root on its own has the diffusion's theta / i, whose sum is the same. */
            const double pi = number_at(result, text_of("statistics.d%d.pi", i));
            cr_assert_leq(fabs(pi - limit.of[i][i]), 3 * sqrt(limit.of[i][i]) + 0.003 * limit.of[i][i],
                          "d%d has %g, not %g, in %s", i, pi, limit.of[i][i], members_of(model));
        }
        assert_count(
            integer_at(result, "generations") + integer_at(result, "fixed") + integer_at(result, "lost"), 0);
    }
}

/* --- The joint spectrum of two small demes --- */

typedef struct {
    double cells[MAX_CLASSES][MAX_CLASSES];
} spectrum;

/* The law of a deme's copies in the next generation. */
static void offspring_law(const islands *pair, int deme, int first, int second, double *law)
{
    const int chromosomes = 2 * pair->sizes[deme];
    const double x = share(pair, deme, 0) * first / (2 * pair->sizes[0]) +
                     share(pair, deme, 1) * second / (2 * pair->sizes[1]);
    const double s = pair->selection[deme];
    const double hybrid_gain = pair->dominance * s * x * (1 - x);
    const double p = fmin((x + s * x * x + hybrid_gain) / (1 + s * x * x + 2 * hybrid_gain), 1);
    double ways = 1;
    for (int copies = 0; copies <= chromosomes; copies++) {
        law[copies] = ways * pow(p, copies) * pow(1 - p, chromosomes - copies);
        ways *= (chromosomes - copies) / (copies + 1.0);
    }
}

static spectrum spectrum_after(const islands *pair, int64_t generations)
{
    const int rows = 2 * pair->sizes[0] + 1;
    const int columns = 2 * pair->sizes[1] + 1;
    double laws[MAX_CLASSES * MAX_CLASSES][2][MAX_CLASSES] = {0};
    for (int from = 0; from < rows * columns; from++) {
        offspring_law(pair, 0, from / columns, from % columns, laws[from][0]);
        offspring_law(pair, 1, from / columns, from % columns, laws[from][1]);
    }
    spectrum now = {0};
    for (int64_t t = 0; t < generations; t++) {
        spectrum next = {0};
        for (int from = 1; from < rows * columns - 1; from++) {
            const double mutations = now.cells[from / columns][from % columns];
            for (int to = 1; to < rows * columns - 1; to++) {
                next.cells[to / columns][to % columns] +=
                    mutations * laws[from][0][to / columns] * laws[from][1][to % columns];
            }
        }
        next.cells[1][0] += pair->supply[0] * (rows - 1);
        next.cells[0][1] += pair->supply[1] * (columns - 1);
        now = next;
    }
    return now;
}

static const islands PAIRS[] = {
    {2, {3, 4}, {400, 400}, .rates = {{0, 0.2}, {0.1, 0}}},
    {2, {1, 2}, {10, 10}, .rates = {{0, 0.005}, {0.005, 0}}},
    {2, {4, 2}, {100, 0}, .rates = {{0, 0}, {0.03, 0}}},
    {2, {3, 3}, {300, 300}, {{0, 0.05}, {0.05, 0}}, {-0.2, -0.2}, 0.1},
    {2, {2, 2}, {60, 60}, {{0, 0.1}, {0.1, 0}}, {0.1, 0.1}, 6},       /* overdominance */
    {2, {2, 2}, {0.01, 0.01}, {{0, 0.1}, {0.1, 0}}, {0.1, 0.1}, 6},   /* with too few mutations to measure */
    {2, {3, 3}, {30, 30}, {{0, 0.05}, {0.05, 0}}, {0.8, -0.45}, 0.5}, /* local adaptation */
    {2, {1, 3}, {60, 60}, {{0, 0}, {0.1, 0}}, {-0.4, -0.4}, 0.5},     /* a sink that resists its source */
};

/* Returns the equilibrium, after checking that a burn-in of this length comes within 1% of it. */
static spectrum checked_equilibrium(const islands *pair, int64_t burn_in)
{
    const spectrum reached = spectrum_after(pair, burn_in);
    const spectrum limit = spectrum_after(pair, 3 * burn_in);
    for (int cell = 0; cell < MAX_CLASSES * MAX_CLASSES; cell++) {
        const int row = cell / MAX_CLASSES;
        const int column = cell % MAX_CLASSES;
        cr_assert_geq(reached.cells[row][column], 0.99 * limit.cells[row][column], "cell %d, %d of %s", row,
                      column, selected_members_of(pair));
    }
    return limit;
}

static void assert_spectrum(const json_t *result, const spectrum *mean)
{
    const int64_t columns = integer_at(result, "shape.1");
    for (int64_t cell = 0; cell < integer_at(result, "shape.0") * columns; cell++) {
        const double seen = json_number_value(json_array_get(at(result, "spectrum"), (size_t)cell));
        const double wanted = mean->cells[cell / columns][cell % columns];
        cr_assert_leq(fabs(seen - wanted), 4.5 * sqrt(wanted) + 1 + 0.01 * wanted, "cell %d is %g, not %g",
                      (int)cell, seen, wanted);
    }
}

DEVICE_TEST(burn_in, every_cell_of_the_spectrum_is_within_one_percent_of_the_exact_chain)
{
    for (const islands *pair = PAIRS; pair < PAIRS + COUNT_OF(PAIRS); pair++) {
        const json_t *const result = result_of(selected_members_of(pair), "'sample':'all','seed':2");
        const spectrum limit = checked_equilibrium(pair, integer_at(result, "burn_in"));
        assert_spectrum(result, &limit);
    }
}

DEVICE_TEST(burn_in, a_dfe_gives_the_mixture_of_its_equilibria)
{
    static const double EFFECTS[] = {-0.3, 0, 0.2};
    islands pair = {2, {3, 4}, {300, 300}, .rates = {{0, 0.02}, {0.1, 0}}, .dominance = 0.5};
    const json_t *const result = result_of(
        members_of(&pair),
        "'dfe':{'type':'discrete','values':[-0.3,0,0.2],'weights':[1,1,1]},'sample':'all','seed':3");
    spectrum mixture = {0};
    for (size_t i = 0; i < COUNT_OF(EFFECTS); i++) {
        pair.selection[0] = pair.selection[1] = EFFECTS[i];
        const spectrum part = spectrum_after(&pair, 3 * integer_at(result, "burn_in"));
        for (int cell = 0; cell < MAX_CLASSES * MAX_CLASSES; cell++) {
            mixture.cells[cell / MAX_CLASSES][cell % MAX_CLASSES] +=
                part.cells[cell / MAX_CLASSES][cell % MAX_CLASSES] / 3;
        }
    }
    assert_spectrum(result, &mixture);
}

DEVICE_TEST(burn_in, strong_purifying_selection_needs_a_short_one)
{
    const islands large = {2,  {50000, 50000}, {0.05, 0.05}, .rates = {{0, 1e-6}, {1e-6, 0}}, {-0.2, -0.2},
                           0.5};
    const json_t *const result =
        result_of(selected_members_of(&large), "'sample':2,'replacement':true,'expected':true,'seed':4");
    cr_assert_lt(integer_at(result, "burn_in"), 200);

    /* At mutation-selection balance the mean frequency is mu / (h s). */
    cr_assert_float_eq(number_at(result, "statistics.d0.pi"), 2 * 0.05 / 0.1, 0.05);
}

/* --- The run that follows --- */

DEVICE_TEST(burn_in, it_has_the_parameters_of_generation_0_and_counts_for_nothing_in_the_run)
{
    const char *const members = members_of(&NEUTRAL[0]);
    const json_t *const start = result_of(members, "'seed':5,'files':['counts.npy']");
    const blob counts = engine_file("counts.npy");
    const json_t *const later =
        result_of(members, "'seed':5,'generations':1,'size':'6 + 90 * t','record':[0]");
    const blob recorded = engine_file("trajectories.npy");
    const size_t bytes = 8 * (size_t)integer_at(start, "mutations");
    cr_assert(memcmp(counts.bytes + counts.length - bytes, recorded.bytes + recorded.length - bytes, bytes) ==
              0);
    assert_count(integer_at(later, "burn_in"), integer_at(start, "burn_in"));
    assert_count(integer_at(later, "generations"), 1);

    const int64_t born = integer_at(later, "mutations") + integer_at(later, "lost") +
                         integer_at(later, "fixed") - integer_at(start, "mutations");
    cr_assert_float_eq((double)born, 2 * 192 * 200, 4.5 * sqrt(2 * 192 * 200));
}

DEVICE_TEST(burn_in, separate_groups_start_without_fixed_differences_and_a_lone_root_by_its_formula)
{
    const islands model = {3, {2, 2, 2}, {2000, 2000, 2000}, .rates = {{0, 0, 0.1}, {0}, {0.1}}};
    const json_t *const apart = result_of(members_of(&model), "'sample':{'d0':'all','d1':'all'},'seed':6");
    for (int copies = 1; copies <= 4; copies++) {
        const double mean = copies < 4 ? 16000.0 / copies : 0;
        cr_assert_leq(fabs(number_at(apart, text_of("spectrum.%d", copies)) - mean),
                      4.5 * sqrt(mean) + (copies < 4));
    }
    const islands groups = {
        4, {2, 2, 2, 2}, {500, 500, 500, 500}, .rates = {{0, 0.1}, {0.1}, {0, 0, 0, 0.1}}};
    const json_t *const one_group =
        result_of(members_of(&groups), "'sample':{'d0':'all','d1':'all'},'seed':6");
    const islands pair = {2, {2, 2}, {500, 500}, .rates = {{0, 0.1}, {0.1}}};
    const spectrum limit = checked_equilibrium(&pair, integer_at(one_group, "burn_in"));
    assert_spectrum(one_group, &limit);
}

DEVICE_TEST(burn_in, lineages_that_can_never_meet_start_without_fixed_differences)
{
    /* Each source has its own equilibrium, whatever it feeds. */
    const islands fed = {3, {2, 2, 2}, {0, 2000, 2000}, .rates = {{0, 0.5, 0.5}}};
    const json_t *const result = result_of(members_of(&fed), "'sample':{'d1':'all','d2':'all'},'seed':8");
    const islands one_source = {2, {2, 2}, {0, 2000}, .rates = {{0, 0.5}}};
    const spectrum with_sink = spectrum_after(&one_source, 200);
    spectrum alone = {0};
    for (int cell = 0; cell < 5 * 3; cell++) {
        const int copies = 1 + cell % 3;
        alone.cells[0][copies] = alone.cells[copies][0] += with_sink.cells[cell / 3][copies];
    }
    assert_spectrum(result, &alone);

    /* Two demes that swap all their parents are two populations, which change places in each generation. */
    const islands swapping = {2, {2, 2}, {2000, 2000}, .rates = {{0, 1}, {1, 0}}};
    assert_spectrum(result_of(members_of(&swapping), "'sample':'all','seed':9"), &alone);
}

/* --- Refusals --- */

Test(burn_in, what_could_never_finish_is_refused_at_once)
{
    static const struct {
        islands model;
        const char *cause;
    } CASES[] = {
        {{2, {9, 9}, {1, 1}, .rates = {{0, 1e-10}, {1e-10, 0}}}, "d0 and d1 meet so late"},
        {{2, {9, 9}, {1, 1}, .rates = {{0, 1e-300}}}, "d0 and d1 meet so late"},
        {{2, {500000000, 500000000}, {1e-3, 1e-3}, .rates = {{0, 0.1}, {0.1}}}, "meet so late"},
        {{2, {9, 9}, {0.5, 0.5}, .rates = {{0, 1e-8}, {1e-8, 0}}}, "draws"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        assert_count(planned_burn_in(members_of(&CASES[i].model), &why), -1);
        assert_text(failure_name(why.code), "too_large");
        assert_text(why.field, "start");
        assert_contains(why.detail, CASES[i].cause);
        assert_count(planned_burn_in(text_of("%s,'start':'empty'", members_of(&CASES[i].model)), &why), 0);
    }
}

Test(burn_in, strong_local_adaptation_is_refused_unless_migration_swamps_it)
{
    islands pair = {2, {10000, 10000}, {1, 1}, {{0, 1e-4}, {1e-4, 0}}, {0.01, -0.02}, 0.5};
    failure why;
    assert_count(planned_burn_in(selected_members_of(&pair), &why), -1);
    assert_contains(why.detail, "lost in deme d0 and from being fixed in deme d1");
    pair.rates[0][1] = pair.rates[1][0] = 0.1;
    cr_assert_gt(planned_burn_in(selected_members_of(&pair), &why), 0);
}

Test(burn_in, mutations_that_are_found_to_pile_up_fail_the_job)
{
    /* What fixes in the source cannot be lost, and is too harmful to fix in the sink. */
    engine_open(BACKEND_CPU);
    const islands pair = {2, {1, 8}, {400, 0}, {{0, 0}, {0.3, 0}}, {0, -0.99}, 0.9};
    const json_t *const outcome = engine_try(text_of("{%s,'seed':7}", selected_members_of(&pair)));
    assert_text(string_at(outcome, "error.code"), "invalid");
    assert_contains(string_at(outcome, "error.detail"), "equilibrium is out of reach");
}
