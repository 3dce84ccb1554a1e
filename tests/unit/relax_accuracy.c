/* `converged: true` can be believed: solutions against the exact one of the discrete problem. */
#include "tests/support/plain_relax.h"
#include "tests/unit/relax.h"

#define ONE_OF(list) ((list)[random_between(0, COUNT_OF(list) - 1)])

/* No edge of these passes through a face's centre, where rounding would decide the side. */
static const char *const REGIONS[] = {
    "((x-0.43)^2+(y-0.57)^2<0.0451)",
    "(x<0.2513)",
    "(y>0.5017)",
    "(sin(23*x+0.1)>0)",
    "(sin(20*x+9*y+0.1)>0)",
    "(abs(x-0.3713)>0.0311)",
    "(sin(17*x+0.1)*sin(19*y+0.1)>0.1)",
    "(sin(9999*x*y+0.1)>0.2)",
    "((x-0.5)^2+(y-0.5)^2<0.1513)*(abs(x-0.4513)>0.0311)",
};

static plain_problem awkward_problem(int max_side, int max_decades)
{
    static const char *const WALL_DATA[] = {"x-y*y", "300+x*y", "101325+x", "300", "0"};
    static const char *const SOURCES[] = {"0", "1", "x-0.4", "sin(999*x*y)"};
    plain_problem problem = {random_between(0, 3) ? 2 : 3, .cells = {1, 1, 1}, .size = {1, 1, 1},
                             .initial = "0"};
    problem.wall_data = ONE_OF(WALL_DATA);
    problem.rhs = ONE_OF(SOURCES);
    for (int axis = 0; axis < problem.dimensions; axis++) {
        problem.cells[axis] = (int)random_between(3, problem.dimensions == 2 ? max_side : 2 + max_side / 4);
        problem.walls[axis][0] = (wall_type)random_between(WALL_NEUMANN, WALL_DIRICHLET);
        problem.walls[axis][1] = (wall_type)random_between(WALL_NEUMANN, WALL_DIRICHLET);
    }
    const int decades = (int)random_between(-max_decades, max_decades);
    problem.alpha = random_between(0, 4) ? text_of("if(%s,1e%d,1)", ONE_OF(REGIONS), decades) : "1";
    problem.lambda = random_between(0, 4) ? "0" : text_of("-1e%d", (int)random_between(-max_decades, 3));
    if (random_between(0, 4) == 0) {
        problem.lambda = text_of("-1e%d*%s", (int)random_between(0, max_decades), ONE_OF(REGIONS));
        problem.rhs = text_of("%s*(300+y)", problem.lambda);
    }
    return problem;
}

/* The last job's largest error, as a share of the range that the promise counts. */
static double error_of(const plain_problem *problem, bool is_fp32)
{
    const double *const exact = plain_relax_exact(problem);
    const double *const actual = solution();
    double least = INFINITY;
    double most = -INFINITY;
    double error = 0;
    for (int i = 0; i < problem->cells[0] * problem->cells[1] * problem->cells[2]; i++) {
        cr_assert(isfinite(actual[i]));
        least = fmin(least, exact[i]);
        most = fmax(most, exact[i]);
        error = fmax(error, fabs(actual[i] - exact[i]));
    }
    const double min_range = (is_fp32 ? 1e-2 : 1e-6) * fmax(fabs(least), fabs(most));
    return error > 0 ? error / fmax(most - least, min_range) : 0;
}

static char *spec_of(const plain_problem *problem, bool is_fp32, const char *more)
{
    return text_of("{%s,'files':['solution.npy'],'precision':'%s'%s}", plain_relax_spec(problem),
                   is_fp32 ? "fp32" : "fp64", more);
}

/* Returns whether it converged. If not, it must have said so. */
static bool solves_within_the_promise(const plain_problem *problem, bool is_fp32, const char *more)
{
    const char *const spec = spec_of(problem, is_fp32, more);
    const json_t *const outcome = engine_try(spec);
    if (json_is_false(at(outcome, "result.converged"))) {
        assert_text(string_at(outcome, "error.code"), "not_converged");
        return false;
    }
    const double error = error_of(problem, is_fp32);
    cr_assert(error <= (is_fp32 ? 1e-3 : 1e-5), "an error of %g in %s", error, spec);
    return true;
}

DEVICE_TEST(relax_accuracy, multigrid_keeps_the_promise_across_contrasts_and_offsets)
{
    for (int round = 0; round < 60; round++) {
        const bool is_fp32 = round % 3 == 0;
        const plain_problem problem = awkward_problem(36, is_fp32 ? 6 : 14);
        cr_assert(solves_within_the_promise(&problem, is_fp32, ""), "%s", spec_of(&problem, is_fp32, ""));
    }
}

/* In two phases or in many, and in grains from one cell wide. */
static double *random_alphas(const plain_problem *problem, int max_decades)
{
    const int count = problem->cells[0] * problem->cells[1] * problem->cells[2];
    const int decades = (int)random_between(1, max_decades);
    const bool has_two_phases = random_between(0, 1);
    const int64_t grain = random_between(1, 4);
    double *const alphas = kept(must_allocate((size_t)count * sizeof *alphas));
    for (int i = 0; i < count; i++) {
        const int64_t decade = has_two_phases ? decades * random_between(0, 1) : random_between(0, decades);
        const int earlier = random_between(0, 1) ? i - 1 : i - problem->cells[0];
        alphas[i] = earlier >= 0 && random_between(1, grain) > 1 ? alphas[earlier] : pow(10, (double)-decade);
    }
    return alphas;
}

DEVICE_TEST(relax_accuracy, aggregates_keep_the_promise_in_any_medium_within_40_cycles)
{
    for (int round = 0; round < 60; round++) {
        const bool is_fp32 = round % 4 == 0;
        plain_problem problem = awkward_problem(40, 3);
        problem.alpha = "pixel";
        problem.cell_alphas = random_alphas(&problem, is_fp32 ? 5 : 14);
        give_image(problem.dimensions, problem.cells, problem.cell_alphas);
        cr_assert(solves_within_the_promise(&problem, is_fp32, ",'max_iterations':40," IMAGE), "round %d",
                  round);
    }
}

DEVICE_TEST(relax_accuracy, a_contrast_beyond_the_precision_fails_rather_than_misleads)
{
    int failures = 0;
    for (int round = 0; round < 60; round++) {
        const plain_problem problem = awkward_problem(20, 22);
        failures += !solves_within_the_promise(&problem, true, "");
    }
    cr_assert(failures > 0 && failures < 15, "%d failed", failures);
}

DEVICE_TEST(relax_accuracy, sweeps_keep_the_promise_or_fail)
{
    int failures = 0;
    for (int round = 0; round < 24; round++) {
        const plain_problem problem = awkward_problem(10, round % 8 < 4 ? 1 : 9);
        const char *const more =
            text_of(",'method':'%s','max_iterations':20000", round % 2 ? "sor" : "jacobi");
        failures += !solves_within_the_promise(&problem, round % 4 < 2, more);
    }
    cr_assert(failures < 8, "%d failed", failures);
}

DEVICE_TEST(relax_accuracy, a_tolerance_that_leaves_an_error_of_a_hundredth_raises_a_warning)
{
    int warnings = 0;
    for (int round = 0; round < 60; round++) {
        const plain_problem problem = awkward_problem(24, 9);
        const char *const spec = spec_of(&problem, false, ",'tolerance':1e-3");
        const bool warns = strstr(kept(json_dumps(at(engine_run(spec, 3), "warnings"), 0)), "inaccurate");
        const double error = error_of(&problem, false);
        cr_assert(warns ? error > 0.5e-2 : error < 1.1e-2, "an error of %g in %s", error, spec);
        warnings += warns;
    }
    cr_assert(warnings > 3);
}

DEVICE_TEST(relax_accuracy, a_constant_added_to_u_changes_nothing)
{
    const json_t *result = solve("'cells':255,'files':[],'boundary':{'all':{'dirichlet':300}}");
    assert_near(number_at(result, "min"), 300, 3e-9);
    assert_near(number_at(result, "max"), 300, 3e-9);
    cr_assert_leq(integer_at(result, "iterations"), 25);

    result = solve("'cells':128,'boundary':{'left':{'dirichlet':101325},'right':{'dirichlet':101326}},"
                   "'exact':'101325+x','files':[]");
    assert_near(number_at(result, "max_error"), 0, 0.01 / 128 / 128);

    /* Along so long a row, the sweeps' own rounding adds up to more than is allowed. */
    result = solve("'cells':[10007,1],'precision':'fp32','rhs':1,'boundary':{'left':{'dirichlet':300}},"
                   "'exact':'300+x*x/2-x','files':[]");
    assert_near(number_at(result, "max_error"), 0, 3e-4);
}

DEVICE_TEST(relax_accuracy, a_convergence_study_sees_the_error_of_the_grid_alone)
{
    static const char *const MEMBERS[] = {"'method':'multigrid'", "'method':'sor'", "'alpha':'1+0*x'"};
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        const json_t *const result = solve(text_of(
            "'cells':128,'exact':'1e4+x*y','boundary':{'all':{'dirichlet':'1e4+x*y'}},%s", MEMBERS[i]));
        assert_near(number_at(result, "max_error"), 0, 0.01 / 128 / 128);
    }
}

DEVICE_TEST(relax_accuracy, rounding_in_the_sum_of_rhs_is_no_source_in_a_masked_region)
{
    static const char masked[] = "'cells':64,'rhs':'cos(pi*x)*(y>0.5)','alpha':'if(y>0.501,1,%g)'";
    assert_near(number_at(solve(text_of(masked, 1e-25)), "stddev"),
                number_at(solve(text_of(masked, 1e-7)), "stddev"), 1e-6);
}

DEVICE_TEST(relax_accuracy, a_mean_that_only_rounding_decides_fails)
{
    const json_t *const outcome =
        engine_try("{'kind':'relax','cells':63,'lambda':-1e-5,'rhs':'cos(pi*x)','precision':'fp32'}");
    assert_text(string_at(outcome, "error.code"), "not_converged");
    assert_contains(string_at(outcome, "error.detail"), "use fp64");
    assert_near(number_at(solve("'cells':63,'lambda':-1e-5,'rhs':'cos(pi*x)'"), "mean"), 0, 1e-9);
}

static const char *const METHODS[] = {"multigrid", "jacobi", "sor"};

/* The last place of u, across a face of the good conductor, is a flux that swamps the source. */
DEVICE_TEST(relax_accuracy, two_solves_that_drift_alike_do_not_vouch_for_a_mean)
{
    const plain_problem problem = {2,
                                   .cells = {10, 19, 1},
                                   .size = {1, 1, 1},
                                   .wall_data = "0",
                                   .rhs = "1",
                                   .initial = "0",
                                   .alpha = "if(x<0.2513,1e-3,1)",
                                   .lambda = "-1e-10"};
    solves_within_the_promise(&problem, true, "");
    cr_assert(solves_within_the_promise(&problem, false, ""));
}

DEVICE_TEST(relax_accuracy, a_tiny_lambda_gives_the_mean_that_balances_the_inflow)
{
    static const int SIDES[][2] = {{13, 3}, {35, 20}, {11, 20}, {20, 101}, {184, 174}};
    int converged = 0;
    for (size_t i = 0; i < 3 * COUNT_OF(SIDES); i++) {
        const double lambda = (double[]){-1.2e-9, -2.2e-9, -1.9e-8}[i % 3];
        const json_t *const outcome = engine_try(
            text_of("{'kind':'relax','cells':[%d,%d],'size':[1,1],'rhs':1,'lambda':%g,'precision':'fp32',"
                    "'boundary':{'all':{'neumann':300}}}",
                    SIDES[i / 3][0], SIDES[i / 3][1], lambda));
        if (json_is_true(at(outcome, "result.converged"))) {
            assert_near(number_at(outcome, "result.mean") * lambda / (1 - 4 * 300), 1, 1e-5);
            converged++;
        } else {
            assert_text(string_at(outcome, "error.code"), "not_converged");
        }
    }
    cr_assert_geq(converged, 10);
}

DEVICE_TEST(relax_accuracy, a_second_solve_that_leaps_past_a_wrong_u_does_not_vouch_for_it)
{
    const plain_problem problem = {
        2,
        .cells = {11, 7, 1},
        .size = {1, 1, 1},
        .walls = {{WALL_DIRICHLET, WALL_DIRICHLET}, {WALL_NEUMANN, WALL_DIRICHLET}},
        .wall_data = "300+x*y",
        .rhs = "x-0.4",
        .initial = "0",
        .alpha = "if(((x-0.5)^2+(y-0.5)^2<0.1513)*(abs(x-0.4513)>0.0311),1e20,1)",
        .lambda = "0"};
    cr_assert(solves_within_the_promise(&problem, true, ""));
}

DEVICE_TEST(relax_accuracy, rounding_where_lambda_is_huge_leaves_no_error_elsewhere)
{
    const plain_problem problem = {2,
                                   .cells = {3, 15, 1},
                                   .size = {1, 1, 1},
                                   .walls = {{WALL_NEUMANN, WALL_DIRICHLET}, {WALL_DIRICHLET, WALL_NEUMANN}},
                                   .wall_data = "300+x*y",
                                   .rhs = "-1e16*(x<0.2513)*(300+y)",
                                   .initial = "0",
                                   .alpha = "if(x<2,1e-13,1)",
                                   .lambda = "-1e16*(x<0.2513)"};
    cr_assert(solves_within_the_promise(&problem, true, ""));
}

DEVICE_TEST(relax_accuracy, initial_decays_to_a_solution_of_zero_in_the_usual_iterations)
{
    static const int MAX_ITERATIONS[] = {12, 1200, 96};
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        const json_t *const result =
            solve(text_of("'cells':16,'initial':'sin(999*x*y)','method':'%s'," COLD_WALLS, METHODS[i]));
        cr_assert(number_at(result, "min") == 0 && number_at(result, "max") == 0);
        cr_assert_gt(integer_at(result, "iterations"), 0);
        cr_assert_leq(integer_at(result, "iterations"), MAX_ITERATIONS[i]);
    }
}

DEVICE_TEST(relax_accuracy, a_large_initial_leaves_no_error_in_a_singular_problem)
{
    plain_problem problem = {
        2, .cells = {13, 11, 1}, .size = {1, 1, 1}, .wall_data = "0", .rhs = "cos(pi*x)", .lambda = "0"};
    for (int round = 0; round < 12; round++) {
        const bool is_fp32 = round % 2 == 0;
        problem.initial = is_fp32 ? "1e6*x^3" : "1e14*x^3";
        problem.alpha = round % 4 < 2 ? "1" : "1+x";
        const char *const more = text_of(",'method':'%s'", METHODS[round / 4]);
        cr_assert(solves_within_the_promise(&problem, is_fp32, more), "%s", spec_of(&problem, is_fp32, more));
    }
}

DEVICE_TEST(relax_accuracy, a_source_that_the_coarser_grids_cannot_see_is_solved)
{
    const plain_problem problem = {2,
                                   .cells = {16, 16, 1},
                                   .size = {1, 1, 1},
                                   .wall_data = "0",
                                   .rhs = "sin(16*pi*x)",
                                   .initial = "0",
                                   .alpha = "1",
                                   .lambda = "-1e9"};
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        cr_assert(solves_within_the_promise(&problem, false, text_of(",'method':'%s'", METHODS[i])));
    }
}

/* On a GPU, fused passes trade arrays with a reference solve, whose own are freed before the sweeps begin. */
DEVICE_TEST(relax_accuracy, sweeps_go_on_after_a_reference_that_needed_refining)
{
    for (int cells = 4000; cells < 4004; cells++) {
        const char *const row = text_of(
            "'kind':'relax','cells':[%d,6],'precision':'fp32','rhs':1,'boundary':{'left':{'dirichlet':300}},"
            "'method':'jacobi','files':[]",
            cells);
        const double mean = number_at(engine_run(text_of("{%s,'iterations':48}", row), 0), "result.mean");
        const json_t *const outcome = engine_try(text_of("{%s,'max_iterations':48}", row));
        assert_text(string_at(outcome, "error.code"), "not_converged");
        assert_near(number_at(outcome, "result.mean"), mean, 0);
    }
}

DEVICE_TEST(relax_accuracy, numbers_that_underflow_fail_and_ask_for_other_units)
{
    static const char *const MEMBERS[] = {
        "'precision':'fp32','rhs':'1e-50*(x+y)','alpha':1e-25",
        "'precision':'fp32','rhs':1e-30,'alpha':1e20,'method':'sor'",
        "'rhs':1e-170,'alpha':'1+x'",
    };
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        const json_t *const outcome =
            engine_try(text_of("{'kind':'relax','cells':12," COLD_WALLS ",%s}", MEMBERS[i]));
        assert_contains(string_at(outcome, "error.detail"), "units");
    }
}
