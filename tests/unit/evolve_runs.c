/* Runs of `evolve` whose answers are known. */
#include "protocol/kinds/kinds.h"
#include "tests/unit/evolve.h"

#define PERIODIC "'boundary':{'all':'periodic'}"

/* A mode of the discrete Laplacian is multiplied by a polynomial in its eigenvalue at each step. */
DEVICE_TEST(evolve_runs, each_method_damps_a_mode_by_its_own_polynomial)
{
    const double z = -0.2 * (4 * pow(sin(3 * M_PI / 26), 2) + 4 * pow(9 * sin(M_PI / 9) / 13, 2));
    const char *const methods[] = {"euler", "heun", "rk4"};
    const double factors[] = {1 + z, 1 + z + z * z / 2, 1 + z + z * z / 2 + pow(z, 3) / 6 + pow(z, 4) / 24};
    for (int method = 0; method < 3; method++) {
        const json_t *const result = evolved(text_of("'cells':[13,9],'size':[1,1],'dt':'0.2*h^2','steps':7,'"
                                                     "method':'%s','boundary':{'left':{'dirichlet':0},"
                                                     "'right':{'dirichlet':0}},'fields':{'u':{'initial':'sin("
                                                     "3*pi*x)*cos(2*pi*y)','rate':'laplace(u)'}},"
                                                     "'measure':{'amplitude':'4*u*sin(3*pi*x)*cos(2*pi*y)'}",
                                                     methods[method]));
        assert_near(number_at(result, "measures.amplitude"), pow(factors[method], 7), 1e-14);
        assert_near(number_at(result, "fields.u.stddev"), pow(factors[method], 7) / 2, 1e-14);
    }
}

DEVICE_TEST(evolve_runs, time_is_reached_in_equal_steps)
{
    const json_t *const result =
        evolved("'cells':1,'time':1,'dt':0.3,'fields':{'u':{'rate':'t'},'n':{'rate':'step/dt'}}");
    assert_count(integer_at(result, "steps"), 4);
    assert_near(number_at(result, "dt"), 0.25, 0);
    assert_near(number_at(result, "fields.u.mean"), 0.375, 0);
    assert_near(number_at(result, "fields.n.mean"), 6, 0);
    assert_count(integer_at(evolved("'cells':1,'time':0.07,'dt':0.01,'fields':{'u':{'rate':1}}"), "steps"),
                 7);
    assert_count(integer_at(evolved("'cells':1,'time':0,'fields':{'u':{'next':1}}"), "steps"), 0);

    const json_t *const idle = at(
        engine_run("{'kind':'evolve','cells':1,'steps':1e15,'fields':{'u':{'value':'step'}}}", 0), "result");
    assert_near(number_at(idle, "fields.u.max"), 1e15, 0);
}

DEVICE_TEST(evolve_runs, ghosts_are_mirror_images_and_corners_take_x_first)
{
    evolved("'cells':[2,1],'size':[1,3],'steps':1,'boundary':{'left':{'dirichlet':1},'right':{'neumann':2},"
            "'bottom':{'dirichlet':7},'top':{'neumann':-3}},'fields':{'u':{'initial':'10 + i'},"
            "'w':{'next':'u[-2]'},'e':{'next':'u[2,0]'},'sw':{'next':'u[-1,-1]'},'n':{'next':'u[0,2]'}}");
    const double expected[] = {10,      11,           2 - 11,      2 - 10, 11 + 1, 10 + 3, 14 - (2 - 10),
                               14 - 10, 14 - 10 - 27, 14 - 11 - 27};
    cr_assert_arr_eq(array_in("final.npy"), expected, sizeof expected);
}

DEVICE_TEST(evolve_runs, diffuse_conserves_and_stays_out_of_an_insulator)
{
    const double pixels[] = {1, 4, 0, 2, 1e-3, 1, 0, 9, 5, 1, 0, 3};
    give_image(2, (int[]){4, 3, 1}, pixels);
    const json_t *const result =
        evolved(IMAGE ",'size':4,'dt':0.02,'steps':300," PERIODIC ",'measure':{'solid':'u*(pixel == 0)'},"
                      "'fields':{'u':{'initial':'i + j^2','rate':'diffuse(a, u)'},'a':{'initial':'pixel'}}");
    assert_near(number_at(result, "fields.u.integral"), 38, 1e-12);
    assert_near(number_at(result, "measures.solid"), 2 + 3 + 6, 0);
}

DEVICE_TEST(evolve_runs, a_wall_may_be_an_array)
{
    engine_give_file("boundary.left.dirichlet",
                     write_scratch("wall", npy_of("<f8", false, "2,", (double[]){3, 5}, 16)));
    evolved("'cells':[1,2],'steps':1,'boundary':{'left':{'dirichlet':{'upload':1}}},'fields':{'u':{'initial':"
            "1,'next':'u[-1,0]'}}");
    cr_assert_arr_eq(array_in("final.npy"), ((double[]){5, 9}), 16);
}

DEVICE_TEST(evolve_runs, names_hide_variables)
{
    const json_t *const result =
        evolved("'cells':[2,1],'steps':1,'dt':'h','constants':{'h':3,'k':5},'fields':{"
                "'j':{'initial':'k + i','next':'j + dt + h'},'dt':{'initial':100},'step':{'value':'2*j'}}");
    assert_near(number_at(result, "dt"), 3, 0);
    assert_near(number_at(result, "fields.step.max"), 2 * (6 + 100 + 3), 0);
}

DEVICE_TEST(evolve_runs, fp32_rounds_its_arithmetic_but_not_its_sums)
{
    const json_t *const result =
        evolved("'cells':[3001,7],'size':[3001,7],'precision':'fp32','steps':5,'measure':{'total':'w'},"
                "'fields':{'u':{'initial':16777216,'next':'u + 1'},'w':{'initial':16777215}}");
    assert_near(number_at(result, "fields.u.max"), 16777216, 0);
    assert_near(number_at(result, "measures.total"), 16777215.0 * 3001 * 7, 0);
    assert_near(number_at(result, "fields.w.stddev"), 0, 0);
}

DEVICE_TEST(evolve_runs, fp32_warns_of_steps_that_it_cannot_count)
{
    for (int beyond = 0; beyond < 2; beyond++) {
        const json_t *const outcome =
            engine_run(text_of("{'kind':'evolve','cells':2,'precision':'fp32','steps':%d,'files':[],"
                               "'fields':{'u':{'value':'mod(i + j + step, 2)'}}}",
                               (1 << 24) - 2 + beyond),
                       0);
        assert_count(json_array_size(at(outcome, "warnings")), beyond);
    }
}

/* The daemon reserves the estimates, and a job that outgrows them may have to start again. */
DEVICE_TEST(evolve_runs, the_estimates_cover_what_is_allocated)
{
    const char *const spec = json_text_of(
        "{'kind':'evolve','cells':[701,600],'dt':1e-9,'steps':2,'every':1,'method':'rk4','measure':{'m':'w'},"
        "'probes':[[0,0]],"
        "'boundary':{'all':{'dirichlet':'x*t'}},'files':['default','animation.gif','frames.npy','final.vti'],"
        "'fields':{'u':{'initial':'x','rate':'laplace(w)'},'w':{'value':'u^3'}}}");
    job_spec job;
    failure why;
    cr_assert(spec_read(&job, parsed(spec), &why) && spec_resolve(&job, &(job_inputs){0}, &why));
    attempt plan = {.max_steps = 1, .is_counted = true};
    assert_text(string_at(engine_attempt(spec, &plan), "state"), "done");
    const double used = (double)(plan.max_asked[RESOURCE_MEMORY] + plan.max_asked[RESOURCE_HOST_MEMORY]);
    const double estimate = job.cost.memory_bytes + job.cost.host_bytes;
    cr_assert(used <= estimate && used > estimate / 2, "%g of %g", used, estimate);
    cr_assert((double)plan.max_asked[RESOURCE_DISK] <= job.output_bytes);
    spec_free(&job);
}

DEVICE_TEST(evolve_runs, statistics_neither_cancel_nor_overflow)
{
    const json_t *const result =
        evolved("'cells':[2,50],'steps':0,'measure':{'none':'log(-1 - i)'},"
                "'fields':{'u':{'initial':'1e12 + i'},'v':{'initial':'1e300*i'},'w':{'initial':1e308}}");
    assert_near(number_at(result, "fields.u.stddev"), 0.5, 0);
    assert_near(number_at(result, "fields.v.stddev"), 5e299, 1e286);
    assert_near(number_at(result, "fields.w.max"), 1e308, 0);
    assert_json(at(result, "measures.none"), "null");
}

/* Each bound is five deviations. */
DEVICE_TEST(evolve_runs, noise_has_its_law_and_is_independent)
{
    static const struct {
        const char *formula;
        double mean;
        double variance;
    } MOMENTS[] = {
        {"u", 0.5, 1.0 / 12},
        {"u < 0 or u >= 1", 0, 0},
        {"g", 0, 1},
        {"g^2", 1, 2},
        {"g^4", 3, 96},
        {"abs(g) > 2.5", 0.01242, 0.0123},
        {"(u - 0.5)*(v - 0.5)", 0, 1.0 / 144},
        {"g*g[1,0]", 0, 1},
        {"g*g[0,1]", 0, 1},
        {"both", 0, 1.0 / 12},
        {"walk^2", 4, 32},
        {"same", 0, 0},
    };
    const char *measures = "";
    for (size_t i = 0; i < COUNT_OF(MOMENTS); i++) {
        measures = text_of("%s%s'm%zu':'%s'", measures, i > 0 ? "," : "", i, MOMENTS[i].formula);
    }
    for (int bits = 32; bits <= 64; bits += 32) {
        const json_t *const result = evolved(
            text_of("'cells':200,'precision':'fp%d','steps':3,'seed':1,'files':[]," PERIODIC
                    ",'measure':{%s},'fields':{"
                    "'u':{'next':'random'},'v':{'next':'random'},'g':{'next':'normal'},'both':{'next':'("
                    "random - 0.5)*normal'},"
                    "'walk':{'initial':'normal','next':'walk + normal'},'same':{'next':'random != random'}}",
                    bits, measures));
        for (size_t i = 0; i < COUNT_OF(MOMENTS); i++) {
            assert_near(number_at(result, text_of("measures.m%zu", i)), MOMENTS[i].mean,
                        5 * sqrt(MOMENTS[i].variance) / 200);
        }
    }
}

/* Onsager's and Yang's values at T = 2. */
DEVICE_TEST(evolve_runs, the_ising_model_has_its_exact_energy_and_magnetisation)
{
    const json_t *const outcome =
        engine_run("{'kind':'evolve','cells':64,'precision':'fp32','steps':4400,'seed':1,'files':[]," PERIODIC
                   ",'fields':{"
                   "'n':{'value':'s[1,0] + s[-1,0] + s[0,1] + s[0,-1]'},"
                   "'s':{'initial':1,'next':'if(mod(i + j + step, 2) == 0 and random < exp(-s*n), -s, s)'},"
                   "'E':{'next':'E - (step >= 400)*s*n/8000'},'M':{'next':'M + (step >= 400)*s/4000'}}}",
                   0);
    assert_near(number_at(outcome, "result.fields.E.mean"), -1.74556, 0.01);
    assert_near(number_at(outcome, "result.fields.M.mean"), 0.91132, 0.007);
}

DEVICE_TEST(evolve_runs, a_field_that_is_not_finite_ends_the_job)
{
    assert_fails("'cells':32,'dt':'h^2','steps':1e15,'fields':{'u':{'initial':'x','rate':'laplace(u)'}}",
                 "diverged", "; try a smaller dt than 0.000976562");
    assert_fails("'cells':70,'dt':1,'steps':3,'fields':{'u':{'rate':1},'v':{'rate':'if(i == 41 and j == 33, "
                 "sqrt(1.5 - u), 0)'}}",
                 "diverged", "the field v stopped being finite at about step 3 of 3");

    /* These two recover, or are hidden, before anything is recorded. */
    assert_fails("'cells':[19,3],'steps':50,'fields':{'u':{'next':'if(step == 20 and i == 18, 1/0, 0)'}}",
                 "diverged", "the field u");
    assert_fails("'cells':4,'steps':50,'fields':{'w':{'value':'1/(step - 9)'},'u':{'next':'w > 0'}}",
                 "diverged", "the field w");

    assert_fails("'cells':4,'steps':0,'fields':{'u':{},'w':{'value':'1/u'}}", "diverged",
                 "w stopped being finite at about step 0");

    /* The padding of a row is no cell. */
    assert_near(number_at(evolved("'cells':[19,3],'steps':3,'fields':{'u':{'initial':2,'next':'4/u'}}"),
                          "fields.u.min"),
                2, 0);
}

DEVICE_TEST(evolve_runs, a_formula_that_starts_with_no_number_is_refused_with_its_place)
{
    assert_fails("'cells':[18,2],'size':[18,2],'steps':1,'fields':{'u':{'initial':'1/(i + 18*j - 20)'}}",
                 "invalid", "fields.u.initial is inf where x = 2.5 and y = 1.5");
    assert_fails("'cells':2,'steps':1,'precision':'fp32','fields':{'u':{'initial':'1e39'}}", "invalid",
                 "fields.u.initial: a part of it is 1e+39, which fp32 cannot hold");
    assert_fails("'cells':2,'steps':1,'precision':'fp32','fields':{'u':{'initial':'1e38*(i + 4)'}}",
                 "invalid", "fields.u.initial is inf");
    assert_fails("'cells':2,'steps':1,'boundary':{'top':{'neumann':'log(x - 0.5)'}},'fields':{'u':{}}",
                 "invalid", "boundary.top.neumann is nan where x = 0.25 and y = 1");
    assert_fails("'cells':2,'steps':1,'fields':{'u':{'boundary':{'all':{'dirichlet':'1/0'}}}}", "invalid",
                 "fields.u.boundary.all.dirichlet is inf");
}

#define LONG_SPEC "'cells':[9,2],'steps':1,'fields':{'u':{'initial':0.5,'next':'%s+0%s'}}"

DEVICE_TEST(evolve_runs, the_longest_formula_runs)
{
    char *const sum = kept(must_allocate(20000));
    char *end = stpcpy(sum, "-u");
    double expected = -0.5;
    for (int term = 1; term <= 666; term++) {
        end += sprintf(end, "+sin(u+%d)", term);
        expected += sin(0.5 + term);
    }
    assert_near(number_at(evolved(text_of(LONG_SPEC, sum, "")), "fields.u.mean"), expected, 1e-12);
    assert_fails(text_of(LONG_SPEC, sum, "+0"), "invalid", "fields.u.next: it has 2001 operations");
}
