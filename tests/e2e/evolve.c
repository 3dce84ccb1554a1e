/* `evolve` through the daemon: sweeps, and jobs that go on from each other. */
#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#define DOUBLING "'kind':'evolve','cells':[3,2],'steps':4,'constants':{'r':2},'files':['final.npy']"
#define EARLIER "{'job':1,'file':'final.npy'}"

DAEMON_TEST(evolve, a_sweep_varies_a_constant_and_one_child_may_diverge, NO_FLAGS)
{
    const json_t *const parent = run_to_end(
        "{" DOUBLING ",'fields':{'u':{'initial':1,'next':'r*u'}},'sweep':{'constants.r':[3,1e200]}}");
    assert_json(at(parent, "children"), "{'count':2,'done':1,'failed':1,'cancelled':0}");
    assert_json(at(get_job(2), "result.fields.u.mean"), "81.0");
    assert_contains(get_file(1, "results.csv").bytes, ",fields.u.mean,");

    const json_t *const diverged = get_job(3);
    assert_text(string_at(diverged, "error.code"), "diverged");
    assert_json(at(diverged, "files"), "[]");
}

DAEMON_TEST(evolve, a_job_waits_for_the_fields_that_it_goes_on_from, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    submit("{" DOUBLING ",'fields':{'u':{'initial':'i','next':'r*u'},'v':{'initial':'j','next':'v + 1'}}}");
    const int64_t later = submit("{" DOUBLING ",'fields':{'u':{'initial':" EARLIER
                                 ",'next':'r*u'},'v':{'initial':" EARLIER "}}}");
    ask(POST(""), "/v1/resume");
    const json_t *const job = await_end(later);
    assert_json(at(job, "result.fields.u.max"), "512.0");
    assert_json(at(job, "result.fields.v.mean"), "4.5");
}

DAEMON_TEST(evolve, relax_does_not_take_its_list_of_fields_for_a_third_axis, NO_FLAGS)
{
    run_to_end("{" DOUBLING ",'fields':{'u':{'initial':'i + 3*j'}}}");
    static const char *const USES[] = {"'initial':" EARLIER, "'initial':'pixel','image':" EARLIER};
    for (size_t i = 0; i < COUNT_OF(USES); i++) {
        const json_t *const refusal =
            ask(POST(text_of("{'kind':'relax','iterations':0,%s}", USES[i])), "/v1/jobs").json;
        assert_contains(string_at(refusal, "detail"), "to go on from final.npy, give cells");
        const json_t *const job =
            run_to_end(text_of("{'kind':'relax','cells':[3,2],'iterations':0,%s}", USES[i]));
        assert_json(at(job, "spec.cells"), "[3,2]");
        assert_json(at(job, "result.mean"), "2.5");
    }
}
