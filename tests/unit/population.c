#include "protocol/base/memory.h"
#include "tests/support/plain_population.h"
#include "tests/unit/launches.h"
#include "tests/unit/population_runs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Fisher (1930) found that the rarest classes hold these multiples of theta, not 1, 1/2 and 1/3. */
DEVICE_TEST(population, the_rarest_classes_settle_at_fishers_values)
{
    record_launches();
    const double theta = 2e5;
    const json_t *const result = population_result(
        "'size':4000,'sites':1.25e9,'mutation_rate':1e-8,'generations':12,'sample':'all','seed':1", 5);
    assert_poisson(spectrum_cell(result, 1), 1.1205 * theta, 0.001);
    assert_poisson(spectrum_cell(result, 2), 0.4769 * theta, 0.001);
    assert_poisson(spectrum_cell(result, 3), 0.3359 * theta, 0.001);
    assert_launched("population/one_deme/fp32_constant");
}

DEVICE_TEST(population, mutations_fix_as_often_as_theory_says)
{
    const char *const deme = "'size':50,'sites':1,'mutation_rate':0,'generations':3000,'seed':2";
    const json_t *const neutral =
        population_result(text_of("%s,'start':{'mutations':1e5,'copies':7}", deme), 500);
    assert_poisson(number_at(neutral, "fixed"), 7000, 0);
    assert_count(integer_at(neutral, "fixed") + integer_at(neutral, "lost"), 100000);

    /* Kimura's formula, which is good to about s. */
    const json_t *const favoured =
        population_result(text_of("%s,'selection':0.02,'start':{'mutations':4e5,'copies':1}", deme), 500);
    assert_poisson(number_at(favoured, "fixed"), 4e5 * expm1(-0.02) / expm1(-2), 0.02);
}

enum {
    MAX_PLAIN = 120 /* chromosomes */
};

/* One generation of docs/population.md, applied to the mean number in each class. */
static void step_plainly(double *classes, int before, int after, double s0, double slope, double h, double f,
                         double births)
{
    double next[MAX_PLAIN + 1] = {0};
    for (int i = 1; i < before; i++) {
        const double x = (double)i / before;
        const double s = fmax(s0 + slope * x, -1);
        const double p = (x + s * x * x + (f + h - h * f) * s * x * (1 - x)) /
                         (1 + s * x * x + (f + 2 * h - 2 * h * f) * s * x * (1 - x));
        for (int j = 1; j < after; j++) {
            next[j] += classes[i] * binomial_chance(after, j, p);
        }
    }
    next[1] += births;
    memcpy(classes, next, sizeof next);
}

DEVICE_TEST(population, the_classes_follow_the_exact_markov_chain)
{
    for (int trial = 0; trial < 8; trial++) {
        const double s = (double)random_between(-10, 10) / 32 * (trial > 0);
        const double slope = (double)random_between(-8, 8) / 8 * (trial % 2);
        const double h = (double)random_between(0, 4) / 4;
        const double f = (double)random_between(0, 2) / 2;
        const int early = (int)random_between(30, MAX_PLAIN);
        const int late = (int)random_between(2, MAX_PLAIN);
        const json_t *const result = population_result(
            text_of("'size':'if(t < 4, %d, %d) * "
                    "%g','selection':%g,'selection_slope':%g,'dominance':%g,'inbreeding':%g,"
                    "'sites':2e5,'mutation_rate':1e-3,'generations':9,'start':{'mutations':1e5,'copies':20},"
                    "'sample':'all','seed':%d",
                    early, late, (1 + f) / 2, s, slope, h, f, trial),
            5);
        double classes[MAX_PLAIN + 1] = {[20] = 1e5};
        for (int t = 1; t <= 9; t++) {
            const int size = t < 4 ? early : late;
            step_plainly(classes, t <= 4 ? early : late, size, s, slope, h, f, 200.0 * size);
        }
        for (int i = 1; i < late; i++) {
            assert_poisson(spectrum_cell(result, i), classes[i], 0.001);
        }
    }
}

DEVICE_TEST(population, a_weak_pull_on_a_huge_deme_is_not_rounded_away)
{
    record_launches();
    /* Each moves by s/2 x (1 - x) M = 500 copies a generation, where a float steps by 64. */
    engine_run("{'kind':'population','size':1e9,'sites':1,'mutation_rate':0,'generations':20,'selection':2e-"
               "6,'seed':3,"
               "'start':{'mutations':1e5,'copies':1e9},'files':['counts.npy']}",
               7);
    const npy_table counts = npy_table_of("counts.npy");
    double moved = 0;
    for (int i = 0; i < 100000; i++) {
        moved += (counts.values[i] - 1e9) / 1e5;
    }
    cr_assert_float_eq(moved, 10000, 4.5 * sqrt(20 * 5e8 / 1e5));
    assert_launched("population/one_deme/general");
}

DEVICE_TEST(population, every_mutation_takes_the_draws_of_a_plain_loop)
{
    static const plain_deme DEMES[] = {
        {1, 60, 0, 43, 0}, {2, 2000, -0.01, 30, 0}, {3, 60, 0.3, 43, 0}, {4, 4e6, 1e-4, 9, 0}};
    for (size_t i = 0; i < COUNT_OF(DEMES); i++) {
        plain_deme deme = DEMES[i];
        const json_t *const job = engine_run(
            text_of("{'kind':'population','size':%g,'selection':%g,'generations':%u,'seed':%zu,'sites':1,"
                    "'mutation_rate':0,'start':{'mutations':20000,'copies':6},'files':['counts.npy']}",
                    deme.chromosomes / 2, deme.selection, deme.generations, i + 1),
            11);
        const npy_table counts = npy_table_of("counts.npy");
        int64_t row = 0;
        int64_t unlike = 0;
        for (uint32_t index = 0; index < 20000; index++) {
            const int32_t copies = plain_follow(&deme, 0, index, 6);
            if (copies > 0 && copies < deme.chromosomes) {
                unlike += row >= counts.array.count || counts.values[row] != copies;
                row++;
            }
        }
        assert_count(unlike, 0);
        assert_count(row, counts.array.count);
        assert_count(integer_at(job, "work.count"), deme.draws);
    }
}

/* A span of one generation never passes over a mutation. */
DEVICE_TEST(population, passing_over_differences_between_isolated_demes_changes_no_bit)
{
    record_launches();
    const char *const spec =
        "{'kind':'population','sites':2000,'mutation_rate':1e-3,'selection':{'b':0.01},'sample':'all','seed':"
        "1,"
        "'demes':'{time_units: generations, defaults: {epoch: {start_size: 2}}, demes: [{name: a}, {name: b, "
        "ancestors: [a], start_time: 300, epochs: [{end_size: 6}]}, {name: c, ancestors: [a], start_time: "
        "300}], "
        "migrations: [{source: a, dest: c, rate: 0.05}, {source: b, dest: a, rate: 0.1, start_time: 4}]}'}";
    const json_t *const stepwise = engine_run(spec, 1);
    const json_t *const in_spans = engine_run(spec, 60);
    assert_same_json(at(in_spans, "result"), at(stepwise, "result"));
    assert_count(integer_at(in_spans, "work.count"), integer_at(stepwise, "work.count"));
    cr_assert_gt(integer_at(stepwise, "result.mutations"), 600);
    assert_launched("population/demes/unrolled");
}

static char *random_demes(int count)
{
    char *demes = text_of("{'name':'d0','epochs':[{'start_size':%d}]}", 1 + (int)random_size(3000));
    char *flows = text_of("%s", "");
    for (int deme = 1; deme < count; deme++) {
        demes = text_of("%s,{'name':'d%d','ancestors':['d0'],'start_time':%d,'epochs':[{'start_size':%d,'end_"
                        "size':%d,'end_time':%d}]}",
                        demes, deme, (int)random_between(20, 40), 1 + (int)random_size(3000),
                        1 + (int)random_size(3000), deme % 3 == 2 ? 5 : 0);
        flows = text_of("%s%s{'demes':['d%d','d%d'],'rate':%g}", flows, deme > 1 ? "," : "", deme - 1, deme,
                        0.2 / (double)random_size(1000));
    }
    return text_of("{'time_units':'generations','demes':[%s],'migrations':[%s],'pulses':[%s]}", demes, flows,
                   count > 1 ? "{'sources':['d1'],'dest':'d0','time':11,'proportions':[0.3]}" : "");
}

static char *random_spec(int trial)
{
    static const int DEMES[] = {1, 1, 1, 2, 2, 3, 4, 5, 16};
    static const char *const FORCES[] = {
        "'selection':0",
        "'selection':-0.003,'dominance':0.2",
        "'selection':'if(t < 30, 0, 0.1 * sin(t))','inbreeding':'t / 100'",
        "'selection':-0.01,'selection_slope':0.02,'size':{'d0':'300 + 9 * t'}",
        "'dfe':{'type':'gamma','mean':-0.01,'shape':0.3,'neutral':0.1}",
        "'dfe':{'type':'discrete','values':[-1,0.2],'weights':[1,1]},'start':'empty'",
        "'size':{'d0':'if(t == 25, 3, 2e4)'},'start':{'mutations':3000,'copies':39990}",
        "'dfe':{'type':'lognormal','mean':-0.05,'sigma':2},'dominance':{'d0':'1 / (2 - 90 * s)'}",
    };
    const int demes = DEMES[trial % (int)COUNT_OF(DEMES)];
    return text_of(
        "{'kind':'population','demes':%s,%s,'sites':%d,'mutation_rate':1e-4,'generations':%d,'seed':%d,"
        "'sample':{'d0':%d%s},'expected':%s,'record':[%d,%d],'files':['default','counts.npy','selection.npy']"
        "}",
        random_demes(demes), FORCES[trial % (int)COUNT_OF(FORCES)],
        (int)random_size(engine_is_gpu() ? 4000 : 600) / demes + 1, (int)random_between(40, 90), trial,
        (int)random_size(200), demes > 1 && trial % 5 < 2 ? ",'d1':{'n':3,'time':13}" : "",
        trial % 2 ? "true" : "false", (int)random_between(0, 20), (int)random_between(0, 40));
}

DEVICE_TEST(population, any_model_gives_the_same_bits_however_it_is_sliced_and_wherever_it_runs)
{
    record_launches();
    static const char *const FILES[] = {"spectrum.fs", "counts.npy", "selection.npy", "trajectories.npy"};
    for (int trial = 0; trial < 72; trial++) {
        const char *const spec = random_spec(trial);
        const json_t *const sliced = engine_run(spec, 30);
        blob files[COUNT_OF(FILES)];
        for (size_t i = 0; i < COUNT_OF(FILES); i++) {
            files[i] = engine_file(FILES[i]);
        }
        const json_t *const whole = engine_run_on_cpu(spec);
        cr_assert(json_equal(at(sliced, "result"), at(whole, "result")), "%s", spec);
        assert_count(integer_at(sliced, "work.count"), integer_at(whole, "work.count"));
        for (size_t i = 0; i < COUNT_OF(FILES); i++) {
            const blob file = engine_file(FILES[i]);
            cr_assert(file.length == files[i].length && memcmp(file.bytes, files[i].bytes, file.length) == 0,
                      "%s of %s", FILES[i], spec);
        }
    }
    assert_launched("population/one_deme/general");
    assert_launched("population/one_deme/fp32");
    assert_launched("population/one_deme/fp32_constant");
    assert_launched("population/demes/unrolled");
    assert_launched("population/demes/looped");
}

Test(population, newborns_that_a_gpu_advances_by_tables_take_the_same_course_as_on_the_cpu)
{
    static const int DEMES[] = {2, 3, 4, 6, 11};
    static const char *const FORCES[] = {"'selection':0", "'selection':-0.002",
                                         "'selection':'0.3 * sin(t)','dominance':0.1"};
    engine_open(BACKEND_CUDA);
    for (size_t trial = 0; trial < COUNT_OF(DEMES) * COUNT_OF(FORCES); trial++) {
        record_launches();
        const char *const spec = text_of(
            "{'kind':'population','demes':%s,%s,'size':'%s','start':'empty','sites':1e5,'mutation_rate':"
            "'if(t > 28, %g, 0)','generations':40,'seed':%zu,'files':['counts.npy']}",
            random_demes(DEMES[trial % COUNT_OF(DEMES)]), FORCES[trial % COUNT_OF(FORCES)],
            trial % 2 ? "5" : "300 + t", trial % 2 ? 2e-3 : 3e-5, trial);
        const json_t *const on_gpu = engine_run(spec, INT32_MAX);
        const blob counts = engine_file("counts.npy");
        assert_launched("population/demes/tables");
        const json_t *const on_cpu = engine_run_on_cpu(spec);
        assert_same_json(at(on_gpu, "result"), at(on_cpu, "result"));
        assert_count(integer_at(on_gpu, "work.count"), integer_at(on_cpu, "work.count"));
        cr_assert(memcmp(engine_file("counts.npy").bytes, counts.bytes, counts.length) == 0, "%s", spec);
    }
}

DEVICE_TEST(population, more_survivors_than_foreseen_are_all_kept)
{
    const char *const sweep = "'size':1e6,'sites':1000,'mutation_rate':1e-7,'generations':60,'start':'empty',"
                              "'selection':0.4,'seed':4";
    const json_t *const stepwise = population_result(sweep, 1);
    assert_same_json(population_result(sweep, INT32_MAX), stepwise);
    cr_assert(integer_at(stepwise, "mutations") > 3500);
}

DEVICE_TEST(population, trajectories_show_birth_loss_and_fixation_in_the_order_asked)
{
    const json_t *const result = population_result(
        "'sites':100,'mutation_rate':1e-3,'generations':400,'start':{'mutations':2000,'copies':5},'"
        "record':[400,0,3],'seed':5,"
        "'files':['default','counts.npy'],'demes':'time_units: generations\\ndemes:\\n"
        "- {name: old, epochs: [{start_size: 10, end_time: 300}]}\\n- {name: new, ancestors: "
        "[old], epochs: [{start_size: 6}]}'",
        50);
    const npy_table all = npy_table_of("trajectories.npy");
    const npy_table last = npy_table_of("counts.npy");
    const int64_t rows = all.array.shape[1];
    cr_assert(all.array.shape[0] == 3 && rows > 2000 && all.array.shape[2] == 2);
    int fixed = 0;
    int64_t segregating = 0;
    for (int64_t row = 0; row < rows; row++) {
        const double *const at_end = &all.values[2 * row];
        const double *const at_start = &all.values[2 * (rows + row)];
        cr_assert(at_start[0] == (row < 2000 ? 5 : 0) && at_start[1] == 0 && at_end[0] == 0);
        fixed += row < 2000 && at_end[1] == 12;
        if (at_end[1] != 0 && at_end[1] != 12) {
            assert_count(at_end[1], last.values[segregating++]);
        }
    }
    assert_poisson(fixed, 500, 0);
    assert_count(segregating, integer_at(result, "mutations"));
}

#define TWO_ROOTS                                                                               \
    "'sites':1,'mutation_rate':0,'generations':0,'demes':{'time_units':'generations','demes':[" \
    "{'name':'a','epochs':[{'start_size':2}]},{'name':'b','epochs':[{'start_size':1}]}]}"

/* Of int32 copies in the two roots. */
static void give_counts(const void *counts, int64_t rows)
{
    FILE *const file = fopen(scratch_path("start.npy"), "we");
    npy_write_header(file, "<i4", (const int64_t[]){rows, 2}, 2);
    fwrite(counts, 2 * sizeof(int32_t), (size_t)rows, file);
    fclose(file);
    engine_give_file("start", scratch_path("start.npy"));
}

/* Of the six rows, one is lost and one is fixed already. */
static json_t *result_from_counts(const char *members)
{
    static const int32_t COUNTS[6][2] = {{1, 0}, {1, 0}, {0, 0}, {4, 1}, {4, 2}, {2, 1}};
    give_counts(COUNTS, 6);
    return population_result(text_of(TWO_ROOTS ",'start':{'upload':1},%s", members), 0);
}

DEVICE_TEST(population, given_counts_have_the_spectrum_and_statistics_that_dadi_gives)
{
    const json_t *const result = result_from_counts("'sample':'all'");
    cr_assert(integer_at(result, "mutations") == 4 && integer_at(result, "lost") == 1 &&
              integer_at(result, "fixed") == 1);
    assert_json(at(result, "spectrum"), "[0,0,0, 2,0,0, 0,1,0, 0,0,0, 0,1,0]");
    assert_count(number_at(result, "statistics.a.segregating_sites"), 3);
    cr_assert_float_eq(number_at(result, "statistics.a.pi"), 5.0 / 3, 1e-12);
    cr_assert_float_eq(number_at(result, "statistics.a.theta_w"), 18.0 / 11, 1e-12);
    cr_assert_float_eq(number_at(result, "statistics.a.tajima_d"), 0.167655795034, 1e-9);
    assert_json(at(result, "statistics.b.tajima_d"), "null");
    cr_assert_float_eq(number_at(result, "fst"), 0.074380165289, 1e-9);

    result_from_counts("'sample':'all','folded':true");
    assert_text(engine_file("spectrum.fs").bytes,
                "5 3 folded \"a\" \"b\"\n0 1 0 2 0 0 0 1 0 0 0 0 0 0 0\n1 0 0 0 0 0 0 0 1 0 1 1 1 1 1\n");

    const json_t *const expected = result_from_counts("'sample':{'a':2,'b':1},'expected':true");
    static const double CELLS[] = {0, 0.125, 1, 0.25, 0.75, 0};
    for (int i = 0; i < 6; i++) {
        cr_assert_float_eq(spectrum_cell(expected, i), CELLS[i], 1e-12, "cell %d", i);
    }
}

DEVICE_TEST(population, files_of_many_chunks_keep_the_order_of_birth)
{
    enum {
        ROWS = 140000
    };
    static int32_t counts[ROWS][2];
    for (int row = 0; row < ROWS; row++) {
        counts[row][0] = (int32_t)random_between(1, 3);
        counts[row][1] = (int32_t)random_between(0, 2);
    }
    give_counts(counts, ROWS);
    population_result(
        TWO_ROOTS ",'start':{'upload':1},'record':[0],'files':['counts.npy','trajectories.npy']", 0);
    const blob files[] = {engine_file("counts.npy"), engine_file("trajectories.npy")};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        cr_assert(files[i].length > sizeof counts && files[i].length < sizeof counts + 200);
        cr_assert(memcmp(files[i].bytes + files[i].length - sizeof counts, counts, sizeof counts) == 0);
    }
}

DEVICE_TEST(population, going_on_from_counts_with_the_same_seed_brings_new_mutations)
{
    const char *const stage =
        "'size':1000,'sites':1e7,'mutation_rate':1e-8,'generations':20,'seed':1,'files':['counts.npy']";
    population_result(text_of("%s,'start':'empty'", stage), 0);
    const npy_table first = npy_table_of("counts.npy");
    engine_give_file("start", write_scratch("first.npy", engine_file("counts.npy")));
    population_result(text_of("%s,'start':{'upload':1}", stage), 0);
    const npy_table second = npy_table_of("counts.npy");
    int alike = 0;
    for (int64_t back = 1; back <= 900; back++) {
        alike += first.values[first.array.count - back] == second.values[second.array.count - back];
    }
    cr_assert(first.array.count > 900 && alike < 600, "%d of the youngest 900 are alike", alike);
}

DEVICE_TEST(population, a_drawn_sample_scatters_about_the_expected_one)
{
    const char *const model =
        "'size':900,'sites':1e7,'mutation_rate':1e-6,'generations':3,'sample':60,'seed':6";
    const json_t *const drawn = population_result(model, 0);
    const json_t *const expected = population_result(text_of("%s,'expected':true", model), 0);
    for (int i = 1; i < 60; i++) {
        assert_poisson(spectrum_cell(drawn, i), spectrum_cell(expected, i), 0);
    }
}
