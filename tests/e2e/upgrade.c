/* A state directory that release 0.1.0 wrote. record.sh, in its folder, says what each job is there for. */
#include "tests/e2e/e2e.h"

#include <math.h>
#include <sqlite3.h>

#define RECORDING "tests/e2e/release-0.1.0/"

enum {
    JOBS = 14,
    CHILDREN = 4,
    CHECKPOINTED_JOB = 8,
    JOB_WITH_IDEMPOTENCY_KEY = 9
};

static void start_on_recorded_state(void)
{
    assert_count(
        process_finish(process_start("cp", WORDS("-r", RECORDING "state", scratch_path("")), NULL)).status,
        0);
    sqlite3 *store = NULL;
    assert_count(sqlite3_open(daemon_file("jobs.db"), &store), SQLITE_OK);
    assert_count(sqlite3_exec(store, "PRAGMA journal_mode = WAL", NULL, NULL, NULL), SQLITE_OK);
    assert_count(sqlite3_exec(store, read_whole(RECORDING "jobs.sql").bytes, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(store);
    daemon_start(WORDS(WITH_USERS));
}

static json_t *recorded_jobs(const char *path)
{
    json_t *const jobs = kept_json(json_array());
    char *rest = NULL;
    for (char *line = strtok_r(read_whole(path).bytes, "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        json_array_append(jobs, parsed(line));
    }
    assert_count(json_array_size(jobs), JOBS);
    return jobs;
}

static const char *recorded_token(void)
{
    const char *const token = read_whole(RECORDING "token").bytes;
    return text_of("Authorization: Bearer %.*s", (int)strcspn(token, "\n"), token);
}

static response get_as_owner(const char *path)
{
    const response answer = ask_as(recorded_token(), GET, path);
    cr_assert(answer.status == 200, "%s: %s", path, answer.body.bytes);
    return answer;
}

/* A later release may add keys, at any depth, but not change or drop one. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the JSON parser allows */
static void assert_includes(const json_t *actual, json_t *expected, const char *path)
{
    if (!json_is_object(expected)) {
        cr_assert(json_equal(actual, expected), "%s is %s, not %s", path, json_dumps(actual, JSON_ENCODE_ANY),
                  json_dumps(expected, JSON_ENCODE_ANY));
        return;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (expected, key, value) {
        assert_includes(json_object_get(actual, key), value, text_of("%s.%s", path, key));
    }
}

static int assert_files_are_served(const json_t *job)
{
    const int64_t id = integer_at(job, "id");
    int count = 0;
    for (; count < (int)json_array_size(at(job, "files")); count++) {
        const char *const name = string_at(job, text_of("files.%d.name", count));
        const blob recorded = read_whole(text_of(RECORDING "state/jobs/%" PRId64 "/%" PRId64 "/%s", id,
                                                 integer_at(job, "attempts"), name));
        assert_text(get_as_owner(text_of("/v1/jobs/%" PRId64 "/files/%s", id, name)).body.bytes,
                    recorded.bytes);
    }
    return count;
}

Test(upgrade, the_jobs_files_upload_token_and_pause_of_0_1_0_are_kept, .timeout = 300)
{
    start_on_recorded_state();
    assert_text(string_at(get_status(), "state"), "paused");

    const json_t *const stored = recorded_jobs(RECORDING "stored.jsonl");
    int files = 0;
    for (int id = 1; id <= JOBS; id++) {
        json_t *const expected = json_array_get(stored, (size_t)id - 1);
        const char *const path = text_of("/v1/jobs/%d", id);
        assert_includes(get_as_owner(path).json, expected, path);
        files += assert_files_are_served(expected);
    }
    assert_count(files, 4);
    assert_count(json_array_size(at(get_as_owner("/v1/jobs").json, "jobs")), JOBS);
    assert_count(json_array_size(at(get_as_owner("/v1/jobs?parent=none").json, "jobs")), JOBS - CHILDREN);
    assert_text(string_at(get_as_owner("/v1/uploads").json, "uploads.0.user"), "ada");

    question repeat = POST("{'kind': 'life', 'pattern': {'upload': 1}, 'generations': 30, 'files': []}");
    repeat.headers = WORDS(recorded_token(), "Idempotency-Key: nine");
    assert_count(integer_at(ask(repeat, "/v1/jobs").json, "id"), JOB_WITH_IDEMPOTENCY_KEY);
    assert_count(integer_at(ask_as(recorded_token(), POST(KNOWN_PI), "/v1/jobs").json, "id"), JOBS + 1);

    /* 0.1.0 stored no digest of an upload. */
    const question reader = POST("{'kind': 'life', 'pattern': {'upload': 1}, 'generations': 1}");
    assert_text(string_at(ask_as(recorded_token(), reader, "/v1/validate").json, "spec.pattern.sha256"),
                "3d271bae41b28435903ab0515e1aa01a5bce03b72f25b5f4f7aaec91ed9bcf3a");
    daemon_stop();
}

Test(upgrade, the_queued_jobs_of_0_1_0_run_to_the_results_that_it_gives, .timeout = 300)
{
    start_on_recorded_state();
    assert_count(ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/resume").status, 200);

    const json_t *const finished = recorded_jobs(RECORDING "finished.jsonl");
    for (int id = 1; id <= JOBS; id++) {
        const json_t *const expected = json_array_get(finished, (size_t)id - 1);
        const json_t *const job = get_as_owner(text_of("/v1/jobs/%d?wait=100", id)).json;
        for (const char *const *key = WORDS("state", "error", "spec", "result", "children"); *key != NULL;
             key++) {
            assert_includes(at(job, *key), at(expected, *key), text_of("job %d: %s", id, *key));
        }
    }

    /* A checkpoint is read only by the build that wrote it, so this job began again. */
    const json_t *const restarted = get_as_owner(text_of("/v1/jobs/%d", CHECKPOINTED_JOB)).json;
    assert_text(string_at(restarted, "warnings.0.code"), "checkpoint_lost");
    assert_contains(string_at(restarted, "warnings.0.detail"), "version 0.1.0");
    assert_same_json(at(restarted, "files"), at(json_array_get(finished, CHECKPOINTED_JOB - 1), "files"));
    daemon_stop();
}

Test(upgrade, the_ledger_begins_with_the_jobs_of_0_1_0, .timeout = 300)
{
    start_on_recorded_state();
    int jobs = 0;
    double seconds = 0;
    const json_t *const stored = recorded_jobs(RECORDING "stored.jsonl");
    for (size_t i = 0; i < JOBS; i++) {
        const json_t *const job = json_array_get(stored, i);
        if (!json_is_null(at(job, "finished_at"))) {
            jobs += json_is_null(at(job, "parent"));
            seconds += json_is_null(at(job, "children")) ? number_at(job, "timings.compute_ms") / 1e3 : 0;
        }
    }
    cr_assert(jobs > 0 && seconds > 0);
    const char *const day = string_at(json_array_get(stored, 0), "finished_at");
    const json_t *const used = get_as_owner(text_of("/v1/usage?since=%.10s&until=%.10s", day, day)).json;
    assert_count(integer_at(used, "users.0.jobs"), jobs);
    cr_assert(fabs(number_at(used, "users.0.device_seconds") - seconds) < 1e-6);
    cr_assert(integer_at(used, "users.0.disk_bytes") > 0);

    /* The migration is not run twice. */
    daemon_stop();
    daemon_start(WORDS(WITH_USERS));
    assert_same_json(get_as_owner("/v1/usage").json, used);
    assert_json(at(get_as_owner("/v1/tokens").json, "tokens.0.expires_at"), "null");
    daemon_stop();
}
