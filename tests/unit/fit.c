/* The kind `fit`. */
#include "protocol/base/memory.h"
#include "protocol/formats/npy.h"
#include "tests/support/engine.h"
#include "tests/support/images.h"

#include <math.h>

#define EPOCHS(list) "'demes':'{time_units: generations, demes: [{name: only, epochs: [" list "]}]}'"
#define TWO_EPOCHS EPOCHS("{start_size: 10000, end_time: T}, {start_size: N1}")
#define RANGES "'parameters':{'N1':[100,1e6],'T':[10,1e5]}"

/* Made up, so that no model fits it exactly, and the second derivatives of the spectrum matter. */
#define DATA "'data':'11\\n0 1650 560 371 240 215 160 150 118 135 0'"
static const double SITES[] = {0, 1650, 560, 371, 240, 215, 160, 150, 118, 135, 0};

enum {
    CELLS = COUNT_OF(SITES),
    REPLICATES = 12
};

static const char *fit_spec_of(const char *members)
{
    return text_of("{'kind':'fit','seed':1,%s}", members);
}

static json_t *run_fit(const char *members)
{
    return engine_run(fit_spec_of(members), 5);
}

static void assert_close(const json_t *outcome, const char *path, double expected, double tolerance)
{
    const double found = number_at(outcome, path);
    cr_assert(fabs(found - expected) <= tolerance * fabs(expected), "%s is %.9g, not %.9g", path, found,
              expected);
}

static void assert_only_warning(const json_t *outcome, const char *code, const char *part)
{
    assert_count(json_array_size(at(outcome, "warnings")), 1);
    assert_text(string_at(outcome, "warnings.0.code"), code);
    assert_contains(string_at(outcome, "warnings.0.detail"), part);
}

/* `spoiled` is a cell of the last replicate that is NaN. */
static void give_bootstraps(bool in_fortran_order, int spoiled)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *const file = open_memstream(&bytes, &length);
    npy_write_header(file, "<f8", (int64_t[]){REPLICATES, CELLS}, 2);
    for (int place = 0; place < REPLICATES * CELLS; place++) {
        const int b = in_fortran_order ? place % REPLICATES : place / CELLS;
        const int i = in_fortran_order ? place / REPLICATES : place % CELLS;
        const double factor = 1 + 0.02 * ((3 * b * b + 5 * i * i + b * i) % 13 - 6);
        const double sites = b == REPLICATES - 1 && i == spoiled ? NAN : SITES[i] * factor;
        fwrite(&sites, sizeof sites, 1, file);
    }
    fclose(file);
    if (in_fortran_order) {
        memcpy(memmem(bytes, length, "False", 5), (char[]){'T', 'r', 'u', 'e', ' '}, 5);
    }
    engine_give_file("bootstraps", write_scratch("bootstraps.npy", (blob){kept(bytes), length}));
}

/* The figures are dadi 2.4.3's, for its two_epoch: the optimum, FIM_uncert and GIM_uncert. */
DEVICE_TEST(fit, agrees_with_dadi)
{
    const json_t *const fisher = run_fit(DATA "," TWO_EPOCHS "," RANGES ",'starts':6");
    assert_json(at(fisher, "warnings"), "[]");
    assert_close(fisher, "result.log_likelihood", -37.5929, 1e-3);
    assert_close(fisher, "result.theta", 1038.33, 2e-3);
    assert_close(fisher, "result.estimates.N1", 46226, 0.01);
    assert_close(fisher, "result.estimates.T", 3532.5, 0.01);
    assert_text(string_at(fisher, "result.uncertainty"), "fisher");
    assert_close(fisher, "result.standard_errors.N1", 22240, 0.03);
    assert_close(fisher, "result.standard_errors.T", 1029.3, 0.03);

    for (int in_fortran_order = 0; in_fortran_order < 2; in_fortran_order++) {
        give_bootstraps(in_fortran_order, 0);
        const json_t *const godambe =
            run_fit(DATA "," TWO_EPOCHS "," RANGES ",'starts':2,'bootstraps':{'upload':1}");
        assert_text(string_at(godambe, "result.uncertainty"), "godambe");
        assert_close(godambe, "result.standard_errors.N1", 42630, 0.03);
        assert_close(godambe, "result.standard_errors.T", 1720.3, 0.03);
    }
}

/* With the scale alone unknown, the estimate makes the totals equal, and its error is Poisson's. */
DEVICE_TEST(fit, finds_a_scale_in_closed_form)
{
    double total = 0;
    double harmonic = 0;
    for (int i = 1; i < CELLS - 1; i++) {
        total += SITES[i];
        harmonic += 1.0 / i;
    }
    const double size = total / harmonic / (4 * 1e6 * 1e-8);
    static const char *const SCALES[] = {"[1,1e9]", "[0,1e9]"};
    for (size_t i = 0; i < COUNT_OF(SCALES); i++) {
        const json_t *const outcome = run_fit(text_of(
            DATA ",'size':'N','sites':1e6,'mutation_rate':1e-8,'starts':2,'parameters':{'N':%s}", SCALES[i]));
        assert_close(outcome, "result.estimates.N", size, 5e-4);
        assert_close(outcome, "result.standard_errors.N", size / sqrt(total), 1e-3);
    }
}

DEVICE_TEST(fit, recovers_what_population_simulated)
{
    static const char MODEL[] =
        "'sites':4e7,'mutation_rate':1e-8,'demes':'{time_units: years, generation_time: 5, demes: ["
        "{name: root, epochs: [{start_size: N, end_time: T}]}, "
        "{name: west, ancestors: [root], epochs: [{start_size: 2 * N}]}, "
        "{name: east, ancestors: [root], epochs: [{start_size: N_east}]}], "
        "migrations: [{demes: [west, east], rate: m}]}'";
    static const char TRUTH[] = "{'N':500,'N_east':300,'T':2500,'m':1e-3}";
    engine_run(text_of("{'kind':'population',%s,'constants':%s,'sample':6,'seed':1}", MODEL, TRUTH), 0);
    engine_give_file("data", write_scratch("simulated.fs", engine_file("spectrum.fs")));
    const json_t *const outcome =
        run_fit(text_of("%s,'data':{'upload':1},'starts':1,"
                        "'parameters':{'N':[50,5e4],'N_east':[50,5e4],'T':[100,1e5],'m':[1e-5,1e-2]}",
                        MODEL));
    assert_json(at(outcome, "warnings"), "[]");
    const char *name = NULL;
    json_t *truth = NULL;
    json_t *const truths = parsed(json_text_of("%s", TRUTH));
    json_object_foreach (truths, name, truth) {
        const double value = json_number_value(truth);
        const double error = number_at(outcome, text_of("result.standard_errors.%s", name));
        cr_assert(error > 0 && error < 0.25 * value, "%s has an error of %g", name, error);
        assert_close(outcome, text_of("result.estimates.%s", name), value, 3 * error / value);
    }
}

Test(fit, writes_files_that_agree_with_its_result)
{
    engine_open(BACKEND_CPU);
    const json_t *const result = at(run_fit(DATA "," TWO_EPOCHS "," RANGES ",'starts':8"), "result");
    const blob model = engine_file("model.yaml");

    char *rest = engine_file("starts.csv").bytes;
    assert_text(strsep(&rest, "\n"), "log_likelihood,N1,T");
    const double best = number_at(result, "log_likelihood");
    double previous = INFINITY;
    int rows = 0;
    int agreeing = 0;
    for (; *rest != '\0'; rows++) {
        char *row = strsep(&rest, "\n");
        const double log_likelihood = strtod(strsep(&row, ","), NULL);
        cr_assert(log_likelihood <= previous);
        cr_assert(rows > 0 || (fabs(log_likelihood - best) < 1e-9 &&
                               strtod(row, NULL) == number_at(result, "estimates.N1")));
        agreeing += log_likelihood >= best - 0.1;
        previous = log_likelihood;
    }
    assert_count(rows, 8);
    assert_count(integer_at(result, "agreeing"), agreeing);

    engine_give_file("demes", write_scratch("fitted.yaml", model));
    const json_t *const again = engine_run("{'kind':'spectrum','demes':{'upload':1}," DATA "}", 0);
    assert_close(again, "result.log_likelihood", best, 1e-4);
}

Test(fit, warns_of_what_it_cannot_know)
{
    engine_open(BACKEND_CPU);
    const json_t *outcome =
        run_fit(DATA "," TWO_EPOCHS ",'starts':1,'parameters':{'N1':[100,2.5e4],'T':[10,1e5]}");
    assert_only_warning(outcome, "at_bound", "the estimate of N1, 25000, is at its max");

    outcome =
        run_fit(DATA ",'size':'N','sites':1e6,'mutation_rate':1e-8,'starts':1,'parameters':{'N':[0,1e9]}");
    assert_only_warning(outcome, "at_bound", "is within 1% of its range from its min of 0; a narrower range");

    outcome = run_fit(DATA "," EPOCHS(
        "{start_size: N, end_time: T}, {start_size: N1}") ",'misidentification':'p',"
                                                          "'starts':1,'parameters':{'N':[1e3,1e5],'p':[0,0.2]"
                                                          ",'N1':[100,1e7],'T':[10,1e5]}");
    assert_only_warning(outcome, "unidentifiable", "N, N1, T can change without changing the spectrum");
    assert_json(at(outcome, "result.standard_errors"), "{'N':null,'p':null,'N1':null,'T':null}");

    outcome = run_fit(DATA ",'size':'N','starts':1,'parameters':{'N':[1e3,1e5]}");
    assert_only_warning(outcome, "unidentifiable", "N can change without changing the spectrum");

    /* Only the first start is near enough to the one narrow peak in this size to feel it. */
    outcome = run_fit(DATA "," EPOCHS("{start_size: 1e4, end_time: 3500}, {start_size: 1e3 + 9e4 * exp(-x * "
                                      "x)}") ",'starts':3,'parameters':{'x':{'min':-10,'max':90,'start':1}}");
    assert_only_warning(outcome, "not_converged", "only 1 of the 3 starts");
}

#define THREE_EPOCHS \
    EPOCHS("{start_size: 1e4, end_time: T1}, {start_size: 1e5, end_time: T2}, {start_size: 4e4}")

Test(fit, takes_an_invalid_point_for_a_bad_one)
{
    engine_open(BACKEND_CPU);

    /* In most of these ranges, and in their middle, the times are out of order. */
    const json_t *outcome =
        run_fit(DATA "," THREE_EPOCHS ",'starts':3,'parameters':{'T1':[100,1e4],'T2':[1e3,1e6]}");
    cr_assert_gt(number_at(outcome, "result.estimates.T1"), number_at(outcome, "result.estimates.T2"));
    cr_assert_gt(number_at(outcome, "result.log_likelihood"), -37.7);

    outcome = engine_try(
        fit_spec_of(DATA "," THREE_EPOCHS ",'starts':2,'parameters':{'T1':[1,100],'T2':[200,1e3]}"));
    assert_text(string_at(outcome, "error.code"), "invalid");
    assert_contains(string_at(outcome, "error.detail"), "no start found a point where the model is valid");
    assert_contains(string_at(outcome, "error.detail"), "end_time");
}

Test(fit, refuses_a_bad_spec)
{
    static const char *const CASES[][2] = {
        {TWO_EPOCHS "," RANGES, "fit needs data"},
        {DATA "," TWO_EPOCHS ",'parameters':{'N1':[1,9],'T':[1,9],'m':[1,9]}",
         "no formula of the model uses m"},
        {DATA "," TWO_EPOCHS ",'parameters':{'N1':[1,9],'T':[9,1]}", "the min of T, 9, is above its max, 1"},
        {DATA "," TWO_EPOCHS ",'parameters':{'N1':[1,9],'T':[9,9]}", "to hold it at 9, put it in constants"},
        {DATA "," TWO_EPOCHS ",'parameters':{'N1':[1,9],'T':{'min':1,'max':9,'start':10}}",
         "the start of T, 10, is outside 1 to 9"},
        {DATA "," TWO_EPOCHS "," RANGES ",'bootstraps':{'upload':1}", "cell [3] of replicate 11 is nan"},
        {"'data':'4\\n0 5 2 0'," TWO_EPOCHS "," RANGES ",'bootstraps':{'upload':1}",
         "the array's shape is (12, 11); it must be (replicates, 4)"},
    };
    engine_open(BACKEND_CPU);
    give_bootstraps(false, 3);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome = engine_try(fit_spec_of(CASES[i][0]));
        assert_text(string_at(outcome, "error.code"), "invalid");
        assert_contains(string_at(outcome, "error.detail"), CASES[i][1]);
    }
}

Test(fit, bootstraps_of_other_data_are_refused)
{
    engine_open(BACKEND_CPU);
    give_bootstraps(false, 0);
    const char *larger = "";
    const char *reversed = "";
    const char *folded = "";
    for (int i = 0; i < CELLS; i++) {
        const double with_mirror = 2 * i == CELLS - 1 ? SITES[i] : SITES[i] + SITES[CELLS - 1 - i];
        larger = text_of("%s %g", larger, 100 * SITES[i]);
        reversed = text_of("%s %g", reversed, SITES[CELLS - 1 - i]);
        folded = text_of("%s %g", folded, 2 * i < CELLS ? with_mirror : 0);
    }
    const char *const CASES[][2] = {
        {text_of("%d\\n%s", CELLS, larger), "each must add up as many blocks"},
        {text_of("%d\\n%s", CELLS, reversed), "the replicates' mean differs from the data"},
        {text_of("%d folded\\n%s", CELLS, folded), NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *const members = text_of(
            "'data':'%s'," TWO_EPOCHS "," RANGES ",'starts':1,'bootstraps':{'upload':1}", CASES[i][0]);
        if (CASES[i][1] == NULL) {
            assert_text(string_at(run_fit(members), "result.uncertainty"), "godambe");
        } else {
            assert_contains(string_at(engine_try(fit_spec_of(members)), "error.detail"), CASES[i][1]);
        }
    }
}

Test(fit, bootstraps_of_a_few_uneven_blocks_are_accepted)
{
    enum {
        BLOCKS = 4
    };
    engine_open(BACKEND_CPU);
    for (int trial = 0; trial < 12; trial++) {
        double blocks[BLOCKS][CELLS];
        const char *data = "";
        for (int i = 0; i < CELLS; i++) {
            double sites = 0;
            for (int block = 0; block < BLOCKS; block++) {
                blocks[block][i] = SITES[i] * (double)random_between(1, 9 << 2 * block);
                sites += blocks[block][i];
            }
            data = text_of("%s %.17g", data, sites);
        }
        double replicates[REPLICATES][CELLS] = {0};
        for (int draw = 0; draw < REPLICATES * BLOCKS; draw++) {
            const double *const block = blocks[random_between(0, BLOCKS - 1)];
            for (int i = 0; i < CELLS; i++) {
                replicates[draw / BLOCKS][i] += block[i];
            }
        }
        const blob array =
            npy_of("<f8", false, text_of("%d, %d", REPLICATES, CELLS), replicates, sizeof replicates);
        engine_give_file("bootstraps", write_scratch("blocks.npy", array));
        const json_t *const outcome = run_fit(text_of(
            "'data':'%d\\n%s'," TWO_EPOCHS "," RANGES ",'starts':1,'bootstraps':{'upload':1}", CELLS, data));
        assert_text(string_at(outcome, "result.uncertainty"), "godambe");
    }
}
