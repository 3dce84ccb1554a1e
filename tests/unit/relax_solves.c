/* Convergence, stopping, and what a solve leaves. */
#include "tests/unit/relax.h"

#include <png.h>

#define SINES "'rhs':'-2*pi^2*sin(pi*x)*sin(pi*y)','exact':'sin(pi*x)*sin(pi*y)'," COLD_WALLS

DEVICE_TEST(relax_solves, errors_fall_with_the_square_of_the_spacing)
{
    static const char *const CASES[] = {
        "'rhs':'-3*exp(x)*sin(2*y+1)','exact':'exp(x)*sin(2*y+1)','boundary':{'all':{'dirichlet':"
        "'exp(x)*sin(2*y+1)'},'left':{'neumann':'-sin(2*y+1)'},'top':{'neumann':'2*exp(x)*cos(3)'}}",
        "'alpha':'1+x*y','lambda':'-10*x','exact':'sin(pi*x)*sin(pi*y)'," COLD_WALLS
        ",'rhs':'-(2*pi^2*(1+x*y)+10*x)*sin(pi*x)*sin(pi*y)+pi*(y*cos(pi*x)*sin(pi*y)+x*sin(pi*x)*cos(pi*y))"
        "'",
        "'rhs':'-6*pi^2*sin(2*pi*x)*cos(pi*y)*cos(pi*z)',"
        "'exact':'3+sin(2*pi*x)*cos(pi*y)*cos(pi*z)','boundary':{'left':'periodic','right':'periodic'}",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        double errors[2];
        for (int k = 0; k < 2; k++) {
            const bool is_3d = strchr(CASES[i], 'z') != NULL;
            const int n = (is_3d ? 35 : 51) << k;
            const char *const cells = is_3d ? text_of("[%d,%d,%d]", n, n, n) : text_of("%d", n);
            errors[k] = number_at(solve(text_of("'cells':%s,%s", cells, CASES[i])), "max_error");
        }
        assert_near(log2(errors[0] / errors[1]), 2, 0.1);
    }
}

DEVICE_TEST(relax_solves, multigrid_takes_few_cycles_on_awkward_grids)
{
    static const char *const CASES[] = {
        "'cells':[509,251]",
        "'cells':[257,1]",
        "'cells':[1,1]",
        "'cells':[2,3,1009]",
        "'cells':[47,43,41]",
        "'cells':[128,128],'size':[1,100]",
        "'cells':[131,127],'size':[100,1]",
        "'cells':[33,32,31],'size':[1,100,10]",
        "'cells':200,'lambda':-1e5",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const result = solve(text_of("%s,'rhs':'1+sin(999*x*y)'," COLD_WALLS, CASES[i]));
        cr_assert_leq(integer_at(result, "iterations"), 12, "%s", CASES[i]);
    }
}

DEVICE_TEST(relax_solves, a_cycle_gains_more_than_a_digit_for_rough_and_smooth_sources)
{
    static const char *const CASES[] = {
        "'cells':256,'rhs':'sin(1e4*x*y)'",
        "'cells':256,'rhs':1," COLD_WALLS,
        "'cells':256,'rhs':1,'lambda':-1e4," COLD_WALLS,
        "'cells':[512,511],'boundary':{'all':{'dirichlet':0},'top':{'dirichlet':100}}",
        "'cells':[32,32,32],'rhs':'sin(1e4*x*y+1e3*z*z)'",
        "'cells':[32,32,32],'rhs':1," COLD_WALLS,
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const result = solve(text_of("%s,'tolerance':1e-8", CASES[i]));
        cr_assert_leq(integer_at(result, "iterations"), 7, "%s", CASES[i]);
    }
}

DEVICE_TEST(relax_solves, multigrid_takes_few_cycles_across_jumps_of_a_million)
{
    static const char *const REGIONS[] = {
        "(x-0.43)^2+(y-0.57)^2<0.045", "sin(63*x)>0",           "sin(20*x+9*y)>0",   "abs(x-0.37)>0.01",
        "sin(31*x)*sin(29*y)>0.3",     "sin(50*x)*sin(50*y)>0", "sin(9999*x*y)>0.2",
    };
    for (size_t i = 0; i < COUNT_OF(REGIONS); i++) {
        /* The last is random from face to face, which regular blocks cannot follow. */
        const char *const cells = i + 1 < COUNT_OF(REGIONS) ? "[131,113]" : "[269,263]";
        const json_t *const result =
            solve(text_of("'cells':%s,'alpha':'if(%s,1e6,1)','rhs':'x-y*y','files':[],%s", cells, REGIONS[i],
                          i % 2 ? "'boundary':{'bottom':'periodic','top':'periodic'}" : COLD_WALLS));
        cr_assert_leq(integer_at(result, "iterations"), 30, "%s", REGIONS[i]);
    }
}

DEVICE_TEST(relax_solves, sor_chooses_an_omega_that_takes_sweeps_in_proportion_to_the_side)
{
    static const char *const CASES[] = {COLD_WALLS, "'boundary':{'left':{'dirichlet':1}}",
                                        "'boundary':{'all':'periodic'}", "'lambda':-3"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const result = solve(text_of("'cells':63,'method':'sor','rhs':'x*x-y',%s", CASES[i]));
        cr_assert_leq(integer_at(result, "iterations"), 12 * 63, "%s", CASES[i]);
    }
}

DEVICE_TEST(relax_solves, the_rounding_floor_is_accepted_only_once_the_error_is_gone)
{
    /* This floor is 5% of the first residual, so two cycles pass it. */
    assert_near(number_at(solve("'cells':512,'precision':'fp32','files':[]," SINES), "max_error"), 3.1e-6,
                1e-6);

    /* With this omega, the noise of over-relaxing is far above the floor. */
    assert_near(
        number_at(solve("'cells':32,'precision':'fp32','method':'sor','omega':1.999," SINES), "max_error"),
        8e-4, 2e-5);
}

DEVICE_TEST(relax_solves, a_start_or_a_jump_that_hides_the_error_under_the_floor_does_not_end_the_run)
{
    const json_t *result =
        solve("'cells':256,'rhs':-100,'initial':300,'boundary':{'all':{'dirichlet':300}},'precision':'fp32'");
    assert_near(number_at(result, "max"), 307.367, 1e-3);

    const char *const layers = "'cells':128,'alpha':'1+1e6*(sin(40*y)>0)','boundary':{'bottom':{'dirichlet':"
                               "0},'top':{'dirichlet':1}}";
    result = solve(text_of("%s,'precision':'fp32'", layers));
    assert_near(number_at(result, "mean"), number_at(solve(layers), "mean"), 1e-5);
}

DEVICE_TEST(relax_solves, slow_sweeps_are_not_taken_for_a_stall)
{
    solve("'cells':32,'method':'sor','rhs':1,'alpha':'1+30*((x-.5)^2+(y-.5)^2<.04)'," COLD_WALLS);
    solve("'cells':12,'method':'jacobi','rhs':1,'alpha':'1+100*((x-.5)^2+(y-.5)^2<.04)'," COLD_WALLS);
    assert_near(number_at(solve("'cells':16,'method':'sor','rhs':1,'lambda':-0.01"), "mean"), -100, 1e-5);
}

DEVICE_TEST(relax_solves, a_singular_problem_loses_its_mean_and_says_when_that_matters)
{
    const json_t *outcome = engine_run("{'kind':'relax','cells':[7,9],'rhs':0.1,'initial':5}", 0);
    assert_text(string_at(outcome, "warnings.0.code"), "incompatible");
    assert_near(number_at(outcome, "result.mean_removed"), 0.1, 1e-16);
    assert_near(number_at(outcome, "result.max"), 0, 1e-15);

    outcome = engine_run(
        "{'kind':'relax','cells':32,'rhs':2,'exact':'x^2','lambda':'0*x','boundary':{'right':{'neumann':2}}}",
        0);
    assert_json(at(outcome, "warnings"), "[]");
    assert_near(number_at(outcome, "result.max_error"), 0, 1e-7);
    assert_near(number_at(outcome, "result.mean"), 0, 1e-15);
}

DEVICE_TEST(relax_solves, a_solve_that_cannot_converge_ends_soon_keeps_its_result_and_says_what_to_try)
{
    static const struct {
        const char *members;
        int max_iterations;
        const char *advice;
    } CASES[] = {
        {"'cells':64,'precision':'fp32','tolerance':1e-9," SINES, 20, "use fp64"},
        {"'cells':64,'alpha':'1+x','tolerance':0," SINES, 40, "raise the tolerance"},
        {"'cells':32,'method':'sor','absolute_tolerance':1e-20," SINES, 1000, "rounding floor"},
        {"'cells':16,'method':'jacobi','rhs':'sin(16*pi*x)*sin(16*pi*y)','boundary':{'all':'periodic'}", 1500,
         "0.9"},
        {"'cells':16,'method':'jacobi','omega':1.5,'rhs':'x'," COLD_WALLS, 200, "diverged"},
        {"'cells':16,'method':'jacobi','omega':1.9,'rhs':'1e29*x','precision':'fp32'," COLD_WALLS, 48,
         "at most 1"},
        {"'cells':48,'method':'jacobi','max_iterations':97," SINES, 97, "after 97 sweeps"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome = engine_try(text_of("{'kind':'relax',%s}", CASES[i].members));
        assert_text(string_at(outcome, "state"), "failed");
        assert_text(string_at(outcome, "error.code"), "not_converged");
        assert_contains(string_at(outcome, "error.detail"), CASES[i].advice);
        cr_assert(json_is_false(at(outcome, "result.converged")));
        cr_assert_leq(integer_at(outcome, "result.iterations"), CASES[i].max_iterations, "%s",
                      CASES[i].members);
        assert_count(json_array_size(at(outcome, "files")), 3);
    }
}

DEVICE_TEST(relax_solves, a_field_that_is_no_longer_finite_gives_nulls_and_a_warning)
{
    const json_t *const outcome = engine_run("{'kind':'relax','cells':[200,30],'method':'jacobi','omega':1.9,"
                                             "'rhs':'x','iterations':999,'every':999,"
                                             "'precision':'fp32'}",
                                             0);
    cr_assert(json_is_null(at(outcome, "result.residual")) && json_is_null(at(outcome, "result.max")));
    assert_text(string_at(outcome, "warnings.0.code"), "diverged");
    assert_contains(engine_file("residuals.csv").bytes, "\n999,nan\n");
}

DEVICE_TEST(relax_solves, a_formula_out_of_range_fails_the_run_at_its_first_such_cell)
{
    static const char *const CASES[][2] = {
        {"'rhs':'sqrt((x-200.5)^2+(y-77.5)^2-2)'",
         "rhs is nan at [y, x] = [76, 200], where x = 200.5 and y = 76.5"},
        {"'alpha':'x-1'", "alpha is -1 at [y, x] = [0, 0], where x = 0 and y = 0.5"},
        {"'lambda':'y-299'", "lambda is 0.5 at [y, x] = [299, 0]"},
        {"'exact':'1/(x-0.5)'", "exact is inf"},
        {"'initial':'1e40*x','precision':'fp32'", "from -1e+30 to 1e+30"},
        {"'boundary':{'top':{'neumann':'log(300-y)'}}", "boundary.top.neumann is -inf"},
        {"'alpha':'-1'", "alpha is -1;"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome =
            engine_try(text_of("{'kind':'relax','cells':300,'size':300,%s}", CASES[i][0]));
        assert_text(string_at(outcome, "error.code"), "invalid");
        assert_contains(string_at(outcome, "error.detail"), CASES[i][1]);
        cr_assert(json_is_null(at(outcome, "result")));
    }
}

DEVICE_TEST(relax_solves, the_deepest_formula_runs)
{
    const char *nested = "x";
    for (int depth = 0; depth < 199; depth++) {
        nested = text_of("if(0,1,1+1*%s)", nested);
    }
    assert_near(number_at(solve(text_of("'cells':20,'iterations':0,'initial':'%s'", nested)), "mean"), 199.5,
                1e-12);
}

DEVICE_TEST(relax_solves, residuals_are_recorded_at_0_each_multiple_and_the_last)
{
    solve("'cells':1,'rhs':8,'method':'jacobi','omega':0.5,'iterations':5,'every':2," COLD_WALLS);
    assert_text(engine_file("residuals.csv").bytes, "iteration,residual\n0,8\n2,2\n4,0.5\n5,0.25\n");
}

DEVICE_TEST(relax_solves, the_picture_has_y_up_shows_the_middle_slice_and_brightens_with_u)
{
    solve(
        "'cells':[40,20,3],'size':[1,1,3],'initial':'if(floor(z)==1,y,0.5)','iterations':0,'image_size':120");
    const blob file = engine_file("solution.png");
    png_image picture = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_memory(&picture, file.bytes, file.length));
    assert_count(picture.width, 120);
    assert_count(picture.height, 60);
    picture.format = PNG_FORMAT_LINEAR_RGB | PNG_FORMAT_FLAG_COLORMAP;
    uint8_t shades[60][120];
    uint16_t colours[256][3];
    cr_assert(png_image_finish_read(&picture, NULL, shades, 0, colours));
    for (int row = 1; row < 59; row++) {
        const uint8_t shade = shades[row][2 * row];
        assert_near(shade, 255 * (58 - row) / 57.0, 0.51);
        const double luminance =
            (0.2126 * colours[shade][0] + 0.7152 * colours[shade][1] + 0.0722 * colours[shade][2]) / 65535;
        assert_near(cbrt(luminance), 0.24 + 0.68 * shade / 255, 0.02); /* which is lightness, as it is seen */
    }
}
