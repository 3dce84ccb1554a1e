/* What tests/system/test_slurm.py cannot get its own Slurm to say. */
#include "server/slurm/dialect.h"
#include "tests/support/checks.h"

Test(slurm, only_a_passing_trouble_makes_a_job_wait)
{
    cr_assert(slurm_says_later(
        "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"));
    cr_assert(slurm_says_later(
        "sbatch: error: QOSMaxSubmitJobPerUserLimit sbatch: error: Batch job submission failed"));
    cr_assert(
        slurm_says_later("sbatch: error: Slurm temporarily unable to accept job, sleeping and retrying"));
    cr_assert(slurm_says_later("submission failed: Required partition not available (inactive or drain)"));
    cr_assert(slurm_says_later("submission failed: Rate limit exceeded, please retry later"));
    cr_assert(slurm_says_later("submission failed: System submissions disabled"));
    cr_assert_not(
        slurm_says_later("sbatch: error: Invalid account or account/partition combination specified"));
    cr_assert_not(slurm_says_later("sbatch: error: QOSMaxWallDurationPerJobLimit"));
}

static const char *sbatch_with(const char *options)
{
    const settings chosen = {.worker = "/worker", .slurm_options = (char *)options};
    const slurm_batch batch = {"name", "/folder", "/script", .request = {BACKEND_CPU, .seconds = 7200}};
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
    char *output = text_of("a|7_12|OUT_OF_MEMORY|None\nanother job's\nb|8|NOVEL|a|b\n");
    slurm_row row;
    cr_assert(slurm_take_row(&output, &row) && row.task == 12 && row.stage == SLURM_OUT_OF_MEMORY &&
              row.reason == NULL);
    cr_assert(slurm_take_row(&output, &row) && row.task == 0 && row.stage == SLURM_ACTIVE);
    assert_text(row.reason, "a|b");
    cr_assert_not(slurm_take_row(&output, &row));
}
