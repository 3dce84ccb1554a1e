/* Seeded random problems, against the plain reference and between the back ends. */
#include "gpu/kinds/relax/ops/task.h"
#include "tests/support/plain_relax.h"
#include "tests/unit/launches.h"
#include "tests/unit/relax.h"

/* Rough, and made of operations that are the same on every device. */
#define ROUGH "(1637.3*x*x+9173.1*y*(x+0.3)-floor(1637.3*x*x+9173.1*y*(x+0.3)))"

static plain_problem random_problem(int dimensions, const int most[AXES], bool is_uniform)
{
    const bool is_flat = dimensions == 2;
    plain_problem problem = {
        dimensions,
        .cells = {1, 1, 1},
        .size = {1, 1, 1},
        .origin = -0.25,
        .wall_data = is_flat ? "1+x-2*y*x" : "1+x-2*y*z",
        .rhs = is_flat ? "90*" ROUGH "-40" : "90*" ROUGH "*(1+z)-40",
        .initial = is_flat ? ROUGH "+y" : ROUGH "*z+y",
        .alpha = is_uniform || random_between(0, 3) == 0 ? "1.5" : "1+9*x*x+y*y",
        .lambda = random_between(0, 1) ? "0" : "-7",
    };
    problem.lambda = !is_uniform && random_between(0, 1) ? "-30*y*y" : problem.lambda;
    for (int axis = 0; axis < dimensions; axis++) {
        problem.cells[axis] =
            (int)(random_between(0, 2) ? random_between(1, most[axis]) : random_size(most[axis]));
        problem.size[axis] =
            problem.cells[axis] * (double)random_between(4, random_between(0, 3) ? 5 : 40) / 256;
        problem.walls[axis][0] = (wall_type)random_between(WALL_NEUMANN, WALL_PERIODIC);
        problem.walls[axis][1] =
            problem.walls[axis][0] == WALL_PERIODIC ? WALL_PERIODIC : (wall_type)random_between(0, 1);
    }
    return problem;
}

static plain_problem small_problem(int round)
{
    const bool is_uniform = round % 3 != 0;
    return round % 2 ? random_problem(2, (int[]){150, 90, 1}, is_uniform)
                     : random_problem(3, (int[]){70, 30, 12}, is_uniform);
}

static void assert_field(const plain_problem *problem, const double *expected, const char *spec)
{
    const double *const actual = solution();
    for (int i = 0; i < problem->cells[0] * problem->cells[1] * problem->cells[2]; i++) {
        cr_assert(fabs(actual[i] - expected[i]) <= 1e-11 * (1 + fabs(expected[i])),
                  "cell %d is %.17g, not %.17g, in %s", i, actual[i], expected[i], spec);
    }
}

static void compare_with_plain(const char *method, double omega, int round,
                               void (*sweep)(const plain_problem *, double *, double, int))
{
    const plain_problem problem = small_problem(round);
    const int sweeps = (int)random_between(0, 30);
    const char *const spec = text_of("{%s,'method':'%s','omega':%g,'iterations':%d,'files':['solution.npy']}",
                                     plain_relax_spec(&problem), method, omega, sweeps);
    const json_t *const outcome = engine_run(spec, 20);
    double *const expected = plain_relax_initial(&problem);
    sweep(&problem, expected, omega, sweeps);
    assert_field(&problem, expected, spec);
    const double residual = plain_relax_residual(&problem, expected);
    assert_near(number_at(outcome, "result.residual"), residual, 1e-7 * (1 + residual));
    assert_count(integer_at(outcome, "work.count"),
                 sweeps * problem.cells[0] * problem.cells[1] * problem.cells[2]);
}

DEVICE_TEST(relax_sweeps, unconverged_jacobi_matches_the_plain_reference)
{
    record_launches();
    for (int round = 0; round < 40; round++) {
        compare_with_plain("jacobi", round % 4 ? 1 : 0.8, round, plain_relax_jacobi);
    }
    assert_launched("relax/on_chip/whole");
}

DEVICE_TEST(relax_sweeps, unconverged_sor_matches_the_plain_reference)
{
    record_launches();
    for (int round = 0; round < 40; round++) {
        compare_with_plain("sor", round % 4 ? 1.7 : 1, round, plain_relax_sor);
    }
    assert_launched("relax/on_chip/whole");
}

DEVICE_TEST(relax_sweeps, multigrid_solves_the_plain_equations_for_any_size_and_walls)
{
    for (int round = 0; round < 40; round++) {
        plain_problem problem = small_problem(round);
        const char *const spec = text_of("{%s,'files':['solution.npy']}", plain_relax_spec(&problem));
        const json_t *const result = at(engine_run(spec, 3), "result");
        cr_assert_leq(integer_at(result, "iterations"), 20, "%s", spec);
        if (json_object_get(result, "mean_removed") != NULL) {
            problem.rhs = text_of("%s-(%.17g)", problem.rhs, number_at(result, "mean_removed"));
        }
        const double first = plain_relax_residual(&problem, plain_relax_initial(&problem));
        const double left = plain_relax_residual(&problem, solution());
        cr_assert(left <= 1e-8 * first + 1e-9, "%g of %g is left in %s", left, first, spec);
    }
}

/* On a GPU these are wide and tall enough for blocks that touch no edge, and for several levels of them. */
static plain_problem large_problem(int round)
{
    const int scale = engine_is_gpu() ? 8 : 1;
    if (engine_is_gpu() && round % 12 == 4) {
        plain_problem problem = random_problem(2, (int[]){700, 700, 1}, true); /* past Jacobi's windows */
        problem.cells[0] += 1300;
        problem.cells[1] += 1300;
        return problem;
    }
    return round % 3 ? random_problem(2, (int[]){250 * scale, 60 * scale, 1}, true)
                     : random_problem(3, (int[]){20 + 35 * scale, 20 + 9 * scale, 10 + 5 * scale}, true);
}

static const char *const METHODS[] = {"jacobi", "sor", "multigrid", "multigrid"};

static const char *spec_for_round(const plain_problem *problem, int round)
{
    return text_of("{%s,'method':'%s','precision':'fp%d','iterations':%d,'every':%d,'files':['solution.npy',"
                   "'residuals.csv']}",
                   plain_relax_spec(problem), METHODS[round % 4], random_between(0, 1) ? 32 : 64,
                   (int)random_between(1, round % 4 < 2 ? 50 : 3), (int)random_size(60));
}

static void assert_bits_of_cpu(const plain_problem *problem, const char *spec)
{
    engine_run_on_cpu(spec);
    const double *const expected = solution();
    const char *const residuals = engine_file("residuals.csv").bytes;
    engine_run(spec, 40);
    const double *const actual = solution();
    int i = 0;
    const int count = problem->cells[0] * problem->cells[1] * problem->cells[2];
    while (i < count && bits_of_double(actual[i]) == bits_of_double(expected[i]) && !isnan(actual[i])) {
        i++;
    }
    cr_assert(i == count, "cell %d is %.17g, not %.17g, in %s", i, actual[i], expected[i], spec);
    cr_assert_str_eq(engine_file("residuals.csv").bytes, residuals, "%s", spec);
}

static void assert_slabs_launched(void)
{
    const bool fits_tall_tile = gpu_shared_kib() >= 99;
    assert_launched(fits_tall_tile ? "relax/slabs/tall" : "relax/slabs/short");
    assert_not_launched(fits_tall_tile ? "relax/slabs/short" : "relax/slabs/tall");
}

DEVICE_TEST(relax_sweeps, neither_slices_nor_fused_passes_change_a_bit)
{
    record_launches();
    for (int round = 0; round < (engine_is_gpu() ? 240 : 24); round++) {
        const plain_problem problem = large_problem(round);
        assert_bits_of_cpu(&problem, spec_for_round(&problem, round));
    }
    assert_launched("relax/on_chip/windows");
    assert_launched("relax/strips");
    assert_launched("relax/strips/cycle");
    assert_launched("relax/restriction");
    assert_slabs_launched();
}

static void compare_under_shared_limit(const char *kib)
{
    setenv("GPUSIM_MAX_SHARED_KIB", kib, 1);
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int round = 0; round < 72; round++) {
        const plain_problem problem = round % 5 ? large_problem(round) : small_problem(round);
        if (round % 5 || round % 4 < 2) { /* conjugate gradients agree only to rounding */
            assert_bits_of_cpu(&problem, spec_for_round(&problem, round));
        }
    }
    assert_launched("relax/strips");
    assert_not_launched("relax/relay");
    assert_slabs_launched();
}

Test(relax_sweeps, the_shapes_for_turing_change_no_bit)
{
    compare_under_shared_limit("64");
}

Test(relax_sweeps, the_shapes_for_rtx_cards_change_no_bit)
{
    compare_under_shared_limit("99");
}

Test(relax_sweeps, the_longest_passes_change_no_bit_either)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int round = 0; round < 40; round++) {
        plain_problem problem = random_problem(2, (int[]){1500, 1000, 1}, true);
        problem.cells[0] += 511;
        if (round < 16) { /* rings on which the last two strips both overhang, in fp32 or fp64 */
            problem.cells[0] = (round % 4 < 2 ? 2 * 456 : 4 * 200) + (int)random_between(1, 27);
            problem.walls[0][0] = problem.walls[0][1] = WALL_PERIODIC;
        }
        problem.cells[1] += 1600000 / problem.cells[0];
        if (round % 2 == 1 && round > 30) { /* two seams that cross, on a grid that repays the relay */
            problem.cells[1] *= 2;
            for (int axis = 0; axis < 2; axis++) {
                problem.cells[axis] |= 1;
                problem.walls[axis][0] = problem.walls[axis][1] = WALL_PERIODIC;
            }
        }
        const char *const spec = text_of(
            "{%s,'method':'%s','precision':'fp%d','iterations':%d,'files':['solution.npy','residuals.csv']}",
            plain_relax_spec(&problem), METHODS[round % 2], round % 4 < 2 ? 32 : 64,
            (int)random_between(32, 70));
        assert_bits_of_cpu(&problem, spec);
    }
    const int relay_shared_kib = 141;
    const bool has_relay = gpu_shared_kib() >= relay_shared_kib;
    assert_launched(has_relay ? "relax/relay" : "relax/strips");
    assert_launched(has_relay ? "relax/seams/relay" : "relax/seams/2d");
}

Test(relax_sweeps, fused_passes_change_no_bit_at_the_seams_of_odd_rings)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int round = 0; round < 120; round++) {
        plain_problem problem = round % 3 ? random_problem(2, (int[]){900, 400, 1}, true)
                                          : random_problem(3, (int[]){150, 60, 40}, true);
        const int64_t rings = random_between(1, (1 << problem.dimensions) - 1);
        for (int axis = 0; axis < problem.dimensions; axis++) {
            if (rings >> axis & 1) {
                problem.cells[axis] |= 1;
                problem.walls[axis][0] = problem.walls[axis][1] = WALL_PERIODIC;
            }
        }
        assert_bits_of_cpu(&problem, spec_for_round(&problem, 1 + round % 2));
    }
    assert_launched("relax/seams/2d");
    assert_launched("relax/seams/3d");
}

Test(relax_sweeps, fused_passes_change_no_bit_where_coefficients_vary_in_3d)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int round = 0; round < 12; round++) {
        plain_problem problem = random_problem(3, (int[]){150, 60, 60}, false);
        const int longest = round % 3;
        const int others = problem.cells[(longest + 1) % 3] * problem.cells[(longest + 2) % 3];
        problem.cells[longest] += 2100000 / others;
        assert_bits_of_cpu(&problem, spec_for_round(&problem, round % 2));
    }
    assert_launched("relax/varying/3d");
}

/* Conjugate gradients take sums, whose order differs between the back ends. */
Test(relax_sweeps, fused_passes_agree_with_the_cpu_where_coefficients_vary)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int round = 0; round < 60; round++) {
        plain_problem problem = random_problem(2, (int[]){700, 700, 1}, false);
        const int longer = (int)random_between(0, 1);
        problem.cells[longer] += (round % 9 == 2 ? 4200000 : 1050000) / problem.cells[1 - longer];
        problem.size[longer] = problem.size[1 - longer] * problem.cells[longer] / problem.cells[1 - longer];
        if (round % 3 < 2) {
            assert_bits_of_cpu(&problem, spec_for_round(&problem, round % 3));
            continue;
        }
        const char *const spec =
            text_of("{%s,'iterations':2,'files':['solution.npy']}", plain_relax_spec(&problem));
        const json_t *const result = at(engine_run_on_cpu(spec), "result");
        const double scale = fmax(fabs(number_at(result, "min")), fabs(number_at(result, "max")));
        const double *const expected = solution();
        engine_run(spec, 1);
        const double *const actual = solution();
        double error = 0;
        for (int i = 0; i < problem.cells[0] * problem.cells[1]; i++) {
            error = higher_peak(error, fabs(actual[i] - expected[i]));
        }
        cr_assert(error <= 1e-8 * scale, "%g of %g in %s", error, scale, spec);
    }
    assert_launched("relax/varying");
}

DEVICE_TEST(relax_sweeps, a_solution_has_no_negative_zero)
{
    solve("'cells':2,'initial':'-0*x','method':'jacobi','iterations':0,'files':['solution.npy']");
    assert_count(bits_of_double(solution()[0]), 0);
}

DEVICE_TEST(relax_sweeps, where_a_run_stops_does_not_depend_on_its_slices)
{
    static const char *const CASES[] = {"'cells':24,'method':'jacobi'", "'cells':[90,70],'method':'sor'",
                                        "'cells':[90,70],'alpha':'if(sin(31*x)*sin(29*y)>0.3,1e6,1)'"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *const spec = text_of("{'kind':'relax','rhs':1," COLD_WALLS ",%s}", CASES[i]);
        const json_t *const whole = at(engine_run(spec, 0), "result");
        const char *const residuals = engine_file("residuals.csv").bytes;
        assert_same_json(at(engine_run(spec, 7), "result"), whole);
        assert_text(engine_file("residuals.csv").bytes, residuals);
    }
}

DEVICE_TEST(relax_sweeps, basilisks_test_gives_its_reference_line)
{
    const json_t *const result =
        solve("'cells':64,'size':'2*pi','rhs':'cos(x)*cos(y)','method':'jacobi','iterations':4000");
    assert_near(number_at(result, "min"), -0.499197, 5e-7);
    assert_near(number_at(result, "max"), 0.499197, 5e-7);
    cr_assert(json_is_null(at(result, "converged")));
}
