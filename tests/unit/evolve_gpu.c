/* Each of the GPU's ways to run `evolve` gives the CPU's bits. */
#include "tests/support/random_models.h"
#include "tests/unit/evolve_plans.h"
#include "tests/unit/launches.h"

#include <criterion/parameterized.h>

typedef struct {
    const char *spec;
    const json_t *result;
    blob fields;
} cpu_answer;

static cpu_answer answer_for_spec(const char *spec)
{
    const json_t *const result = at(engine_run_on_cpu(spec), "result");
    return (cpu_answer){spec, result, engine_file("final.npy")};
}

static cpu_answer answer_for(const char *members)
{
    return answer_for_spec(spec_of(members));
}

/* `fusion` is for $GPUSIM_FUSION; or "" to let the plan choose, or NULL for no NVRTC. */
static json_t *run_on_gpu(const char *spec, const char *fusion, json_t *(*run)(const char *spec))
{
    compiler_settings settings = eager_compiler();
    settings.nvrtc = fusion != NULL ? "auto" : "off";
    compiler_configure(&settings);
    if (fusion != NULL && *fusion != '\0') {
        setenv("GPUSIM_FUSION", fusion, true);
    } else {
        unsetenv("GPUSIM_FUSION");
    }
    record_launches();
    return run(spec);
}

static json_t *run_in_slices(const char *spec)
{
    return engine_run(spec, 20);
}

static void assert_same_on_gpu(const cpu_answer *expected, const char *fusion)
{
    const json_t *const outcome = run_on_gpu(expected->spec, fusion, run_in_slices);
    const blob fields = engine_file("final.npy");
    assert_json(at(outcome, "warnings"), "[]");
    cr_assert(fields.length == expected->fields.length &&
                  memcmp(fields.bytes, expected->fields.bytes, fields.length) == 0,
              "with the fusion %s, the fields differ for %s", fusion != NULL ? fusion : "off",
              expected->spec);
    assert_same_json(at(outcome, "result"), expected->result);
}

static void open_gpu(void)
{
    engine_open(BACKEND_CUDA);
    use_compiler(eager_compiler());
}

static const char *one_of(const char *const *choices)
{
    int count = 0;
    while (choices[count] != NULL) {
        count++;
    }
    return choices[random_between(0, count - 1)];
}

static const char *random_wall(int dimensions)
{
    return text_of(
        "{'%s':'%s'}", one_of(WORDS("dirichlet", "neumann")),
        one_of(WORDS("0", "0.3", dimensions == 3 ? "x*x - y*z + y" : "x*x + y*y", "x*y/3 - t", "t")));
}

/* For the axes that are not periodic, which the job's boundary has as they are. */
static const char *random_walls(int dimensions, unsigned periodic_axes, bool is_for_job)
{
    static const char *const NAMES[] = {"left", "right", "bottom", "top", "back", "front"};
    const char *walls = "";
    for (int wall = 0; wall < 2 * dimensions; wall++) {
        const bool is_periodic = (periodic_axes >> wall / 2 & 1) != 0;
        if (is_periodic ? is_for_job : random_between(0, 1) == 1) {
            walls = text_of("%s,'%s':%s", walls, NAMES[wall],
                            is_periodic ? "'periodic'" : random_wall(dimensions));
        }
    }
    return text_of("'boundary':{%s}", walls + (*walls == ','));
}

/* A sum that stays bounded, of neighbours up to `reach` away. */
static const char *random_stencil(int dimensions, int reach, bool has_corners, const char *const *names)
{
    const char *sum = one_of(WORDS("x", "j/99", "t", "step/9", dimensions == 3 ? "k/9" : "y"));
    for (int term = 0; term < 4; term++) {
        const int64_t only_axis = random_between(0, dimensions - 1);
        const char *offset = "";
        for (int axis = 0; axis < dimensions; axis++) {
            offset = text_of("%s,%d", offset,
                             has_corners || axis == only_axis ? (int)random_between(-reach, reach) : 0);
        }
        sum = text_of("%s %s %s[%s]/%d", sum, one_of(WORDS("+", "-")), one_of(names), offset + 1, 4 + term);
    }
    return sum;
}

/* Each side is about a whole number of tiles, or a few cells. */
static const char *random_cells(int dimensions)
{
    static const int MAX_SIDES[][AXES] = {[2] = {260, 70}, [3] = {130, 36, 20}};
    const char *cells = "";
    for (int axis = 0; axis < dimensions; axis++) {
        const int max = random_between(0, 4) == 0 ? 4 : MAX_SIDES[dimensions][axis];
        cells = text_of("%s,%d", cells, (int)random_between(1, max));
    }
    return text_of("'cells':[%s],'size':[1,1%s]", cells + 1, dimensions == 3 ? ",1" : "");
}

/* Two fields that change, a `value` and a fixed one. In 3-D there is less of each, so that it can be fused.
 */
static const char *random_stencil_model(int dimensions)
{
    const unsigned periodic_axes = random_between(0, 1) == 0 ? 0 : (unsigned)random_between(1, 7);
    const int reach = (int)random_between(1, 2);
    const bool has_corners = random_between(0, 2) == 0;
    const char *const method =
        one_of(dimensions == 2 ? WORDS("", "euler", "heun", "rk4") : WORDS("", "euler", "heun"));
    const char *const rule = *method != '\0' ? "rate" : "next";
    const char *const *const names = dimensions == 2 && random_between(0, 1) == 0
                                         ? WORDS("u", "v", "w", "a")
                                         : WORDS("u", "u", one_of(WORDS("u", "v", "w", "a")));
    const char *const u = random_stencil(dimensions, reach, has_corners, names);
    const char *const v = random_stencil(dimensions, (int)random_between(0, 1), false, WORDS("u", "v"));
    const char *const w = random_stencil(dimensions, 1, has_corners, WORDS("u", "a"));
    const char *const own_walls = random_walls(dimensions, periodic_axes, false);
    const char *const noise = one_of(WORDS("0", "0", "random"));
    const char *const fields =
        text_of("'fields':{'u':{'initial':'random','%s':'%s + %s'},'v':{'initial':'normal','%s':'%s',%s},"
                "'w':{'value':'%s'},'a':{'initial':'random'}}",
                rule, u, noise, rule, v, own_walls, w);
    const char *const cells = random_cells(dimensions);
    const char *const walls = random_walls(dimensions, periodic_axes, true);
    return text_of("%s,%s,%s,'precision':'%s','dt':0.1,'steps':7%s", cells, walls, fields,
                   one_of(WORDS("fp32", "fp32", "fp64")),
                   *method != '\0' ? text_of(",'method':'%s'", method) : "");
}

static bool fits(const char *fusion, const char *members)
{
    setenv("GPUSIM_FUSION", fusion, true);
    return fused_steps(members) > 0;
}

/* A choice of fusion that fits the model, or NULL. */
static const char *random_fusion(const char *members, bool is_looped)
{
    const int width = 2 * (int)random_between(1, 2);
    const int rows = 8 * (int)random_between(2, 4);
    const int lanes = 4 << random_between(1, 2);
    const int height = is_looped ? 1 << random_between(0, 2) : 0;
    for (int steps = (int)random_between(1, 3); steps > 0; steps--) {
        const char *const fusion = text_of("%d,%d,%d,%d,%d", steps, width, rows, lanes, height);
        if (fits(fusion, members)) {
            return fusion;
        }
    }
    const char *const smallest = is_looped ? "1,2,16,16,2" : "1,2,16";
    return fits(smallest, members) ? smallest : NULL;
}

static void check_random_models(int dimensions, bool is_looped, int count)
{
    open_gpu();
    const char *const kernel = is_looped ? "evolve/looped" : "evolve/streamed";
    for (int fused = 0; fused < count;) {
        const char *const members = random_stencil_model(dimensions);
        const cpu_answer expected = answer_for(members);
        assert_same_on_gpu(&expected, NULL);
        cr_assert(was_launched("evolve/interpreter/one") || was_launched("evolve/interpreter/many"));
        const char *const fusion = random_fusion(members, is_looped);
        assert_same_on_gpu(&expected, fusion != NULL ? fusion : "0");
        assert_launched(fusion != NULL ? kernel : "evolve/compiled");
        fused += fusion != NULL;
    }
}

/* In batches that can run side by side, since each model takes a second to compile. */
ParameterizedTestParameters(evolve_gpu, random_stencils_walls_and_methods)
{
    static int batches[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    return cr_make_param_array(int, batches, COUNT_OF(batches));
}

// NOLINTNEXTLINE(readability-non-const-parameter): Criterion's signature
ParameterizedTest(int *batch, evolve_gpu, random_stencils_walls_and_methods)
{
    for (int skipped = 0; skipped < 10000 * *batch; skipped++) {
        random_between(0, 1);
    }
    check_random_models(*batch % 3 == 0 ? 3 : 2, *batch % 3 == 1, 4);
}

Test(evolve_gpu, random_formulas)
{
    open_gpu();
    for (int model = 0; model < 8; model++) {
        const model_recipe recipe = {.is_single = model % 2 == 0, .is_rough = true, .steps = 5};
        const cpu_answer expected = answer_for_spec(random_model(recipe));
        assert_same_on_gpu(&expected, model < 4 ? "1,2,16" : "2,2,16,16,2");
        cr_assert(was_launched("evolve/streamed") || was_launched("evolve/looped") ||
                      was_launched("evolve/compiled"),
                  "%s", expected.spec);
    }
}

static const char *const PLANNED_GRIDS[] = {
    "'cells':[1001,2003],'precision':'fp32','size':[1001,2003],'boundary':{'all':{'dirichlet':0.2}}",
    "'cells':[1002,700],'size':[1002,700],'boundary':{'all':'periodic'},'method':'rk4'",
    "'cells':[125,67,210],'precision':'fp32','size':[125,67,210]",
    "'cells':[7,9,3001],'size':[7,9,3001]",
    "'cells':[13,20001],'size':[13,20001],'boundary':{'left':{'neumann':0.01},'right':{'dirichlet':0.2}}",
    "'cells':[200003,1],'precision':'fp32','size':200003",
};

ParameterizedTestParameters(evolve_gpu, large_and_thin_grids_as_they_are_planned_and_interpreted)
{
    static int grids[COUNT_OF(PLANNED_GRIDS)] = {0, 1, 2, 3, 4, 5};
    return cr_make_param_array(int, grids, COUNT_OF(grids));
}

// NOLINTNEXTLINE(readability-non-const-parameter): Criterion's signature
ParameterizedTest(int *grid, evolve_gpu, large_and_thin_grids_as_they_are_planned_and_interpreted)
{
    open_gpu();
    const cpu_answer expected =
        answer_for(text_of("%s,'steps':25," GRAY_SCOTT("{'feed':0.04}"), PLANNED_GRIDS[*grid]));
    assert_same_on_gpu(&expected, "");
    cr_assert(was_launched("evolve/streamed") || was_launched("evolve/looped"));
    assert_same_on_gpu(&expected, NULL);
    assert_launched("evolve/interpreter/many");
}

Test(evolve_gpu, many_cells_to_a_thread_with_every_function_and_the_ghosts_of_corners)
{
    open_gpu();
    for (int bits = 32; bits <= 64; bits += 32) {
        const cpu_answer expected = answer_for(text_of(
            "'cells':[601,301],'precision':'fp%d','steps':2,'boundary':{'top':{'dirichlet':'x + t'}},"
            "'fields':{'u':{'initial':'random','next':'sin(u[1,1] - u[-2,0] + u[0,1] + " EVERY_FUNCTION
            ")'}}",
            bits));
        assert_same_on_gpu(&expected, NULL);
        assert_launched("evolve/interpreter/many");
    }
}

/* Walls are tabulated for 1024 steps at most, and a pass of 3 does not end there. */
Test(evolve_gpu, walls_that_name_the_time_are_tabulated_again_as_it_passes)
{
    open_gpu();
    const cpu_answer expected =
        answer_for("'cells':[20,9],'size':[20,9],'steps':1100,'dt':0.1,'method':'rk4',"
                   "'boundary':{'left':{'dirichlet':'sin(t + y)'},'top':{'neumann':'cos(t)'}},"
                   "'fields':{'u':{'rate':'laplace(u)'}}");
    assert_same_on_gpu(&expected, "3,2,8,16,2");
    assert_launched("evolve/looped");
    assert_same_on_gpu(&expected, "3,2");
    assert_launched("evolve/streamed");
}

Test(evolve_gpu, every_function_interpreted_fused_and_compiled)
{
    open_gpu();
    for (int bits = 32; bits <= 64; bits += 32) {
        const char *const members =
            text_of("'cells':[70,30],'precision':'fp%d','steps':4,'every':1,'measure':{'m':'u*x'},"
                    "'fields':{'u':{'initial':'2*random - 1','next':'sin(" EVERY_FUNCTION ")'}}",
                    bits);
        const cpu_answer expected = answer_for(members);
        assert_same_on_gpu(&expected, NULL);
        assert_same_on_gpu(&expected, "1,2");
        assert_launched("evolve/streamed");
        assert_same_on_gpu(&expected, "0");
        assert_launched("evolve/compiled");
    }
}

Test(evolve_gpu, values_that_do_not_fit_in_shared_memory)
{
    open_gpu();

    /* Each term is kept from the first field's formula for the second's. */
    const char *sum = "u";
    const char *product = "u";
    for (int term = 1; term <= 210; term++) {
        sum = text_of("%s + sin(u + %d)", sum, term);
        product = text_of("%s*(1 + sin(u + %d)/9)", product, term);
    }
    const cpu_answer expected = answer_for(text_of(
        "'cells':[300,200],'steps':2,'fields':{'u':{'initial':'random','next':'%s'},'v':{'next':'%s'}}", sum,
        product));
    assert_same_on_gpu(&expected, NULL);
    assert_launched("evolve/interpreter/spilled");
}

/* The halo and the padding of rows hold NaNs here, and only the second job has one in a cell: for one step.
 */
Test(evolve_gpu, a_fused_pass_diverges_only_in_the_cells_of_the_grid)
{
    open_gpu();
    const char *const members =
        "'cells':[131,9],'precision':'fp32','steps':8,'fields':{"
        "'u':{'initial':1,'next':'sqrt(u[1,0]*u[-1,0]*u[0,1]*u[0,-1]) + 0*log(131 - i)'},"
        "'v':{'next':'if(i == 130 and j == 8 and step == ";
    const cpu_answer expected = answer_for(text_of("%s99, log(-u), 0)'}}", members));
    static const char *const FUSIONS[][2] = {{"4,4", "evolve/streamed"}, {"4,4,8,16,2", "evolve/looped"}};
    for (size_t i = 0; i < COUNT_OF(FUSIONS); i++) {
        assert_same_on_gpu(&expected, FUSIONS[i][0]);
        const json_t *const outcome =
            run_on_gpu(spec_of(text_of("%s5, log(-u), 0)'}}", members)), FUSIONS[i][0], engine_try);
        assert_launched(FUSIONS[i][1]);
        assert_text(string_at(outcome, "error.code"), "diverged");
        assert_contains(string_at(outcome, "error.detail"), "v ");
        assert_contains(string_at(outcome, "error.detail"), "step 6");
    }
}

Test(evolve_gpu, a_looped_pass_finds_that_a_rate_has_diverged)
{
    open_gpu();
    const json_t *const outcome = run_on_gpu(
        spec_of(
            "'cells':40,'steps':30,'dt':1,'fields':{'u':{'initial':'2*(i == 39 and j == 39)','rate':'u^2'}}"),
        "4,2,8,16,2", engine_try);
    assert_launched("evolve/looped");
    assert_text(string_at(outcome, "error.code"), "diverged");
}

Test(evolve_gpu, a_job_is_compiled_only_if_it_is_long_enough_to_gain)
{
    open_gpu();
    compiler_settings settings = eager_compiler();
    settings.is_eager = false;
    compiler_configure(&settings);
    for (int steps = 1000; steps <= 100000; steps *= 100) {
        record_launches();
        const json_t *const outcome = engine_try(spec_of(
            text_of("'cells':[100,1],'size':[100,1],'steps':%d," GRAY_SCOTT("{'feed':0.04}"), steps)));
        cr_assert(number_at(outcome, "result.steps") == steps);
        cr_assert(was_launched("evolve/looped") == (steps > 1000));
    }
}
