/* Scratch files outlast an interruption, count against the quota, and go. The kind here is the test's own. */
#include "protocol/base/memory.h"
#include "tests/support/engine.h"

#include <unistd.h>

#define SPEC "{'kind':'pi','samples':1e15,'seed':1}"

enum {
    STEPS = 20,
    WORDS_A_STEP = 3000,
    FILE_BYTES = STEPS * WORDS_A_STEP * sizeof(uint64_t)
};

static const int SCRATCH_FILES[] = {0, 15};

static uint64_t word_at(int file, uint64_t position)
{
    return (position + 1) * 0x9E3779B97F4A7C15 + (uint64_t)file;
}

static bool create(void *state, job_run *run)
{
    (void)state;
    run->steps = STEPS;
    run->work_unit = "steps";
    return true;
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    (void)run;
    (void)quota;
    *(uint64_t *)state = done;
    return 1;
}

static bool record(void *state, job_run *run)
{
    const uint64_t first = *(uint64_t *)state * WORDS_A_STEP;
    for (size_t k = 0; k < COUNT_OF(SCRATCH_FILES); k++) {
        FILE *const file = run_scratch(run, SCRATCH_FILES[k]);
        if (file == NULL) {
            return false;
        }
        for (uint64_t position = first; position < first + WORDS_A_STEP; position++) {
            fwrite(&(uint64_t){word_at(SCRATCH_FILES[k], position)}, sizeof(uint64_t), 1, file);
        }
    }
    return true;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    (void)run;
    return checkpoint_host(saved, state, sizeof(uint64_t));
}

static int64_t read_offset; /* a test may read beyond the end */

/* Reads the files backwards, and counts the words that are as they were written. */
static json_t *finish(void *state, job_run *run)
{
    (void)state;
    json_int_t right = 0;
    for (size_t k = 0; k < COUNT_OF(SCRATCH_FILES); k++) {
        for (uint64_t block = STEPS; block-- > 0;) {
            uint64_t words[WORDS_A_STEP];
            const int64_t offset = read_offset + (int64_t)(block * sizeof words);
            if (!run_read_scratch(run, SCRATCH_FILES[k], offset, words, sizeof words)) {
                return NULL;
            }
            for (uint64_t i = 0; i < WORDS_A_STEP; i++) {
                right += words[i] == word_at(SCRATCH_FILES[k], block * WORDS_A_STEP + i);
            }
        }
    }
    return json_pack("{s:I}", "right", right);
}

static void destroy(void *state, job_run *run)
{
    (void)state;
    (void)run;
}

static const simulation *find_spooling_kind(const job_kind *kind)
{
    (void)kind;
    static const simulation SPOOLING = {.state_size = sizeof(uint64_t),
                                        .create = create,
                                        .step = step,
                                        .record = record,
                                        .transfer = transfer,
                                        .finish = finish,
                                        .destroy = destroy};
    return &SPOOLING;
}

static json_t *try_job(attempt *plan)
{
    plan->find_simulation = find_spooling_kind;
    plan->checkpoints = scratch_path("checkpoint");
    plan->max_steps = 1;
    json_t *const outcome = engine_attempt(SPEC, plan);
    const char *const folder = scratch_path("outputs");
    cr_assert(!exists(folder) || rmdir(folder) == 0, "the attempt has left a file behind");
    return outcome;
}

static void assert_all_right(const json_t *outcome)
{
    assert_text(string_at(outcome, "state"), "done");
    assert_count(integer_at(outcome, "result.right"), COUNT_OF(SCRATCH_FILES) * STEPS * WORDS_A_STEP);
    assert_count(json_array_size(at(outcome, "files")), 0);
}

static void park_after_slices(int slices)
{
    const json_t *const outcome = try_job(&(attempt){.interrupt = INTERRUPT_PARK, .interrupt_in = slices});
    assert_text(string_at(outcome, "state"), "queued");
}

DEVICE_TEST(scratch_files, are_read_back_and_then_deleted)
{
    assert_all_right(try_job(&(attempt){0}));
}

DEVICE_TEST(scratch_files, outlast_parking_and_are_cut_back_after_a_death)
{
    park_after_slices(3);
    park_after_slices(2);

    /* A cancel leaves the folder as a worker's death does: the files have grown since the checkpoint. */
    attempt dying = {.saves_after = 2, .interrupt = INTERRUPT_CANCEL, .interrupt_in = 6};
    assert_text(string_at(try_job(&dying), "state"), "cancelled");

    attempt last = {0};
    const json_t *const outcome = try_job(&last);
    assert_all_right(outcome);
    assert_count(last.slices, STEPS - 7);
    assert_count(json_array_size(at(outcome, "warnings")), 0);
}

DEVICE_TEST(scratch_files, that_are_damaged_make_the_job_start_again)
{
    park_after_slices(3);
    FILE *const saved = fopen(scratch_path("checkpoint/scratch-15"), "r+e");
    cr_assert(saved != NULL && fputs("damage", saved) >= 0 && fclose(saved) == 0);

    const json_t *const outcome = try_job(&(attempt){0});
    assert_all_right(outcome);
    assert_text(string_at(outcome, "warnings.0.code"), "checkpoint_lost");
    assert_contains(string_at(outcome, "warnings.0.detail"), "scratch-15 is damaged");
}

DEVICE_TEST(scratch_files, count_against_the_quota_once_even_after_a_restore)
{
    attempt unbroken = {.is_counted = true};
    assert_all_right(try_job(&unbroken));
    assert_count(unbroken.max_asked[RESOURCE_DISK], 2 * FILE_BYTES);

    const json_t *const refused =
        try_job(&(attempt){.is_counted = true, .limits[RESOURCE_DISK] = FILE_BYTES});
    assert_text(string_at(refused, "error.code"), "storage");
    assert_contains(string_at(refused, "error.detail"), "over the limit");

    park_after_slices(STEPS / 2);
    attempt resumed = {.is_counted = true, .limits[RESOURCE_DISK] = 2 * FILE_BYTES};
    assert_all_right(try_job(&resumed));
    assert_count(resumed.max_asked[RESOURCE_DISK], 2 * FILE_BYTES);
}

DEVICE_TEST(scratch_files, cannot_be_read_beyond_their_end)
{
    read_offset = 1;
    assert_contains(string_at(try_job(&(attempt){0}), "error.detail"), "scratch-0 is cut short");
}
