/* Which kernels `evolve` chooses, and that their text compiles. Neither needs a GPU. */
#include "tests/unit/evolve_plans.h"

#include "gpu/kinds/evolve/nvrtc/text.h"

#define LARGE_AND_PERIODIC \
    "'cells':8192,'size':8192,'precision':'fp32','boundary':{'all':'periodic'},'steps':1000,"

/* A field that adds up `count` sines. */
static char *sines(const char *name, int count)
{
    char *sum = text_of("%s", name);
    for (int term = 1; term <= count; term++) {
        sum = text_of("%s + sin(%d.5*%s)", sum, term, name);
    }
    return text_of("'%s':{'initial':'random','next':'(%s)/%d'}", name, sum, count);
}

static const char *text_for(const evolve_plan *plan)
{
    kernel_text written;
    cr_assert(plan->fastest.is_compiled);
    write_kernels(plan->job.model, &plan->fastest, &written);
    return kept(written.text);
}

Test(evolve_plans, it_has_neither_the_names_nor_the_constants_of_a_spec)
{
    const char *const text = text_for(plan_for(LARGE_AND_PERIODIC GRAY_SCOTT("{'feed':0.04}")));
    cr_assert(strstr(text, "prey") == NULL && strstr(text, "feed") == NULL);
    assert_text(text_for(plan_for(LARGE_AND_PERIODIC GRAY_SCOTT("{'feed':0.031}"))), text);
}

Test(evolve_plans, steps_are_fused_as_far_as_records_and_registers_allow)
{
    cr_assert(fused_steps(LARGE_AND_PERIODIC GRAY_SCOTT("{'feed':0.04}")) >= 6);
    assert_count(fused_steps("'every':5," LARGE_AND_PERIODIC GRAY_SCOTT("{'feed':0.04}")), 5);
    cr_assert(fused_steps(
                  "'cells':[400,400,400],'precision':'fp32','steps':1000," GRAY_SCOTT("{'feed':0.04}")) >= 2);
    cr_assert(fused_steps("'cells':4095,'steps':1000,'method':'rk4'," GRAY_SCOTT("{'feed':0.04}")) >= 1);
}

Test(evolve_plans, small_grids_and_short_jobs_have_the_looped_kernel)
{
    cr_assert(plan_for("'cells':200,'steps':10000," GRAY_SCOTT("{'feed':0.04}"))->fastest.shape.is_looped);
    const evolve_plan *const plan = plan_for(LARGE_AND_PERIODIC GRAY_SCOTT("{'feed':0.04}"));
    cr_assert(!plan->fastest.shape.is_looped && plan->cheapest.shape.is_looped);
    cr_assert(plan->cheapest.compiler_seconds < plan->fastest.compiler_seconds);
}

Test(evolve_plans, a_tile_that_reaches_from_wall_to_wall_has_no_halo_there)
{
    const pass_layout strip =
        passes_of(plan_for("'cells':[16,100000],'steps':1000," GRAY_SCOTT("{'feed':0.04}")));
    cr_assert(strip.halo[0] == 0 && strip.tiles[0] == 1 && strip.halo[1] >= strip.steps && strip.steps > 1);
    const pass_layout rod =
        passes_of(plan_for("'cells':[8,8,100000],'steps':1000," GRAY_SCOTT("{'feed':0.04}")));
    cr_assert(rod.halo[0] == 0 && rod.halo[1] == 0 && rod.steps > 1);
}

Test(evolve_plans, long_formulas_are_not_fused_and_longer_ones_not_compiled)
{
    const evolve_plan *const plan =
        plan_for(text_of("'cells':4096,'steps':1000,'fields':{%s}", sines("a", 150)));
    cr_assert(plan->fastest.is_compiled && !plan->fastest.is_fused);
    cr_assert(!plan_for(text_of("'cells':4096,'steps':1000,'fields':{%s,%s,%s,%s}", sines("a", 600),
                                sines("b", 600), sines("c", 600), sines("d", 600)))
                   ->fastest.is_compiled);
}

Test(evolve_plans, a_job_whose_functions_would_take_the_interpreter_a_second_is_worth_compiling)
{
    const evolve_plan *const plan =
        plan_for("'cells':8192,'precision':'fp32','steps':250,'fields':{'s':{'initial':1,'next':"
                 "'if(mod(i + j + step, 2) == 0 and random < exp(-s*(s[1,0] + s[-1,0] + s[0,1] + s[0,-1])), "
                 "-s, s)'}}");
    cr_assert(plan->interpreted_seconds - plan->cheapest.seconds > plan->cheapest.compiler_seconds);
}

static void assert_compiles(const char *fusion, const char *members, int architecture)
{
    setenv("GPUSIM_FUSION", fusion, true);
    const evolve_plan *const plan = plan_for(members);
    cr_assert(plan->fastest.is_fused == (*fusion != '0'));
    cr_assert(compiled(&(kernel_source){text_for(plan), EVOLVE_KERNEL_HEADERS}, architecture).length > 0);
}

Test(evolve_plans, it_compiles_with_every_function_and_every_sort_of_window)
{
    use_compiler(eager_compiler());
    assert_compiles(
        "0", "'cells':9,'steps':9,'every':1,'measure':{'m':'u'},'fields':{'u':{'next':'" EVERY_FUNCTION "'}}",
        OLDEST_ARCHITECTURE);
    assert_compiles("2,4", "'cells':[99,9],'precision':'fp32','steps':2," GRAY_SCOTT("{'feed':0.04}"), 90);
    assert_compiles("2,2,8,16,2",
                    "'cells':99,'steps':2,'dt':1,'method':'heun','boundary':{'left':{'dirichlet':'y + t'}},"
                    "'fields':{'a':{},'u':{'rate':'u[2,-1] + diffuse(a, u) + random'}}",
                    OLDEST_ARCHITECTURE);
    assert_compiles("1,2,8",
                    "'cells':[9,9,9],'steps':1,'boundary':{'all':{'dirichlet':'x + "
                    "t'},'top':'periodic','bottom':'periodic'},"
                    "'fields':{'a':{},'u':{'next':'u[1,1,-1] + diffuse(a, a) + random'}}",
                    90);
}
