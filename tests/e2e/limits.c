/* Estimates admit a job, and counters bound it. */
#include "tests/e2e/e2e.h"

#include <ftw.h>

/* A size that no estimate sees. Its mutations take 26 bytes for each individual of the peak. */
static char *peak_of(const char *individuals, const char *more)
{
    return text_of("{'kind':'population','sites':500,'mutation_rate':1e-3,'generations':320,'seed':1,"
                   "'size':'if(t == 101, %s, 10)'%s}",
                   individuals, more);
}

/* Its final.rle takes about 0.75 bytes a cell, several times its estimate. */
static char *dense_soup(int width)
{
    return text_of("{'kind':'life','width':%d,'density':0.5,'seed':1,'generations':0,'files':['final.rle']}",
                   width);
}

static char *endless_life(int width)
{
    return text_of("{'kind':'life','width':%d,'generations':1e15,'files':[]}", width);
}

static int64_t submit_as(const char *token, const char *spec)
{
    const response made = ask_as(token, POST(spec), "/v1/jobs");
    cr_assert_lt(made.status, 300, "%s", made.body.bytes);
    return integer_at(made.json, "id");
}

static json_t *job_of(const char *token, int64_t id)
{
    return ask_as(token, GET, text_of("/v1/jobs/%" PRId64, id)).json;
}

static json_t *end_of(const char *token, int64_t id)
{
    return ask_as(token, GET, text_of("/v1/jobs/%" PRId64 "?wait=200", id)).json;
}

static void await_attempt(const char *token, int64_t id, const char *state)
{
    for (const json_t *job = job_of(token, id);
         integer_at(job, "attempts") == 0 || strcmp(string_at(job, "state"), state) != 0;
         job = job_of(token, id)) {
        pause_briefly("a job's state");
    }
}

/* Ends another user's job, which must have run all along. */
static void assert_unharmed(const char *token, int64_t id)
{
    assert_state(job_of(token, id), "running");
    assert_count(integer_at(job_of(token, id), "attempts"), 1);
    ask_as(token, POST(""), text_of("/v1/jobs/%" PRId64 "/cancel", id));
    assert_state(end_of(token, id), "cancelled");
}

static void assert_failure(const json_t *job, const char *code, const char *part)
{
    assert_state(job, "failed");
    assert_text(string_at(job, "error.code"), code);
    assert_contains(string_at(job, "error.detail"), part);
}

#define SMALL_HOST WORDS(WITH_USERS, "--backend", "cpu", "--host-memory", "24M")

DAEMON_TEST(limits, a_job_grows_until_it_passes_host_memory_and_then_fails, SMALL_HOST)
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    const int64_t bobs = submit_as(bob, ENDLESS);
    await_attempt(bob, bobs, "running");

    const json_t *const grown = end_of(ada, submit_as(ada, peak_of("6e5", "")));
    assert_state(grown, "done");
    assert_count(integer_at(grown, "attempts"), 1);

    /* The second has room for its mutations, but not for the host's copy of them. */
    const char *const greedy[] = {peak_of("1e8", ""), peak_of("6e5", ",'record':[101]")};
    for (size_t i = 0; i < 2; i++) {
        const json_t *const failed = end_of(ada, submit_as(ada, greedy[i]));
        assert_failure(failed, "out_of_memory", "offers 24");
        assert_count(integer_at(failed, "attempts"), 1);
    }
    assert_unharmed(bob, bobs);
    assert_count(integer_at(get_status(), "devices.0.memory_reserved"), 0);
}

DAEMON_TEST(limits, a_job_that_cannot_grow_beside_another_waits_for_it, SMALL_HOST)
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    const json_t *const alone = end_of(ada, submit_as(ada, peak_of("6e5", "")));
    const int64_t bobs = submit_as(bob, endless_life(8000));
    await_attempt(bob, bobs, "running");

    const int64_t adas = submit_as(ada, peak_of("6e5", ""));
    await_attempt(ada, adas, "queued");
    assert_contains(string_at(job_of(ada, adas), "waiting.code"), "memory");
    assert_unharmed(bob, bobs);
    const json_t *const later = end_of(ada, adas);
    assert_state(later, "done");
    assert_same_json(at(later, "result"), at(alone, "result"));
    assert_count(integer_at(later, "attempts"), 2);
}

Test(limits, gpu_memory_bounds_a_job_on_a_gpu, .timeout = 300)
{
    daemon_start(WORDS("--gpu-memory", "24M", "--host-memory", "8M"));
    if (strcmp(string_at(get_status(), "devices.0.backend"), "cuda") != 0) {
        daemon_stop();
        skip_without_gpu("there is no GPU");
    }
    assert_state(run_to_end(peak_of("6e5", ",'backend':'cuda'")), "done");
    assert_failure(run_to_end(peak_of("1e8", ",'backend':'cuda'")), "out_of_memory", "the largest GPU");
    assert_failure(run_to_end(peak_of("6e5", ",'backend':'cuda','record':[101]")), "out_of_memory",
                   "the host");
    daemon_stop();
}

static int64_t bytes_found;

static int add_file(const char *path, const struct stat *file, int type)
{
    (void)path;
    bytes_found += type == FTW_F ? file->st_size : 0;
    return 0;
}

static int64_t bytes_of_job(int64_t id)
{
    bytes_found = 0;
    ftw(daemon_file(text_of("jobs/%" PRId64, id)), add_file, 4);
    return bytes_found;
}

static response upload_as(const char *token, int bytes)
{
    return ask_as(token, (question){.body = blob_of(text_of("%*s", bytes, ""))}, "/v1/uploads");
}

enum {
    QUOTA = 1 << 20
};

#define SMALL_QUOTA WORDS(WITH_USERS, "--disk-quota", "1M")

DAEMON_TEST(limits, an_output_that_passes_the_quota_fails_its_job_and_leaves_nothing, SMALL_QUOTA)
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    const int64_t adas = submit_as(ada, dense_soup(1600));
    const int64_t bobs = submit_as(bob, dense_soup(1100));
    assert_failure(end_of(ada, adas), "storage", "cannot write final.rle");
    assert_failure(end_of(ada, adas), "storage", "your quota of 1");
    assert_count(bytes_of_job(adas), 0);
    assert_state(end_of(bob, bobs), "done");
    cr_assert_gt(bytes_of_job(bobs), QUOTA * 3 / 4);
    assert_count(upload_as(ada, QUOTA).status, 201);
}

DAEMON_TEST(limits, the_quota_holds_for_jobs_that_write_at_once, SMALL_QUOTA)
{
    const char *const ada = token_for("ada");
    int64_t ids[3];
    assert_state(ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause").json, "paused");
    for (int i = 0; i < 3; i++) {
        ids[i] = submit_as(ada, dense_soup(800));
    }
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/resume");
    int64_t kept_bytes = 0;
    int failures = 0;
    for (int i = 0; i < 3; i++) {
        const json_t *const job = end_of(ada, ids[i]);
        if (strcmp(string_at(job, "state"), "done") != 0) {
            assert_failure(job, "storage", "quota");
            failures++;
        }
        kept_bytes += bytes_of_job(ids[i]);
    }
    cr_assert(failures > 0 && kept_bytes <= QUOTA);
}

DAEMON_TEST(limits, checkpoints_count_towards_the_quota, SMALL_QUOTA)
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    const int64_t adas = submit_as(ada, endless_life(4096));
    const int64_t bobs = submit_as(bob, endless_life(2048));
    while (number_at(job_of(ada, adas), "progress") == 0 || number_at(job_of(bob, bobs), "progress") == 0) {
        pause_briefly("progress");
    }
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause");
    await_attempt(ada, adas, "queued");
    await_attempt(bob, bobs, "queued");

    assert_text(string_at(job_of(ada, adas), "warnings.0.code"), "checkpoint_failed");
    assert_contains(string_at(job_of(ada, adas), "warnings.0.detail"), "quota");
    assert_count(bytes_of_job(adas), 0);

    cr_assert_gt(bytes_of_job(bobs), QUOTA / 2);
    assert_problem(upload_as(bob, QUOTA / 2), 429, "quota", "quota");
    ask_as(bob, POST(""), text_of("/v1/jobs/%" PRId64 "/cancel", bobs));
    assert_state(end_of(bob, bobs), "cancelled");
    assert_count(upload_as(bob, QUOTA).status, 201);
}
