/* Multigrid's cycles where coefficients vary: which one runs, and that its kernels do what the CPU does. */
#include "tests/unit/launches.h"
#include "tests/unit/relax.h"

#define ONE_OF(list) ((list)[random_between(0, COUNT_OF(list) - 1)])

/* Regular blocks cannot follow it, and a quick cycle over aggregates is slow. */
#define RANDOM_FACES "'alpha':'if(sin(9999*x*y)>0.2,1e6,1)'"

static const char *random_walls(int dimensions)
{
    static const char *const NAMES[][2] = {{"left", "right"}, {"bottom", "top"}, {"back", "front"}};
    static const char *const TYPES[] = {"{'dirichlet':'x+y'}", "{'neumann':0}", "{'dirichlet':0}"};
    const char *walls = "";
    for (int axis = 0; axis < dimensions; axis++) {
        const bool wraps = random_between(0, 2) == 0;
        for (int side = 0; side < 2; side++) {
            walls = text_of("%s,'%s':%s", walls, NAMES[axis][side], wraps ? "'periodic'" : ONE_OF(TYPES));
        }
    }
    return text_of("'boundary':{%s}", walls + 1);
}

/* Sums are taken in another order on a GPU, so the two agree to rounding. */
static void assert_cycles_of_cpu(const char *members, int cells, bool is_fp32)
{
    const char *const spec =
        text_of("{'kind':'relax',%s,'rhs':'sin(99*x*y)','iterations':2,'precision':'fp%d',"
                "'files':['solution.npy']}",
                members, is_fp32 ? 32 : 64);
    const json_t *const result = at(engine_run_on_cpu(spec), "result");
    const double scale = fmax(fabs(number_at(result, "min")), fabs(number_at(result, "max")));
    const double *const expected = solution();
    engine_run(spec, 1);
    const double *const actual = solution();
    for (int i = 0; i < cells; i++) {
        const bool is_near = fabs(actual[i] - expected[i]) <= (is_fp32 ? 1e-4 : 1e-10) * scale;
        cr_assert(isnan(expected[i]) ? isnan(actual[i]) : is_near, "cell %d is %g, not %g, in %s", i,
                  actual[i], expected[i], spec);
    }
}

Test(relax_cycles, blocks_and_aggregates_agree_with_the_cpu_on_any_box)
{
    static const char *const MEDIA[] = {
        "'alpha':'1+x*y','lambda':-1",
        "'lambda':'-1-50*x'",
        "'alpha':'2+sin(9*y)','lambda':-1,'fixed':{'edge':{'where':'x<0.6','value':1}}",
        IMAGE ",'alpha':'pixel>0','lambda':-1",
        IMAGE ",'alpha':'10^-pixel','lambda':-1",
    };
    static const double STRETCHES[] = {1, 1, 1, 5, 0.2};
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int round = 0; round < 120; round++) {
        const int dimensions = round % 3 == 0 ? 3 : 2;
        const int longest = round % 4 == 0 ? 6 : dimensions == 3 ? 80 : 300;
        const int cells[3] = {(int)random_between(1, longest), (int)random_between(1, longest),
                              dimensions == 3 ? (int)random_between(1, longest / 2) : 1};
        const int count = cells[0] * cells[1] * cells[2];
        double *const pixels = kept(must_allocate((size_t)count * sizeof *pixels));
        for (int i = 0; i < count; i++) {
            pixels[i] = i == 0 ? 1 : (double)random_between(0, 3);
        }
        give_image(dimensions, cells, pixels);
        const double height = ONE_OF(STRETCHES) * cells[1] / cells[0];
        const char *const box =
            dimensions == 3
                ? text_of("'cells':[%d,%d,%d],'size':[1,%g,0.5]", cells[0], cells[1], cells[2], height)
                : text_of("'cells':[%d,%d],'size':[1,%g]", cells[0], cells[1], height);
        assert_cycles_of_cpu(text_of("%s,%s,%s", box, MEDIA[round % 5], random_walls(dimensions)), count,
                             round % 7 == 0);
    }
    assert_launched("relax/half_cycles/blocks");
    assert_launched("relax/half_cycles/nodes");
}

Test(relax_cycles, a_film_that_all_but_vanishes_at_a_corner_is_solved_as_on_the_cpu)
{
    engine_open(BACKEND_CUDA);
    for (int decades = 30; decades <= 44; decades += 2) {
        assert_cycles_of_cpu(
            text_of("'cells':128,'boundary':{'top':{'dirichlet':1},'all':{'robin':{'h':1e-%d}}}", decades),
            128 * 128, true);
    }
}

DEVICE_TEST(relax_cycles, a_box_that_only_robin_walls_hold_is_solved_over_blocks_however_poor_the_film)
{
    record_launches();
    for (int decades = -8; decades <= 8; decades += 4) {
        const json_t *const result = solve(text_of(
            "'cells':[70,30],'size':[2,1],'rhs':-1,'files':[],'boundary':{'left':{'robin':{'h':1e%d}}}",
            decades));
        assert_near(number_at(result, "flux.left"), -2, 1e-5);
        cr_assert_leq(integer_at(result, "iterations"), 12);
    }
    assert_not_launched("relax/half_cycles/nodes");

    const json_t *const closed = solve(
        "'cells':8,'rhs':1,'files':[],'boundary':{'left':{'robin':{'h':0}},'top':{'robin':{'h':'0*x'}}}");
    assert_near(number_at(closed, "mean_removed"), 1, 1e-12);
}

DEVICE_TEST(relax_cycles, a_restored_solve_goes_on_with_the_cycle_that_it_had_changed_to)
{
    const char *const spec =
        "{'kind':'relax','cells':[101,97],'rhs':1,'files':[]," RANDOM_FACES "," COLD_WALLS "}";
    const json_t *const whole = at(engine_run(spec, 1), "result");
    attempt first = {scratch_path("checkpoints"), .max_steps = 1, .interrupt = INTERRUPT_PARK,
                     .interrupt_in = 12};
    engine_attempt(spec, &first);
    attempt second = {first.checkpoints, .max_steps = 1};
    assert_same_json(at(engine_attempt(spec, &second), "result"), whole);
    cr_assert_gt(second.progress_at_start, 0);
}
