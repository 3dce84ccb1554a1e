/* `spectrum` against the equations of a sample's moments, and against the closed form of an equilibrium. */
#include "protocol/base/memory.h"
#include "protocol/kinds/kinds.h"
#include "tests/support/engine.h"
#include "tests/support/moments.h"

#include <math.h>
#include <stdlib.h>

#define SPECTRUM "'kind':'spectrum','sites':1e8,'mutation_rate':1e-8,'files':[]"
#define MODEL(demes, more) "'demes':'{time_units: generations, demes: [" demes "]" more "}'"

static const double TOLERANCES[] = {0, 0.0005, 0.005, 0.02, 0.05, 0.05}; /* by the demes at once */

static const json_t *solve(const char *members)
{
    return at(engine_run(text_of("{" SPECTRUM ",%s}", members), 3000), "result");
}

static double cell_at(const json_t *result, size_t cell)
{
    return json_number_value(json_array_get(at(result, "spectrum"), cell));
}

static size_t cell_count(const json_t *result)
{
    return json_array_size(at(result, "spectrum"));
}

/* The largest relative one, where a cell with under 1e-5 of the total counts as having that. */
static double true_error(const json_t *result, const double *exact)
{
    double total = 0;
    for (size_t cell = 0; cell < cell_count(result); cell++) {
        total += exact[cell];
    }
    cr_assert(total > 0);
    double error = 0;
    for (size_t cell = 0; cell < cell_count(result); cell++) {
        cr_assert_geq(cell_at(result, cell), 0);
        error = fmax(error, fabs(cell_at(result, cell) - exact[cell]) / fmax(exact[cell], 1e-5 * total));
    }
    return error;
}

/* Within the tolerance, and not much worse than it says. */
static void assert_solves(const char *members, const double *exact, int demes_at_once)
{
    const json_t *const result = solve(members);
    const double tolerance = TOLERANCES[demes_at_once];
    const double error = true_error(result, exact);
    const double estimate = number_at(result, "error");
    cr_assert(estimate <= tolerance && error <= tolerance && error <= 1.5 * estimate + 0.02 * tolerance,
              "an error of %g, estimated as %g, in %s", error, estimate, members);
}

static double *cells_of(const json_t *result)
{
    double *const cells = kept(must_allocate(cell_count(result) * sizeof *cells));
    for (size_t cell = 0; cell < cell_count(result); cell++) {
        cells[cell] = cell_at(result, cell);
    }
    return cells;
}

static const char *two_demes(double time, const double sizes[2], const double rates[2])
{
    return text_of(
        MODEL("{name: root, epochs: [{start_size: 1e4, end_time: %.17g}]},"
              "{name: a, ancestors: [root], epochs: [{start_size: %.17g}]},"
              "{name: b, ancestors: [root], epochs: [{start_size: %.17g}]}",
              ", migrations: [{dest: a, source: b, rate: %.17g}, {dest: b, source: a, rate: %.17g}]"),
        time, sizes[0], sizes[1], rates[0], rates[1]);
}

static double random_magnitude(double min, double max)
{
    return min * pow(max / min, (double)random_between(0, 1000) / 1000);
}

DEVICE_TEST(spectrum, follows_a_bottleneck_and_growth)
{
    moments exact = moments_at_equilibrium(1, 12, 12000.5);
    moments_evolve(&exact, (moment_epoch){300.25, .sizes = {600}});
    moments_evolve(&exact, (moment_epoch){3700, {2000}, .end_sizes = {30000}});
    assert_solves(
        "'sample':12," MODEL("{name: a, epochs: [{start_size: 12000.5, end_time: 4000.25},"
                             "{start_size: 600, end_time: 3700}, {start_size: 2000, end_size: 30000}]}",
                             ""),
        moments_spectrum(&exact, (int[MOMENT_DEMES]){12}), 1);
}

DEVICE_TEST(spectrum, is_theta_over_i_for_the_largest_sample)
{
    const json_t *const result = solve("'size':500.25,'inbreeding':0.3,'sample':9999");
    const double theta = 4 * 500.25 / 1.3;
    cr_assert_float_eq(number_at(result, "theta"), theta, 1e-9);
    for (size_t copies = 1; copies < 9999; copies++) {
        cr_assert_float_eq(cell_at(result, copies) * (double)copies / theta, 1, TOLERANCES[1]);
    }
}

DEVICE_TEST(spectrum, is_as_good_as_it_says_over_a_fits_ranges)
{
    for (int i = 0; i < 16; i++) {
        const double time = random_magnitude(10, 3e4);
        const double sizes[] = {random_magnitude(300, 1e6), random_magnitude(300, 1e6)};
        const double rates[] = {random_magnitude(1e-7, 1e-3), random_magnitude(1e-7, 1e-3)};
        moments exact = moments_at_equilibrium(2, 11, 1e4);
        moments_copy(&exact, 1, 0);
        moments_evolve(&exact,
                       (moment_epoch){time, {sizes[0], sizes[1]}, .migration = {{0, rates[0]}, {rates[1]}}});
        assert_solves(text_of("'sample':{'a':5,'b':6},%s", two_demes(time, sizes, rates)),
                      moments_spectrum(&exact, (int[MOMENT_DEMES]){5, 6}), 2);
    }
}

DEVICE_TEST(spectrum, follows_three_demes_with_growth_and_migration)
{
    const moments exact = moments_out_of_africa(3, 9);
    assert_solves(text_of("'sample':{'CHB':2,'YRI':4,'CEU':3},'demes':'%s'", OUT_OF_AFRICA),
                  moments_spectrum(&exact, (int[MOMENT_DEMES]){4, 3, 2}), 3);
}

/* They are together only briefly, for the sake of a CPU. */
DEVICE_TEST(spectrum, follows_five_demes)
{
    moments exact = moments_at_equilibrium(5, 6, 9000);
    moments_copy(&exact, 1, 0);
    moments_evolve(&exact, (moment_epoch){4000, .sizes = {9000, 3000}});
    moments_copy(&exact, 2, 0);
    moments_copy(&exact, 3, 1);
    moments_mix(&exact, 4, (double[MOMENT_DEMES]){0.3, 0.7});
    moments_evolve(
        &exact,
        (moment_epoch){100, {9000, 3000, 2000, 4000, 5000}, .migration = {[2][3] = 5e-4, [4][0] = 2e-4}});
    assert_solves("'sample':{'a':1,'b':1,'c':2,'d':1,'e':1}," MODEL(
                      "{name: a, epochs: [{start_size: 9000}]},"
                      "{name: b, ancestors: [a], start_time: 4100, epochs: [{start_size: 3000}]},"
                      "{name: c, ancestors: [a], start_time: 100, epochs: [{start_size: 2000}]},"
                      "{name: d, ancestors: [b], start_time: 100, epochs: [{start_size: 4000}]},"
                      "{name: e, ancestors: [a, b], proportions: [0.3, 0.7], start_time: 100, epochs: "
                      "[{start_size: 5000}]}",
                      ", migrations: [{dest: c, source: d, rate: 5e-4}, {dest: e, source: a, rate: 2e-4}]"),
                  moments_spectrum(&exact, (int[MOMENT_DEMES]){1, 1, 2, 1, 1}), 5);
}

/* Both ancestors end in the instant when both children begin. */
DEVICE_TEST(spectrum, admixes_two_demes_into_two_others)
{
    moments exact = moments_at_equilibrium(4, 8, 8000);
    moments_copy(&exact, 1, 0);
    moments_evolve(&exact, (moment_epoch){5000, .sizes = {9000, 3000}});
    moments_mix(&exact, 2, (double[MOMENT_DEMES]){0.75, 0.25});
    moments_mix(&exact, 3, (double[MOMENT_DEMES]){0.1, 0.9});
    moments_evolve(&exact, (moment_epoch){400, .sizes = {0, 0, 4000 / 1.6, 5000 / (1 + 0.8 / 1.2)}});
    assert_solves(
        "'sample':4,'inbreeding':{'c':0.6}," MODEL(
            "{name: a, epochs: [{start_size: 8000, end_time: 5400}, {start_size: 9000, end_time: 400}]},"
            "{name: b, ancestors: [a], start_time: 5400, epochs: [{start_size: 3000, end_time: 400}]},"
            "{name: c, ancestors: [a, b], proportions: [0.75, 0.25], start_time: 400,"
            " epochs: [{start_size: 4000}]},"
            "{name: d, ancestors: [a, b], proportions: [0.1, 0.9], start_time: 400,"
            " epochs: [{start_size: 5000, selfing_rate: 0.8}]}",
            ""),
        moments_spectrum(&exact, (int[MOMENT_DEMES]){0, 0, 4, 4}), 2);
}

DEVICE_TEST(spectrum, takes_a_sample_before_the_pulses_of_its_time_in_their_order)
{
    moments exact = moments_at_equilibrium(3, 8, 8000);
    moments_copy(&exact, 1, 0);
    moments_evolve(&exact, (moment_epoch){8000, .sizes = {8000, 3000}});
    moments_copy(&exact, 2, 1);
    moments_mix(&exact, 1, (double[MOMENT_DEMES]){0.5, 0.5});
    moments_mix(&exact, 0, (double[MOMENT_DEMES]){0.7, 0.3});
    moments_evolve(&exact, (moment_epoch){1000, {8000, 3000}, .migration = {{0, 2e-4}}});
    assert_solves(
        "'sample':{'a':5,'b':{'n':3,'time':25000}},'demes':'{time_units: years, generation_time: 25,"
        "demes: [{name: a, epochs: [{start_size: 8000}]},"
        "{name: b, ancestors: [a], start_time: 225000, epochs: [{start_size: 3000}]}],"
        "pulses: [{sources: [a], dest: b, proportions: [0.5], time: 25000},"
        "{sources: [b], dest: a, proportions: [0.3], time: 25000}],"
        "migrations: [{source: b, dest: a, rate: 2e-4, start_time: 25000}]}'",
        moments_spectrum(&exact, (int[MOMENT_DEMES]){5, 0, 3}), 3);
}

static double log_of_sum(double one, double other)
{
    return fmax(one, other) + log1p(exp(-fabs(one - other)));
}

/*
 * Adds a share of Wright's density, theta e^g(x) G(x) / (x (1 - x) G(0)) with G the integral of e^-g from x
 * to 1, sampled by the trapezium rule in the logarithm of the odds.
 */
static void add_equilibrium(double *cells, int n, double size, double s, double h, double share)
{
    const double step = h == 0.5 ? 0.25 : 0.002; /* g is taken as linear between the points */
    const int count = (int)(60 / step);
    double *const frequencies = must_allocate(2 * (size_t)count * sizeof(double));
    double *const log_densities = frequencies + count;
    double log_integral = -INFINITY;
    double last_x = 1;
    double last_g = 2 * size * s;
    for (int i = 0; i < count; i++) {
        const double x = frequencies[i] = 1 / (1 + exp(i * step - 25));
        const double g = 2 * size * s * x * (2 * h + (1 - 2 * h) * x);
        const double change = fabs(g - last_g);
        const double mean = change == 0 ? 1 : -expm1(-change) / change;
        log_integral = log_of_sum(log_integral, log((last_x - x) * mean) - fmin(g, last_g));
        log_densities[i] = g + log_integral;
        last_x = x;
        last_g = g;
    }
    for (int i = 0; i < count; i++) {
        const double x = frequencies[i];
        double term = share * 4 * size * step * exp(log_densities[i] - log_integral) * pow(1 - x, n);
        for (int copies = 1; copies < n; copies++) {
            term *= x / (1 - x) * (n + 1 - copies) / copies;
            cells[copies] += term;
        }
    }
    free(frequencies);
}

enum {
    SAMPLED = 20
};

DEVICE_TEST(spectrum, is_wrights_at_any_strength_of_selection)
{
    static const double CASES[][3] = {{1e4, -3e-4, 0.5},  {1e4, 0.005, 0.8}, {1e6, -1, 0.5},
                                      {1e4, -1, 0},       {1e5, 0.1, 0.5},   {1e4, -0.01, 1},
                                      {1e4, -1e-3, -1.5}, {1e4, 2e-3, -1},   {1e4, -2.2e-3, -1.5},
                                      {1e4, -0.05, -1.5}, {1e4, 0.05, 2}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const double *const given = CASES[i];
        double exact[SAMPLED + 1] = {0};
        add_equilibrium(exact, SAMPLED, given[0], given[1], given[2], 1);
        assert_solves(text_of("'sample':%d,'size':%g,'selection':%g,'dominance':%g", SAMPLED, given[0],
                              given[1], given[2]),
                      exact, 1);
    }
}

/* After a long time at a new size, in a deme that has split from another and has its own selection. */
DEVICE_TEST(spectrum, reaches_the_equilibrium_of_a_demes_own_selection)
{
    double exact[SAMPLED + 1] = {0};
    add_equilibrium(exact, SAMPLED, 2000, -0.002, 0.2, 1);
    const char *const model = two_demes(1e5, (double[]){2000, 500}, (double[]){0, 1e-4});
    assert_solves(text_of("'sample':{'a':%d},'selection':{'root':1e-3,'a':-0.002},'dominance':{'a':0.2},%s",
                          SAMPLED, model),
                  exact, 2);
}

/* The values are from a fine grid, solved by another program. */
DEVICE_TEST(spectrum, follows_selection_through_changes_of_size)
{
    const json_t *const deleterious = solve("'sample':170,'selection':-0.003,'dominance':0.25," MODEL(
        "{name: a, epochs: [{start_size: 10000, end_time: 2000}, {start_size: 1500, end_time: 900},"
        "{end_size: 40000}]}",
        ""));
    cr_assert_float_eq(0.15 * cell_at(deleterious, 1) / 6852.47, 1, TOLERANCES[1]);
    cr_assert_float_eq(0.15 * cell_at(deleterious, 2) / 1717.79, 1, TOLERANCES[1]);
    const json_t *const beneficial = solve("'sample':60,'selection':0.005," MODEL(
        "{name: a, epochs: [{start_size: 10000, end_time: 600}, {start_size: 30000}]}", ""));
    cr_assert_float_eq(0.15 * cell_at(beneficial, 1) / 11048.5, 1, TOLERANCES[1]);
    cr_assert_float_eq(0.15 * cell_at(beneficial, 2) / 4112.2, 1, TOLERANCES[1]);
}

DEVICE_TEST(spectrum, averages_over_a_mixture_of_dfes)
{
    const double size = 3000;
    const double step = 0.05;
    double exact[SAMPLED + 1] = {0};
    double unseen = 0.6; /* the gamma's share that is as good as neutral */
    for (int i = -500; i < 150; i++) {
        const double z = (i + 0.5) * step;
        const double s = exp(z);
        const double gamma = 0.6 * step * exp(0.3 * log(s * 0.3 / 0.4) - s * 0.3 / 0.4 - lgamma(0.3));
        const double deviations = (z - log(2e-4) + 0.02) / 0.2;
        add_equilibrium(exact, SAMPLED, size, fmax(-s, -1), 0.5, gamma);
        if (fabs(deviations) < 7) {
            add_equilibrium(exact, SAMPLED, size, s, 0.5,
                            0.1 * step / 0.2 * exp(-deviations * deviations / 2) / sqrt(2 * M_PI));
        }
        unseen -= gamma;
    }
    add_equilibrium(exact, SAMPLED, size, 0, 0.5, unseen + 0.1);
    add_equilibrium(exact, SAMPLED, size, -0.01, 0.5, 0.2);
    const char *const members =
        text_of("'sample':%d,'size':%g,'dfe':[{'type':'gamma','mean':-0.4,'shape':0.3,'weight':6},"
                "{'type':'lognormal','mean':2e-4,'sigma':0.2,'neutral':0.5,'weight':2},"
                "{'type':'discrete','values':[-0.01],'weights':[1],'weight':2}]",
                SAMPLED, size);
    assert_solves(members, exact, 1);
    assert_text(string_at(engine_try(text_of("{" SPECTRUM ",%s}", members)), "warnings.0.code"), "clipped");
}

/* Both jumps lie between the reference's panels. */
DEVICE_TEST(spectrum, follows_a_dominance_that_jumps_with_s)
{
    const double step = M_LN2 / 4;
    double exact[SAMPLED + 1] = {0};
    for (int i = -24; i < 14; i++) {
        for (int side = -1; side <= 1; side += 2) { /* Gauss's two points */
            const double z = (i + 0.5 + side / sqrt(12)) * step;
            const double deviations = z / 0.5 + 0.25;
            const double share = step * exp(-deviations * deviations / 2) / sqrt(2 * M_PI);
            add_equilibrium(exact, SAMPLED, 1e4, -1e-3 * exp(z), i < 0 ? 0.5 : i < 4 ? 0.2 : 0, share);
        }
    }
    assert_solves(text_of("'sample':%d,'size':1e4,'dfe':{'type':'lognormal','mean':-1e-3,'sigma':0.5},"
                          "'dominance':'if(s > -1e-3, 0.5, if(s > -2e-3, 0.2, 0))'",
                          SAMPLED),
                  exact, 1);
}

DEVICE_TEST(spectrum, gives_each_s_its_dominance_and_mistakes_a_share_of_alleles)
{
    double exact[SAMPLED + 1] = {0};
    add_equilibrium(exact, SAMPLED, 1e4, -1e-3, 0.25, 0.75);
    add_equilibrium(exact, SAMPLED, 1e4, -4e-3, 0.1, 0.25);
    double mistaken[SAMPLED + 1];
    for (int copies = 0; copies <= SAMPLED; copies++) {
        mistaken[copies] = 0.96 * exact[copies] + 0.04 * exact[SAMPLED - copies];
    }
    assert_solves(text_of("'sample':%d,'size':1e4,'misidentification':0.04,'dominance':'0.5/(1+1000*abs(s))',"
                          "'dfe':{'type':'discrete','values':[-1e-3,-4e-3],'weights':[3,1]}",
                          SAMPLED),
                  mistaken, 1);
}

/* Over this range the count of time steps changes. A jump of 1e-6 would show in a fourth difference. */
DEVICE_TEST(spectrum, is_smooth_in_the_models_numbers)
{
    enum {
        POINTS = 40
    };
    double logs[POINTS];
    for (int i = 0; i < POINTS; i++) {
        const double factor = exp(0.02 * i);
        const char *const model =
            two_demes(3000 * factor, (double[]){1e4, 8000}, (double[]){2e-5, 1e-5 * factor});
        logs[i] = log(cell_at(solve(text_of("'sample':3,'selection':%.17g,%s", -5e-5 * factor, model)), 5));
    }
    for (int i = 4; i < POINTS; i++) {
        const double difference = logs[i] - 4 * logs[i - 1] + 6 * logs[i - 2] - 4 * logs[i - 3] + logs[i - 4];
        cr_assert_lt(fabs(difference), 1e-6, "%g at %d", difference, i);
    }
}

/* The larger has a GPU to itself, and the others a block for each solve, on the chip and off it. */
Test(spectrum, agrees_between_the_back_ends)
{
    engine_open(BACKEND_CUDA);
    const char *const specs[] = {
        text_of("'sample':8,'dfe':{'type':'gamma','mean':-0.01,'shape':0.2},%s",
                two_demes(4000, (double[]){2e4, 4000}, (double[]){1e-4, 3e-5})),
        text_of("'sample':4,'dfe':{'type':'exponential','mean':-1e-5},'demes':'%s'", OUT_OF_AFRICA),
        text_of("'sample':3,'demes':'%s'", FIVE_DEMES),
        "'sample':3000,'selection':0.02," MODEL(
            "{name: a, epochs: [{start_size: 1e4, end_time: 1e6}, {end_size: 3e4}]}", ""),
        text_of("'sample':{'a':40,'b':{'n':33,'time':3000}},%s",
                two_demes(4000, (double[]){2e4, 4000}, (double[]){0, 0})),
        text_of("'sample':{'a':7,'b':600},%s",
                two_demes(4000, (double[]){2e4, 4000}, (double[]){1e-4, 3e-5})),
    };
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        const json_t *const on_cpu = at(engine_run_on_cpu(text_of("{" SPECTRUM ",%s}", specs[i])), "result");
        cr_assert_lt(true_error(solve(specs[i]), cells_of(on_cpu)), 1e-9, "%s", specs[i]);
    }
}

DEVICE_TEST(spectrum, has_nothing_between_the_corners_of_one_chromosome)
{
    const json_t *const result = solve("'size':100,'sample':1");
    assert_json(at(result, "spectrum"), "[0,0]");
    cr_assert(number_at(result, "error") == 0);
}

DEVICE_TEST(spectrum, says_when_it_cannot_converge)
{
    const json_t *const outcome =
        engine_try("{" SPECTRUM ",'size':1e6,'sample':4,'selection':-0.1,'dominance':-2}");
    assert_text(string_at(outcome, "error.code"), "not_converged");
}

static void assert_refused(const char *members, failure_code code, const char *detail)
{
    job_spec job = {0};
    failure why;
    cr_assert(spec_read(&job, parsed(json_text_of("{'kind':'spectrum',%s}", members)), &why));
    cr_assert(!spec_resolve(&job, &(job_inputs){0}, &why));
    spec_free(&job);
    assert_contains(why.detail, detail);
    assert_count(why.code, code);
}

Test(spectrum, refuses_what_it_cannot_solve)
{
    assert_refused("'size':100,'sample':4", FAIL_INVALID, "needs sites and mutation_rate, or data");
    assert_refused("'size':100,'sites':1,'mutation_rate':1", FAIL_INVALID, "needs a sample, or data");
    const char *const rest = "'sites':1,'mutation_rate':1,'sample'";
    assert_refused(text_of("%s:{'OOA':2,'YRI':2},'demes':'%s'", rest, FIVE_DEMES), FAIL_TOO_LARGE,
                   "6 demes, counting samples already taken, until 0 generations ago");
    assert_refused(text_of("%s:{'CEU':10000,'CHB':400,'YRI':1,'south':1},'demes':'%s'", rest, FIVE_DEMES),
                   FAIL_TOO_LARGE, "take smaller ones");
}
