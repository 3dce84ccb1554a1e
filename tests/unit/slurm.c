/* What tests/system/test_slurm.py cannot get its own Slurm to say. */
#include "protocol/base/memory.h"
#include "server/executors/slurm/dialect.h"
#include "server/executors/slurm/verdict.h"
#include "tests/support/checks.h"

#include <stdlib.h>

#define FAILED "sbatch: error: Batch job submission failed: "
#define POLICY "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
#define OVER(limit) "sbatch: error: " limit " " FAILED POLICY

typedef struct {
    const char *text;
    verdict expected;
} verdict_case;

Test(slurm, only_an_error_that_is_surely_about_the_job_fails_it)
{
    static const verdict_case CASES[] = {
        {FAILED "Unexpected message received", VERDICT_WAIT},
        {FAILED "Socket timed out on send/recv operation", VERDICT_WAIT},
        {FAILED "Message receive failure", VERDICT_WAIT},
        {FAILED "Invalid authentication credential", VERDICT_WAIT},
        {FAILED "Required partition not available (inactive or drain)", VERDICT_WAIT},
        {FAILED "Rate limit exceeded, please retry later", VERDICT_WAIT},
        {FAILED "System submissions disabled", VERDICT_WAIT},
        {"sbatch: error: Slurm temporarily unable to accept job, sleeping and retrying", VERDICT_WAIT},
        {OVER("AssocGrpSubmitJobsLimit"), VERDICT_WAIT},

        {FAILED "No error", VERDICT_RETRY},
        {FAILED "Unspecified error", VERDICT_RETRY},
        {FAILED "Slurm internal error, contact system administrator", VERDICT_RETRY},
        {FAILED POLICY, VERDICT_RETRY},
        {"sbatch: error: invalid mood specified " FAILED "Unspecified error", VERDICT_RETRY},

        {OVER("QOSMaxSubmitJobPerUserLimit"), VERDICT_OWN_LIMIT},
        {FAILED "Invalid job array specification", VERDICT_OWN_LIMIT},

        {OVER("QOSMaxWallDurationPerJobLimit"), VERDICT_SHORTEN},
        {OVER("AssocMaxCpuMinutesPerJobLimit"), VERDICT_SHORTEN},
        {FAILED "Invalid time-min specification (exceeds job's time or other limits)", VERDICT_SHORTEN},
        {"sbatch: error: QOSMaxWallDurationPerJobLimit sbatch: error: Problem with submit to cluster "
         "b: " POLICY
         " sbatch: error: Can't run on any of the specified clusters sbatch: error: There is a problem "
         "talking to the database: Resource temporarily unavailable.",
         VERDICT_SHORTEN},

        {OVER("QOSMaxMemoryPerJob"), VERDICT_FAIL},
        {OVER("QOSMaxGRESPerUser"), VERDICT_FAIL},
        {FAILED "Invalid qos specification", VERDICT_FAIL},
        {FAILED "Requested node configuration is not available", VERDICT_FAIL},
        {"sbatch: error: Name an account and try again " FAILED
         "Invalid account or account/partition combination specified",
         VERDICT_FAIL},
        {"sbatch: option '--qos' requires an argument", VERDICT_FAIL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect_eq(verdict_on_complaint(CASES[i].text), CASES[i].expected, "%s", CASES[i].text);
    }
}

Test(slurm, a_pending_job_is_left_alone_unless_its_reason_cannot_pass)
{
    static const verdict_case CASES[] = {
        {"Resources", VERDICT_WAIT},
        {"JobHeldAdmin", VERDICT_WAIT},
        {"InvalidAccount", VERDICT_WAIT},
        {"AssocGrpGRES", VERDICT_WAIT},
        {"MaxGRESPerAccount", VERDICT_WAIT},
        {"ReqNodeNotAvail, Reserved for maintenance", VERDICT_WAIT},
        {"QOSMaxWallDurationPerJobLimit", VERDICT_SHORTEN},
        {"AssocMaxWallDurationPerJobLimit", VERDICT_SHORTEN},
        {"QOSMaxGRESMinutesPerJob", VERDICT_SHORTEN},
        {"QOSGrpCPURunMinutesLimit", VERDICT_SHARED_TIME},
        {"QOSMaxJobsPerUserLimit", VERDICT_OWN_LIMIT},
        {"QOSMaxMemoryPerUser", VERDICT_OWN_LIMIT},
        {"QOSMaxMemoryPerJob", VERDICT_FAIL},
        {"QOSMinGRES", VERDICT_FAIL},
        {"Job's QOS not permitted to use this partition (gpu allows long not normal)", VERDICT_FAIL},
        {"launch failed requeued held", VERDICT_RETRY},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect_eq(verdict_on_reason(CASES[i].text), CASES[i].expected, "%s", CASES[i].text);
    }
}

static const char *sbatch_with(const char *options)
{
    const settings chosen = {.worker = "/worker", .slurm_options = (char *)options};
    const slurm_batch batch = {"name", "/folder", "/script", .request = {BACKEND_CPU, .minutes = 120}};
    return kept(json_dumps(kept_json(slurm_sbatch_words(&chosen, &batch)), 0));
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

static const char *joined(json_t *words)
{
    return kept(json_dumps(kept_json(words), 0));
}

Test(slurm, every_command_looks_where_sbatch_put_the_job)
{
    unsetenv("SLURM_CLUSTERS");
    setenv("SBATCH_CLUSTERS", "far", true);
    assert_contains(joined(slurm_squeue_words(&(settings){0})), "\"--clusters=far\"");
    assert_contains(joined(slurm_scancel_words(&(settings){0}, "")), "\"--clusters=far\"");

    const settings chosen = {.slurm_options = text_of("--cluster=a,b --cluster-constraint=x --uid=ada")};
    assert_contains(joined(slurm_squeue_words(&chosen)), "\"--clusters=a,b\"");
    assert_contains(joined(slurm_squeue_words(&chosen)), "\"--user=ada\"");
    assert_contains(joined(slurm_scancel_words(&chosen, "b")), "\"--clusters=b\"");
    assert_contains(joined(slurm_show_config_words(&chosen)), "\"--clusters=a\"");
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
