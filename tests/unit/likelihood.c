/* The key `data`: matching its axes, projecting and folding it, and its likelihood. */
#include "protocol/base/memory.h"
#include "tests/support/engine.h"

#include <math.h>

/* dadi's split_mig with nu1 = 0.3 for east, nu2 = 2 for west, T = 0.2 and m = 2. */
#define SPLIT                                                                                               \
    "'demes':'{time_units: generations, demes: [{name: root, epochs: [{start_size: 1e4, end_time: 4e3}]}, " \
    "{name: west, ancestors: [root], epochs: [{start_size: 2e4}]}, "                                        \
    "{name: east, ancestors: [root], epochs: [{start_size: 3e3}]}], "                                       \
    "migrations: [{demes: [west, east], rate: 1e-4}]}'"

/* East comes first, unlike in the model. */
#define CELLS                                                                                       \
    "\\n400 183 140 121 50 375 225 83 81 80 183 140 121 50 54 225 83 81 80 33 140 121 50 54 57 83 " \
    "81 80 33 39 121 50 54 57 60"                                                                   \
    "\\n1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0 0 0 0 0 0 0 1'"
#define NAMED "'data':'7 5 unfolded east west" CELLS
#define UNNAMED "'data':'7 5" CELLS
#define FOLDED                                                                                           \
    "'data':'7 5 folded east west"                                                                       \
    "\\n460 240 194 171 171 414 258 163 162 81.5 240 194 171 85.5 0 258 163 81 0 0 194 85.5 0 0 0 81.5 " \
    "0 0 0 0 0 0 0 0 0"                                                                                  \
    "\\n1 0 0 0 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 1 0 0 1 1 1 1 1 1 1 1 1 1 1 1 1'"
#define PROJECTED "'sample':{'east':5,'west':3}"

static json_t *try_spectrum(const char *members)
{
    return engine_try(text_of("{'kind':'spectrum','files':[],%s}", members));
}

DEVICE_TEST(likelihood, agrees_with_dadi)
{
    /* From dadi 2.4.3's ll_multinom, ll and optimal_sfs_scaling, on grids of 60, 70 and 80 points. */
    static const struct {
        const char *members;
        double log_likelihood, theta;
    } CASES[] = {
        {NAMED, -1030.55, 1144.05},
        {NAMED "," PROJECTED, -569.63, 1165.15},
        {UNNAMED "," PROJECTED, -569.63, 1165.15},
        {NAMED ",'folded':true", -824.76, 1120.66},
        {FOLDED, -824.76, 1120.66},
        {NAMED ",'folded':true," PROJECTED, -394.19, 1105.94},
        {FOLDED "," PROJECTED, -394.19, 1105.94},
        {NAMED ",'sites':1.75e6,'mutation_rate':1e-8", -1373.40, 700},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const result = at(try_spectrum(text_of(SPLIT ",%s", CASES[i].members)), "result");
        assert_json(at(result, "sampled"), "['west','east']");
        cr_expect_float_eq(number_at(result, "log_likelihood"), CASES[i].log_likelihood, 1.5, "case %zu: %g",
                           i, number_at(result, "log_likelihood"));
        cr_expect_float_eq(number_at(result, "theta"), CASES[i].theta, 1, "case %zu: %g", i,
                           number_at(result, "theta"));
    }
}

/* Projection keeps theta / i as it is, so the model matches the data in every cell. */
Test(likelihood, projects_a_large_sample_without_overflow)
{
    enum {
        FROM = 12000,
        TO = 3000
    };
    char *text = NULL;
    size_t length = 0;
    FILE *const file = open_memstream(&text, &length);
    fprintf(file, "%d unfolded \"any name\"\n0", FROM + 1);
    for (int copies = 1; copies <= FROM; copies++) {
        fprintf(file, " %.17g", 1e4 / copies);
    }
    fclose(file);
    double saturated = 0;
    for (int copies = 1; copies < TO; copies++) {
        const double sites = 1e4 / copies;
        saturated += sites * log(sites) - sites - lgamma(sites + 1);
    }
    engine_open(BACKEND_CPU);
    engine_give_file("data", write_scratch("large.fs", (blob){kept(text), length}));
    const json_t *const outcome = try_spectrum(text_of("'size':1e4,'data':{'upload':1},'sample':%d", TO));
    cr_assert_float_eq(number_at(outcome, "result.log_likelihood"), saturated, 0.02);
    cr_assert_float_eq(number_at(outcome, "result.theta"), 1e4, 5);
}

Test(likelihood, says_how_data_and_model_differ)
{
    static const char *const CASES[][2] = {
        {SPLIT ",'data':'2 2 unfolded west north\\n0 1 1 0'",
         "data has the deme \"north\", but the model's demes are root, west, east"},
        {SPLIT ",'data':'2 2 unfolded west west\\n0 1 1 0'", "data has the deme \"west\" twice"},
        {SPLIT ",'data':'4\\n0 2 1 0'",
         "data has 1 unnamed deme, of 3 chromosomes, but the model ends with 2 (west, east)"},
        {SPLIT "," UNNAMED ",'sample':{'west':3}", "of 6 x 4 chromosomes, but sample has 1 (west)"},
        {SPLIT "," NAMED ",'sample':{'west':3}", "sample must have the data's demes (east, west), not west"},
        {SPLIT "," NAMED ",'sample':5", "sample has 5 chromosomes of west, but data has only 4"},
        {SPLIT "," FOLDED ",'folded':false", "folded is false, but data is folded"},
        {"'size':100," NAMED, "data has 2 demes, but size describes one"},
        {"'size':100,'data':'4\\n9 0 0 9'", "data has no sites"},
        {"'size':100,'data':'5\\n0 4 3 2 0\\n1 0 1 0 1','sample':2", "projected and folded as the spec asks"},
        {"'size':100,'data':'# by hand\\n4\\n0 2 x 0'",
         "data: line 3: value 3 of the spectrum, 'x', is not a number"},
    };
    engine_open(BACKEND_CPU);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome = try_spectrum(CASES[i][0]);
        assert_text(string_at(outcome, "error.code"), "invalid");
        assert_contains(string_at(outcome, "error.detail"), CASES[i][1]);
    }
}
