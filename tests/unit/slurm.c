/* What tests/system/test_slurm.py cannot get its own Slurm to say. */
#include "protocol/base/memory.h"
#include "server/executors/slurm/cli.h"
#include "server/executors/slurm/errors.h"
#include "tests/support/checks.h"

#include <stdlib.h>

#define FAILED "sbatch: error: Batch job submission failed: "
#define POLICY "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
#define OVER(limit) "sbatch: error: " limit " " FAILED POLICY

typedef struct {
    const char *text;
    slurm_action expected;
} action_case;

Test(slurm, only_an_error_that_is_surely_about_the_job_fails_it)
{
    static const action_case CASES[] = {
        {FAILED "Unexpected message received", ACTION_WAIT},
        {FAILED "Socket timed out on send/recv operation", ACTION_WAIT},
        {FAILED "Message receive failure", ACTION_WAIT},
        {FAILED "Invalid authentication credential", ACTION_WAIT},
        {FAILED "Required partition not available (inactive or drain)", ACTION_WAIT},
        {FAILED "Rate limit exceeded, please retry later", ACTION_WAIT},
        {FAILED "System submissions disabled", ACTION_WAIT},
        {"sbatch: error: Slurm temporarily unable to accept job, sleeping and retrying", ACTION_WAIT},
        {OVER("AssocGrpSubmitJobsLimit"), ACTION_WAIT},

        {FAILED "No error", ACTION_RETRY},
        {FAILED "Unspecified error", ACTION_RETRY},
        {FAILED "Slurm internal error, contact system administrator", ACTION_RETRY},
        {FAILED POLICY, ACTION_RETRY},
        {"sbatch: error: invalid mood specified " FAILED "Unspecified error", ACTION_RETRY},

        {OVER("QOSMaxSubmitJobPerUserLimit"), ACTION_OWN_LIMIT},
        {FAILED "Invalid job array specification", ACTION_OWN_LIMIT},

        {OVER("QOSMaxWallDurationPerJobLimit"), ACTION_SHORTEN},
        {OVER("AssocMaxCpuMinutesPerJobLimit"), ACTION_SHORTEN},
        {FAILED "Invalid time-min specification (exceeds job's time or other limits)", ACTION_SHORTEN},
        {"sbatch: error: QOSMaxWallDurationPerJobLimit sbatch: error: Problem with submit to cluster "
         "b: " POLICY
         " sbatch: error: Can't run on any of the specified clusters sbatch: error: There is a problem "
         "talking to the database: Resource temporarily unavailable.",
         ACTION_SHORTEN},

        {OVER("QOSMaxMemoryPerJob"), ACTION_FAIL},
        {OVER("QOSMaxGRESPerUser"), ACTION_FAIL},
        {FAILED "Invalid qos specification", ACTION_FAIL},
        {FAILED "Requested node configuration is not available", ACTION_FAIL},
        {"sbatch: error: Name an account and try again " FAILED
         "Invalid account or account/partition combination specified",
         ACTION_FAIL},
        {"sbatch: option '--qos' requires an argument", ACTION_FAIL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect_eq(slurm_classify_error(CASES[i].text), CASES[i].expected, "%s", CASES[i].text);
    }
}

Test(slurm, a_pending_job_is_left_alone_unless_its_reason_cannot_pass)
{
    static const action_case CASES[] = {
        {"Resources", ACTION_WAIT},
        {"JobHeldAdmin", ACTION_WAIT},
        {"InvalidAccount", ACTION_WAIT},
        {"AssocGrpGRES", ACTION_WAIT},
        {"MaxGRESPerAccount", ACTION_WAIT},
        {"ReqNodeNotAvail, Reserved for maintenance", ACTION_WAIT},
        {"QOSMaxWallDurationPerJobLimit", ACTION_SHORTEN},
        {"AssocMaxWallDurationPerJobLimit", ACTION_SHORTEN},
        {"QOSMaxGRESMinutesPerJob", ACTION_SHORTEN},
        {"QOSGrpCPURunMinutesLimit", ACTION_SHARED_TIME},
        {"QOSMaxJobsPerUserLimit", ACTION_OWN_LIMIT},
        {"QOSMaxMemoryPerUser", ACTION_OWN_LIMIT},
        {"QOSMaxMemoryPerJob", ACTION_FAIL},
        {"QOSMinGRES", ACTION_FAIL},
        {"Job's QOS not permitted to use this partition (gpu allows long not normal)", ACTION_FAIL},
        {"launch failed requeued held", ACTION_RETRY},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect_eq(slurm_classify_reason(CASES[i].text), CASES[i].expected, "%s", CASES[i].text);
    }
}

static const char *sbatch_with(const char *options)
{
    const settings chosen = {.worker = "/worker", .slurm_options = (char *)options};
    const slurm_batch batch = {"name", "/folder", "/script", .request = {BACKEND_CPU, .minutes = 120}};
    return kept(json_dumps(kept_json(slurm_sbatch_args(&chosen, &batch)), 0));
}

Test(slurm, a_request_that_would_clash_with_the_administrators_options_is_left_out)
{
    assert_contains(sbatch_with("--qos=long"), "--mem=256");
    assert_contains(sbatch_with("--qos=long"), "--time-min=60");
    cr_assert_null(strstr(sbatch_with("--qos=long --mem-per-cpu=2G"), "--mem="));
    cr_assert_null(strstr(sbatch_with("--time=30"), "--time-min"));
}

Test(slurm, an_array_keeps_to_the_lower_of_two_limits)
{
    assert_count(slurm_array_limit("A = 1\nMaxArraySize            = 1001\nSchedulerParameters = (null)\n"),
                 1001);
    assert_count(
        slurm_array_limit("\nMaxArraySize = 100001\nSchedulerParameters = defer,max_array_tasks=500,x=1"),
        500);
    assert_count(slurm_array_limit("\nMaxArraySize = 0\n"), 0);
}

Test(slurm, a_state_that_is_not_known_counts_as_alive)
{
    char *output = text_of("a|7_12|OUT_OF_MEMORY|p|None\nanother job's\nb|8|NOVEL|p,q|a|b\n");
    slurm_row row = {0};
    cr_assert(slurm_take_row(&output, &row) && row.task == 12 && row.stage == SLURM_OUT_OF_MEMORY &&
              row.reason == NULL && !row.has_several_partitions);
    cr_assert(slurm_take_row(&output, &row) && row.task == 0 && row.stage == SLURM_ACTIVE &&
              row.has_several_partitions);
    assert_text(row.reason, "a|b");
    cr_assert_not(slurm_take_row(&output, &row));
}

static const char *joined(json_t *args)
{
    return kept(json_dumps(kept_json(args), 0));
}

Test(slurm, every_command_looks_where_sbatch_put_the_job)
{
    unsetenv("SLURM_CLUSTERS");
    setenv("SBATCH_CLUSTERS", "far", true);
    assert_contains(joined(slurm_squeue_args(&(settings){0})), "\"--clusters=far\"");
    assert_contains(joined(slurm_scancel_args(&(settings){0}, "")), "\"--clusters=far\"");

    const settings chosen = {.slurm_options = text_of("--cluster=a,b --cluster-constraint=x --uid=ada")};
    assert_contains(joined(slurm_squeue_args(&chosen)), "\"--clusters=a,b\"");
    assert_contains(joined(slurm_squeue_args(&chosen)), "\"--user=ada\"");
    assert_contains(joined(slurm_scancel_args(&chosen, "b")), "\"--clusters=b\"");
    assert_contains(joined(slurm_show_config_args(&chosen)), "\"--clusters=a\"");
}

Test(slurm, options_with_which_no_job_could_be_followed_are_refused)
{
    failure why;
    cr_assert(slurm_validate_options(&(settings){.slurm_options = text_of("--wait-all-nodes=1 --clusters=a")},
                                     &why));
    cr_assert_not(slurm_validate_options(&(settings){.slurm_options = text_of("--qos=a --test-only")}, &why));
    assert_contains(why.detail, "--test-only");
    cr_assert_not(slurm_validate_options(&(settings){.slurm_options = text_of("--clusters=all")}, &why));
    assert_contains(why.detail, "must be named");
}
