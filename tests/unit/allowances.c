/* What a job allocates and writes is counted, and a refusal at any point ends it cleanly. */
#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "tests/support/engine.h"

static json_t *try_within(const char *spec, attempt *plan)
{
    plan->max_steps = INT32_MAX;
    plan->is_counted = true;
    return engine_attempt(spec, plan);
}

/* A job need not ask for the first MiB of an allowance, and on a GPU it has two. */
static double mebibytes_used(int64_t asked)
{
    return asked > 0 ? (double)asked / 0x1p20 + 1 : 0;
}

DEVICE_TEST(allowances, every_kind_fails_cleanly_wherever_its_memory_runs_out)
{
    /* Each with the least that it must be seen to need, on the device and the host together. */
    static const struct {
        const char *spec;
        double mebibytes;
    } JOBS[] = {
        {"{'kind':'pi','samples':1e6,'generator':'mwc','lanes':500000,'files':['lanes.csv']}", 3},
        {"{'kind':'life','width':2500,'generations':1,'seed':1,'files':['final.rle']}", 5},
        {"{'kind':'life','width':9,'generations':1,'seed':1,'image_size':2048,'files':['final.png']}", 7},
        {"{'kind':'relax','cells':400,'rhs':'x','iterations':1,'files':['solution.npy']}", 3},
        {"{'kind':'evolve','cells':500,'steps':1,'every':1,'files':['final.npy','animation.gif'],'fields':{'"
         "u':{'next':'x'}}}",
         6},
        {"{'kind':'tree','tree':'((a:1,b:1):1,c:2);','replicas':30000,'seed':1,'files':['distances.npy']}",
         2},
        {"{'kind':'population','sites':2e6,'mutation_rate':1e-4,'size':50,'generations':2,'seed':1,"
         "'record':[0,2],'sample':9,'expected':true}",
         13},
    };
    for (size_t i = 0; i < COUNT_OF(JOBS); i++) {
        attempt free_run = {0};
        const json_t *const unlimited = try_within(JOBS[i].spec, &free_run);
        cr_assert(json_is_null(at(unlimited, "error")), "%s", string_at(unlimited, "error.detail"));
        const int64_t *const asked = free_run.max_asked;
        cr_assert_geq(mebibytes_used(asked[RESOURCE_MEMORY]) + mebibytes_used(asked[RESOURCE_HOST_MEMORY]),
                      JOBS[i].mebibytes, "%s", JOBS[i].spec);
        for (int share = 1; share < 8; share += 2) {
            const resource type =
                share % 4 == 3 && asked[RESOURCE_HOST_MEMORY] > 0 ? RESOURCE_HOST_MEMORY : RESOURCE_MEMORY;
            attempt limited = {0};
            limited.limits[type] = asked[type] * share / 10 + 1;
            const json_t *const outcome = try_within(JOBS[i].spec, &limited);
            if (asked[type] > 0) {
                assert_text(string_at(outcome, "error.code"), "out_of_memory");
                assert_json(at(outcome, "files"), "[]");
            }
        }
    }
}

#define DENSE_SOUP                                                                             \
    "{'kind':'life','width':600,'density':0.5,'seed':1,'generations':99,'rule':'B1357/S1357'," \
    "'files':['final.rle']}"

DEVICE_TEST(allowances, an_output_is_counted_to_the_byte_and_displaces_a_checkpoint)
{
    const int64_t bytes = integer_at(engine_run(DENSE_SOUP, 0), "files.0.bytes");
    attempt plan = {
        .checkpoints = scratch_path("checkpoint"), .max_steps = 1, .saves_after = 1, .is_counted = true};
    attempt roomy = plan;
    assert_text(string_at(engine_attempt(DENSE_SOUP, &roomy), "state"), "done");
    assert_count(roomy.max_asked[RESOURCE_DISK],
                 bytes + (int64_t)read_whole(scratch_path("checkpoint/state")).length);

    for (int lacking = 0; lacking < 2; lacking++) {
        folder_remove(plan.checkpoints);
        attempt tight = plan;
        tight.limits[RESOURCE_DISK] = bytes - lacking;
        assert_text(string_at(engine_attempt(DENSE_SOUP, &tight), "state"), lacking == 0 ? "done" : "failed");
        cr_assert(!exists(scratch_path("checkpoint/state")));
    }
}
