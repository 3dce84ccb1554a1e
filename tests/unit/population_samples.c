/* What `population` makes of its mutations, against plain sums over the files that list them. */
#include "protocol/base/memory.h"
#include "tests/unit/population_runs.h"

#include <stdlib.h>

#define COUNTS_FILES "'files':['spectrum.fs','counts.npy','selection.npy']"

/* Three demes that split from a fourth and exchange migrants. */
static const char *three_demes(double first_size)
{
    return text_of(
        "'demes':'{time_units: generations, demes: [{name: old, epochs: [{start_size: %g, end_time: "
        "9}]}, {name: a, ancestors: [old], epochs: [{start_size: %g}]}, {name: b, ancestors: [old], "
        "epochs: [{start_size: 20}]}, {name: c, ancestors: [old], epochs: [{start_size: 15}]}], "
        "migrations: [{demes: [a, b, c], rate: 0.02}]}'",
        first_size, first_size);
}

static double log_choose(double from, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += log((from - i) / (i + 1));
    }
    return sum;
}

static void fill_chances(double *chances, double chromosomes, double copies, int size, bool replaces)
{
    for (int count = 0; count <= size; count++) {
        const bool is_possible = count <= copies && size - count <= chromosomes - copies;
        if (replaces) {
            chances[count] = binomial_chance(size, count, copies / chromosomes);
        } else if (is_possible) {
            chances[count] = exp(log_choose(copies, count) + log_choose(chromosomes - copies, size - count) -
                                 log_choose(chromosomes, size));
        } else {
            chances[count] = 0;
        }
    }
}

enum {
    MAX_SIZE = 31
};

/* A size of 0 leaves a deme out. */
static double *plain_spectrum(const double chromosomes[3], const int sizes[3], bool replaces)
{
    const npy_table counts = npy_table_of("counts.npy");
    const int cells = (sizes[0] + 1) * (sizes[1] + 1) * (sizes[2] + 1);
    double *const spectrum = kept(must_allocate((size_t)cells * sizeof *spectrum));
    for (const double *copies = counts.values; copies < counts.values + counts.array.count; copies += 3) {
        double chances[3][MAX_SIZE + 1];
        for (int deme = 0; deme < 3; deme++) {
            fill_chances(chances[deme], chromosomes[deme], copies[deme], sizes[deme], replaces);
        }
        for (int pair = 0; pair < (sizes[0] + 1) * (sizes[1] + 1); pair++) {
            const double both = chances[0][pair / (sizes[1] + 1)] * chances[1][pair % (sizes[1] + 1)];
            for (int count = 0; both > 1e-20 && count <= sizes[2]; count++) {
                spectrum[pair * (sizes[2] + 1) + count] += both * chances[2][count];
            }
        }
    }
    spectrum[0] = 0;
    spectrum[cells - 1] = 0;
    return spectrum;
}

static const char *sample_of(const int sizes[3])
{
    const char *entries = "";
    for (int deme = 0; deme < 3; deme++) {
        entries = text_of("%s%s'%c':%s", entries, deme > 0 ? "," : "", 'a' + deme,
                          sizes[deme] > 0 ? text_of("%d", sizes[deme]) : "null");
    }
    return text_of("'sample':{%s}", entries);
}

DEVICE_TEST(population_samples, the_expected_spectrum_is_the_sum_of_each_mutations_law)
{
    static const struct {
        double first_size;
        double theta;
        int sizes[3];
    } CASES[] = {
        {50, 60, {12, 0, 0}},      {50, 60, {3, 9, 30}},
        {50, 60, {2, 25, 4}},      {1e9, 10, {20, 3, 0}}, /* most classes have no mutation */
        {5000, 260, {31, 31, 30}},                        /* and here they do not all fit at once */
        {9000, 430, {31, 31, 30}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const double size = CASES[i].first_size;
        const int *const sizes = CASES[i].sizes;
        for (int replaces = size == 50 ? 0 : 1; replaces < 2; replaces++) {
            population_result(
                text_of("%s,%s,'sites':%g,'mutation_rate':1e-9,'expected':true,'replacement':%s,"
                        "'seed':1," COUNTS_FILES,
                        three_demes(size), sample_of(sizes), CASES[i].theta / (4e-9 * size),
                        replaces ? "true" : "false"),
                4);
            const double *const plain = plain_spectrum((double[]){2 * size, 40, 30}, sizes, replaces);
            char *next = strchr(engine_file("spectrum.fs").bytes, '\n');
            for (int cell = 0; cell < (sizes[0] + 1) * (sizes[1] + 1) * (sizes[2] + 1); cell++) {
                const double found = strtod(next, &next);
                if (!(fabs(found - plain[cell]) <= 1e-11 * (1 + plain[cell]))) {
                    cr_assert_fail("case %zu: cell %d is %.17g, not %.17g", i, cell, found, plain[cell]);
                }
            }
        }
    }
}

DEVICE_TEST(population_samples, a_sample_without_replacement_scatters_about_the_expected_one)
{
    const char *const model =
        "'size':40,'sites':3e6,'mutation_rate':1e-4,'generations':3,'replacement':false,'seed':6";
    const json_t *const drawn = population_result(text_of("%s,'sample':60", model), 0);
    const json_t *const expected = population_result(text_of("%s,'sample':60,'expected':true", model), 0);
    for (int i = 1; i < 60; i++) {
        assert_poisson(spectrum_cell(drawn, i), spectrum_cell(expected, i), 0);
    }
    assert_same_json(population_result(text_of("%s,'sample':80", model), 0),
                     population_result(text_of("%s,'sample':'all'", model), 0));
}

#define SUPPLY "'sites':3000,'mutation_rate':1e-3,'seed':3"
#define SUCCESSION                                                                                      \
    SUPPLY                                                                                              \
    ",'generations':100,'demes':'{time_units: years, generation_time: 10, demes: [{name: old, epochs: " \
    "[{start_size: 5, end_time: 500}]}, {name: new, ancestors: [old], epochs: [{start_size: 3}]}]}'"

DEVICE_TEST(population_samples, an_earlier_sample_counts_those_that_are_lost_or_fixed_after_it)
{
    const int64_t fixed_before =
        integer_at(population_result(SUPPLY ",'size':5,'generations':40", 0), "fixed");
    for (int expected = 0; expected < 2; expected++) {
        const json_t *const result = population_result(
            text_of(SUCCESSION ",'sample':{'new':'all','old':{'n':'all','time':596}},'record':[40,100],"
                               "'expected':%s",
                    expected ? "true" : "false"),
            7);
        const npy_table rows = npy_table_of("trajectories.npy");
        int64_t cells[11][7] = {{0}};
        cells[0][6] = integer_at(result, "fixed") - fixed_before;
        for (int64_t row = 0, count = rows.array.shape[1]; row < count; row++) {
            const int later = (int)rows.values[2 * (count + row) + 1];
            cells[(int)rows.values[2 * row]][later]++;
            cells[0][6] -= later == 6;
        }
        cr_assert(cells[0][6] > 50 && cells[1][0] > 20 && cells[9][6] > 2);
        for (int cell = 1; cell < 11 * 7 - 1; cell++) {
            const int64_t count = cells[cell / 7][cell % 7];
            cr_assert_eq(spectrum_cell(result, cell), (double)count, "cell %d", cell);
        }
    }
}

DEVICE_TEST(population_samples, a_model_may_end_before_time_0_if_it_is_sampled)
{
    const json_t *const ended = population_result(
        SUPPLY
        ",'generations':70,'sample':{'gone':'all'},'record':[70,40],'demes':'{time_units: generations, "
        "demes: [{name: gone, epochs: [{start_size: 5, end_time: 30}]}]}'," COUNTS_FILES,
        7);
    const json_t *const living = population_result(SUPPLY ",'size':5,'generations':40,'sample':'all'", 0);
    assert_same_json(at(ended, "spectrum"), at(living, "spectrum"));
    assert_json(at(ended, "demes"), "[]");
    assert_json(at(ended, "load"), "{}");
    assert_count(integer_at(ended, "mutations"), 0);
    assert_count(integer_at(ended, "lost"), integer_at(living, "lost") + integer_at(living, "mutations"));
}

DEVICE_TEST(population_samples, the_load_is_the_fitness_that_each_mutation_costs)
{
    const json_t *const result = population_result(
        text_of(
            "%s,'sites':3e5,'mutation_rate':1e-5,'seed':4,'selection_slope':{'b':-0.3},'inbreeding':{'c':0.5}"
            ","
            "'dominance':{'a':'0.5 * exp(20 * s)','b':'if(s < -0.05, 0, 0.4)','c':3},'dfe':[{'type':'gamma',"
            "'mean':-0.1,'shape':0.4,'weight':3},{'type':'discrete','values':[-0.05,0.01],'weights':[1,1],"
            "'weight':1}],'files':['counts.npy','selection.npy']",
            three_demes(50)),
        4);
    const npy_table counts = npy_table_of("counts.npy");
    const npy_table selections = npy_table_of("selection.npy");
    static const double CHROMOSOMES[] = {100, 40, 20};
    for (int deme = 0; deme < 3; deme++) {
        double load = 0;
        double magnitude = 0;
        for (int64_t row = 0; row < selections.array.count; row++) {
            const double own = selections.values[row];
            const double dominances[] = {0.5 * exp(20 * own), own < -0.05 ? 0 : 0.4, 3};
            const double x = counts.values[3 * row + deme] / CHROMOSOMES[deme];
            const double s = fmax(own - (deme == 1 ? 0.3 * x : 0), -1);
            const double hybrids = 2 * x * (1 - x) * (deme == 2 ? 0.5 : 1);
            const double gain = (x - hybrids / 2) * s + hybrids * fmax(dominances[deme] * s, -1);
            load -= gain;
            magnitude += fabs(gain);
        }
        cr_assert_gt(magnitude, 1);
        cr_assert_float_eq(number_at(result, text_of("load.%c", 'a' + deme)), load,
                           (deme == 0 ? 1e-5 : 1e-12) * magnitude);
    }
    assert_json(at(population_result(SUPPLY ",'size':5,'generations':4", 0), "load"), "{'pop0':0.0}");
}

DEVICE_TEST(population_samples, each_mutation_has_the_dominance_of_its_own_s)
{
    const char *const models[] = {"'size':50,'generations':9", three_demes(50)};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const char *const common = text_of(
            "%s,'sites':1e5,'mutation_rate':1e-4,'seed':5,'start':{'mutations':4000,'copies':9},'dfe':{"
            "'type':'discrete','values':[-0.3,-0.29],'weights':[1,1]},'record':[0,9],'files':['default',"
            "'selection.npy']",
            models[i]);
        static const char *const DOMINANCES[] = {"'if(s < -0.295, 0, 0.8)'", "0", "0.8"};
        int64_t survivors[3][2] = {{0}};
        for (int run = 0; run < 3; run++) {
            population_result(text_of("%s,'dominance':%s", common, DOMINANCES[run]), 4);
            const npy_table selections = npy_table_of("selection.npy");
            for (int64_t row = 0; row < selections.array.count; row++) {
                survivors[run][selections.values[row] > -0.295]++;
            }
        }
        assert_count(survivors[0][0], survivors[1][0]);
        assert_count(survivors[0][1], survivors[2][1]);
        cr_assert_gt(survivors[0][0], survivors[0][1] + 500);
    }
}

Test(population_samples, a_large_sample_and_a_clipped_dfe_are_warned_of)
{
    engine_open(BACKEND_CPU);
    static const char *const CASES[][2] = {
        {"'sample':20", NULL},
        {"'sample':21", "large_sample"},
        {"'sample':{'pop0':{'n':9,'time':3}}", "large_sample"},
        {"'sample':21,'replacement':true", NULL},
        {"'sample':'all'", NULL},
        {"'dfe':{'type':'exponential','mean':-0.22}", "clipped"},
        {"'dfe':{'type':'exponential','mean':-0.215}", NULL},
        {"'dfe':{'type':'discrete','values':[-1],'weights':[1]}", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const job = engine_run(
            text_of("{'kind':'population'," SUPPLY ",'size':'20 + 10 * t','generations':3,%s}", CASES[i][0]),
            0);
        cr_assert_eq(json_array_size(at(job, "warnings")), CASES[i][1] != NULL, "%s", CASES[i][0]);
        if (CASES[i][1] != NULL) {
            assert_text(string_at(job, "warnings.0.code"), CASES[i][1]);
        }
    }
}
