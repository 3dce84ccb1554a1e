/* Images, insulators, fixed regions, Robin walls and rotation, against known answers and conservation. */
#include "tests/unit/relax.h"

#include <png.h>

#define COAXIAL \
    "'fixed':{'inner':{'where':'hypot(x,y)<0.1','value':1},'outer':{'where':'hypot(x,y)>0.4','value':0}}"

static json_t *run_relax(const char *members)
{
    return engine_run(text_of("{'kind':'relax',%s}", members), 2);
}

DEVICE_TEST(relax_shapes, curved_electrodes_keep_an_error_that_falls_with_the_square_of_the_spacing)
{
    const double of_line = 2 * M_PI / log(4);
    const double of_spheres = 4 * M_PI / (1 / 0.1 - 1 / 0.4);
    for (int n = 50; n <= 200; n *= 2) {
        const json_t *result = solve(text_of("'cells':%d,'origin':-0.5,'files':[]," COAXIAL, n));
        assert_near(number_at(result, "flux.inner") / of_line, 1, 6.0 / n / n);
        assert_near(2 * number_at(result, "energy"), -number_at(result, "flux.outer"), 1e-5);
        cr_assert_leq(integer_at(result, "iterations"), 20);

        result = solve(text_of(
            "'cells':[%d,%d],'origin':[-0.5,0],'geometry':'axisymmetric','files':[]," COAXIAL, n, n / 2));
        assert_near(number_at(result, "flux.inner") / of_spheres, 1, 12.0 / n / n);
        cr_assert_null(json_object_get(at(result, "flux"), "bottom"));
    }
}

DEVICE_TEST(relax_shapes, a_flat_surface_is_exact_where_a_formula_puts_it_and_at_the_face_for_pixels)
{
    const json_t *result = solve("'cells':[8,2],'size':[1,1],'alpha':3,'tolerance':1e-12,'fixed':{'anode':{'"
                                 "where':'x<0.21','value':2},"
                                 "'cathode':{'where':'x>0.9','value':-1}}");
    assert_near(number_at(result, "flux.anode"), 3 * 3 / 0.69, 1e-9);
    assert_near(solution()[0], 2, 0);

    give_image(2, (int[]){5, 1, 1}, (double[]){1, 0, 0, 0, 2});
    result =
        solve(IMAGE ",'size':5,'fixed':{'a':{'where':'pixel','value':6},'b':{'where':'pixel==2','value':0}}");
    assert_near(number_at(result, "flux.a"), 2, 1e-7);
}

DEVICE_TEST(relax_shapes, a_robin_wall_conducts_in_series_with_the_medium)
{
    const json_t *const result =
        solve("'cells':[6,2],'size':[1,3],'alpha':4,'probes':[[0,1],[1,1]],"
              "'boundary':{'left':{'robin':{'h':8,'ambient':10}},'right':{'robin':{'h':2}}}");
    const double density = 10 / (1 / 8.0 + 1 / 4.0 + 1 / 2.0);
    assert_near(number_at(result, "flux.left"), 3 * density, 1e-5);
    assert_near(number_at(result, "probes.0"), 10 - density / 8, 1e-5);
    assert_near(number_at(result, "probes.1"), density / 2, 1e-5);
    assert_near(number_at(result, "energy"), 3 * density * 10 / 2, 1e-4);
}

DEVICE_TEST(relax_shapes, what_enters_from_walls_and_regions_is_what_the_source_takes)
{
    for (int round = 0; round < 30; round++) {
        const int dimensions = 2 + round % 2;
        const int cells[3] = {(int)random_between(4, 30), (int)random_between(4, 20),
                              dimensions == 3 ? (int)random_between(2, 9) : 1};
        const int count = cells[0] * cells[1] * cells[2];
        double *const pixels = kept(must_allocate((size_t)count * sizeof *pixels));
        int free_cells = 0;
        for (int i = 0; i < count; i++) {
            pixels[i] = i == 0 || random_between(0, 19) == 0 ? 0 : (double)random_between(1, 6);
            free_cells += pixels[i] > 0;
        }
        give_image(dimensions, cells, pixels);
        const json_t *const result =
            solve(text_of(IMAGE ",'size':%d,'alpha':'10^-pixel','rhs':1e-3,'fixed':{'dots':{'where':'pixel=="
                                "0','value':1}},'tolerance':1e-11,"
                                "'boundary':{'left':%s,'right':%s,'top':{'robin':{'h':'x>2','ambient':3}},'"
                                "bottom':{'neumann':'x'}}",
                          cells[0], round % 3 ? "{'dirichlet':'y'}" : "'periodic'",
                          round % 3 ? "{'neumann':1}" : "'periodic'"));
        double inflow = 0;
        const char *name = NULL;
        const json_t *flux = NULL;
        json_object_foreach (at(result, "flux"), name, flux) {
            inflow += json_number_value(flux);
        }
        assert_near(inflow, 1e-3 * free_cells, 1e-7);
    }
}

DEVICE_TEST(relax_shapes, each_floating_piece_is_singular_by_itself_and_an_excluded_cell_counts_for_nothing)
{
    give_image(2, (int[]){9, 1, 1}, (double[]){1, 1, 0, 1, 1, 0, 0, 1, 0});
    const json_t *const outcome = run_relax(
        IMAGE ",'size':9,'alpha':'pixel','rhs':'if(x<2,0,x)','initial':50,'interpolation':'nearest',"
              "'probes':[[2.5,0.5]],'boundary':{'left':{'dirichlet':4}}");
    const double expected[] = {4, 4, NAN, 0.25, -0.25, NAN, NAN, 0, NAN};
    const double *const u = solution();
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        cr_assert(isnan(expected[i]) ? isnan(u[i]) : fabs(u[i] - expected[i]) < 1e-7, "cell %zu is %g", i,
                  u[i]);
    }
    assert_text(string_at(outcome, "warnings.0.code"), "incompatible");
    assert_near(number_at(outcome, "result.mean_removed"), 7.5, 1e-12);
    assert_near(number_at(outcome, "result.mean"), 8 / 5.0, 1e-7);
    assert_count(integer_at(outcome, "result.excluded"), 4);
    cr_assert(json_is_null(at(outcome, "result.probes.0")));
}

DEVICE_TEST(relax_shapes, a_box_with_no_free_cell_is_solved_at_once)
{
    const json_t *result = solve("'cells':[3,2,2],'alpha':0,'rhs':1,'lambda':-1," COLD_WALLS);
    assert_count(integer_at(result, "excluded"), 12);
    cr_assert(json_is_null(at(result, "mean")) && json_is_true(at(result, "converged")));
    result = solve("'cells':3,'fixed':{'whole':{'where':1,'value':7}}");
    assert_near(number_at(result, "mean"), 7, 0);
}

DEVICE_TEST(relax_shapes, through_a_laminate_gives_the_harmonic_and_the_arithmetic_mean)
{
    static const double LAYERS[] = {1, 1e-9, 4};
    double pixels[4 * 3 * 5];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) {
        pixels[i] = LAYERS[i / 4 % 3];
    }
    give_image(3, (int[]){4, 3, 5}, pixels);
    const json_t *const across = solve(IMAGE ",'size':[1,2,3],'alpha':'pixel','through':'y'");
    assert_near(number_at(across, "effective_alpha") * (1 + 1e9 + 0.25) / 3, 1, 1e-6);
    for (const char *axis = "xz"; *axis != '\0'; axis++) {
        assert_near(number_at(solve(text_of(IMAGE ",'size':[1,2,3],'alpha':'pixel','through':'%c'", *axis)),
                              "tortuosity"),
                    1, 1e-7);
    }
    const json_t *const blocked = run_relax(IMAGE ",'alpha':'pixel>0.5','through':'y'");
    assert_text(string_at(blocked, "warnings.0.code"), "no_path");
    assert_json(at(blocked, "result.effective_alpha"), "0.0");
    cr_assert(json_is_null(at(blocked, "result.tortuosity")));
}

DEVICE_TEST(relax_shapes, a_barrier_that_hardly_conducts_is_measured_or_said_to_be_lost_in_rounding)
{
    double pixels[32 * 32];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) {
        pixels[i] = i % 32 < 12 || i % 32 >= 20;
    }
    give_image(2, (int[]){32, 32, 1}, pixels);
    const json_t *outcome = run_relax(IMAGE ",'alpha':'if(pixel,1,1e-20)','through':'x'");
    assert_near(number_at(outcome, "result.effective_alpha") / 4e-20, 1, 1e-3);
    assert_json(at(outcome, "warnings"), "[]");

    outcome = run_relax(IMAGE ",'alpha':'if(pixel,1,1e-20)','through':'x','precision':'fp32'");
    assert_text(string_at(outcome, "warnings.0.code"), "inaccurate");
}

DEVICE_TEST(relax_shapes, cells_float_between_regions_where_alpha_is_0_at_their_centres_alone)
{
    const json_t *const outcome = run_relax("'cells':[4,1],'size':4,'alpha':'abs(abs(x-2)-0.5)','rhs':3,"
                                            "'fixed':{'ends':{'where':'abs(x-2)>1','value':1}}");
    assert_text(string_at(outcome, "warnings.0.code"), "incompatible");
    assert_near(number_at(outcome, "result.mean_removed"), 3, 1e-12);
    assert_near(number_at(outcome, "result.flux.ends"), 0, 0);
}

/* Near the threshold of percolation, where paths are longest and pieces most numerous. */
static void give_barely_connected_medium(int dimensions, int side)
{
    const int cells[3] = {side + 3, side, dimensions == 3 ? side - 1 : 1};
    const int count = cells[0] * cells[1] * cells[2];
    double *const pixels = kept(must_allocate((size_t)count * sizeof *pixels));
    for (int i = 0; i < count; i++) {
        pixels[i] = random_between(0, 99) < (dimensions == 3 ? 36 : 64);
    }
    give_image(dimensions, cells, pixels);
}

DEVICE_TEST(relax_shapes, a_barely_connected_medium_takes_few_cycles_and_both_back_ends_agree)
{
    for (int dimensions = 2; dimensions <= 3; dimensions++) {
        const int scale = engine_is_gpu() ? 3 : 1;
        give_barely_connected_medium(dimensions, dimensions == 3 ? 30 * scale : 130 * scale * scale);
        const char *const spec = "{'kind':'relax','alpha':'pixel','through':'x','files':[]," IMAGE "}";
        const json_t *const result = at(engine_run(spec, 3), "result");
        cr_assert_leq(integer_at(result, "iterations"), 40);
        const json_t *const by_walls =
            solve(IMAGE ",'alpha':'pixel','tolerance':1e-12,'files':[],"
                        "'boundary':{'left':{'dirichlet':1},'right':{'dirichlet':0}}");
        assert_near(number_at(result, "flux.left") / -number_at(by_walls, "flux.right"), 1, 1e-6);
        assert_same_json(at(engine_run(spec, 1), "result"), result);
        if (engine_is_gpu()) {
            assert_near(number_at(engine_run_on_cpu(spec), "result.tortuosity") /
                            number_at(result, "tortuosity"),
                        1, 1e-8);
        }
    }
}

DEVICE_TEST(relax_shapes, flow_in_a_pipe_has_its_parabola_and_its_flux)
{
    const json_t *const result =
        solve("'cells':[2,64],'size':[1,1],'rhs':-4,'geometry':'axisymmetric','exact':'1-y^2',"
              "'boundary':{'top':{'dirichlet':0}},'files':['flux.npy','solution.vti']");
    assert_near(number_at(result, "max_error"), 0, 0.3 / 64 / 64);
    assert_near(number_at(result, "flux.top"), -4 * M_PI, 1e-6);
    assert_near(number_at(result, "integral"), M_PI / 2, 1e-3);
    const double *const flux = array_in("flux.npy");
    for (ptrdiff_t cell = 0; cell < 128; cell++) {
        assert_near(flux[2 * cell], 0, 1e-6);
        assert_near(flux[2 * cell + 1], 2 * (floor((double)cell / 2) + 0.5) / 64, 1e-6);
    }
    const blob vti = engine_file("solution.vti");
    cr_assert(memmem(vti.bytes, vti.length, &flux[2 * 127 + 1], sizeof *flux) != NULL);
}

DEVICE_TEST(relax_shapes, the_picture_shows_excluded_cells_in_grey_and_the_result_gives_its_range)
{
    const json_t *const result = solve("'cells':8,'alpha':'y<0.49','through':'x','image_size':64");
    assert_near(number_at(result, "colour_range.1"), 15 / 16.0, 1e-6);
    const blob file = engine_file("solution.png");
    png_image picture = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_memory(&picture, file.bytes, file.length));
    picture.format = PNG_FORMAT_RGB;
    uint8_t pixels[64][64][3];
    cr_assert(png_image_finish_read(&picture, NULL, pixels, 0, NULL));
    for (int row = 0; row < 64; row++) {
        const uint8_t *const rgb = pixels[row][row];
        cr_assert_eq(rgb[0] == rgb[1] && rgb[1] == rgb[2], row < 32, "row %d", row);
    }
}

DEVICE_TEST(relax_shapes, what_only_a_formulas_values_show_fails_the_run_and_says_why)
{
    static const char *const CASES[][2] = {
        {"'fixed':{'wire':{'where':'hypot(x-0.5,y-0.5)<0.01','value':0}}", "fixed.wire holds no cell"},
        {"'fixed':{'a':{'where':'x<0.2','value':0},'b':{'where':'x<0.4','value':1}}",
         "fixed.a holds no cell"},
        {"'alpha':'x>0.5','method':'sor'", "sor does not take an alpha of 0"},
        {"'boundary':{'top':{'robin':{'h':'x-0.5'}}}", "boundary.top.robin.h is -0.4375"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome = engine_try(text_of("{'kind':'relax','cells':8,%s}", CASES[i][0]));
        assert_text(string_at(outcome, "error.code"), "invalid");
        assert_contains(string_at(outcome, "error.detail"), CASES[i][1]);
    }
}
