#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

DAEMON_TEST(jobs, a_job_gives_its_result_and_timings, NO_FLAGS)
{
    const response answer = ask(POST(KNOWN_PI), "/v1/jobs?wait=100");
    const json_t *const job = answer.json;
    assert_count(answer.status, 200);
    assert_text(header_of(answer, "Location"), "/v1/jobs/1");
    assert_state(job, "done");
    assert_count(integer_at(job, "result.inside"), KNOWN_INSIDE);
    assert_json(at(job, "spec"),
                "{'kind':'pi','samples':100000,'generator':'philox','precision':'int64','seed':42,"
                "'backend':'auto','priority':0,'exclusive':false,'files':['default']}");
    assert_same_json(at(job, "device.name"), at(get_status(), "devices.0.name"));
    cr_assert(number_at(job, "progress") == 1 && integer_at(job, "attempts") == 1);
    cr_assert(number_at(job, "timings.compute_ms") > 0);
    cr_assert(number_at(job, "timings.total_ms") >= number_at(job, "timings.queued_ms"));
    assert_count(integer_at(job, "work.count"), 100000);
    assert_count(strlen(string_at(job, "finished_at")), strlen("2026-01-05T09:30:00.120Z"));
    assert_same_json(get_job(1), job);
}

DAEMON_TEST(jobs, every_key_is_present_before_it_has_a_value, NO_FLAGS)
{
    static const char *const EMPTY[] = {"name", "finished_at", "result", "error", "timings", "work"};
    const response answer = ask(POST(ENDLESS), "/v1/jobs?wait=0.05");
    assert_count(answer.status, 202);
    for (size_t i = 0; i < COUNT_OF(EMPTY); i++) {
        assert_json(at(answer.json, EMPTY[i]), "null");
    }
    assert_json(at(answer.json, "files"), "[]");
    assert_json(at(answer.json, "warnings"), "[]");
    assert_count(json_object_size(answer.json), json_object_size(run_to_end(KNOWN_PI)));
}

DAEMON_TEST(jobs, a_recorded_spec_gives_the_same_result_again_on_either_device, NO_FLAGS)
{
    const json_t *const first = run_to_end("{'kind':'life','width':300,'height':77,'generations':50}");
    json_t *const spec = at(first, "spec");
    json_object_set_new(spec, "backend", json_string("cpu"));
    const json_t *const second = run_to_end(kept(json_dumps(spec, 0)));
    assert_text(string_at(second, "device.backend"), "cpu");
    assert_same_json(at(second, "result"), at(first, "result"));
    assert_text(get_file(2, "final.rle").bytes, get_file(1, "final.rle").bytes);
}

DAEMON_TEST(jobs, long_jobs_advance_together_and_a_small_one_passes_them, WORDS("--streams", "3"))
{
    const int64_t long_jobs[] = {submit(ENDLESS), submit(ENDLESS), submit(ENDLESS)};
    const json_t *const one = await_progress(long_jobs[0]);
    const json_t *const other = await_progress(long_jobs[1]);
    cr_assert_neq(integer_at(one, "device.stream"), integer_at(other, "device.stream"));
    assert_state(run_to_end(KNOWN_PI), "done");
    assert_state(get_job(long_jobs[2]), "queued");
    assert_json(at(get_status(), "jobs"), "{'queued':1,'running':2,'done':1,'failed':0,'cancelled':0}");
}

DAEMON_TEST(jobs, cancelling_stops_a_running_or_waiting_job_and_leaves_an_ended_one, WORDS("--streams", "1"))
{
    const int64_t running = submit("{'kind':'life','width':999,'generations':1e9,'every':1000}");
    const int64_t waiting = submit(ENDLESS);
    const int64_t last = submit(KNOWN_PI);
    await_progress(running);
    assert_state(cancel(waiting), "cancelled");
    assert_json(at(get_job(waiting), "started_at"), "null");
    const json_t *const stopped = cancel(running);
    assert_state(stopped, "cancelled");
    assert_json(at(stopped, "files"), "[]");
    await_removal("jobs/1");

    const json_t *const done = await_end(last);
    assert_state(done, "done");
    assert_same_json(cancel(last), done);
    assert_count(integer_at(get_status(), "devices.0.memory_reserved"), 0);
}

DAEMON_TEST(jobs, higher_priority_goes_first, WORDS("--streams", "1"))
{
    const int64_t blocker = submit(ENDLESS);
    const int64_t low = submit(ENDLESS);
    const int64_t high = submit("{'kind':'pi','samples':1e18,'priority':1}");
    cancel(blocker);
    await_state(high, "running");
    assert_state(get_job(low), "queued");
}

DAEMON_TEST(jobs, a_job_fails_at_its_timeout_or_the_daemons, WORDS("--max-timeout", "0.3"))
{
    assert_text(string_at(run_to_end("{'kind':'pi','samples':1e18,'timeout':0.05}"), "error.code"),
                "timeout");
    assert_text(string_at(run_to_end(ENDLESS), "error.code"), "timeout");
    assert_problem(ask(POST("{'kind':'pi','timeout':1}"), "/v1/jobs"), 422, "too_large", "at most 0.3");
}

static const char *listed(const char *query)
{
    const json_t *const jobs = at(ask(GET, "/v1/jobs?%s", query).json, "jobs");
    const char *ids = "";
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *const job = json_array_get(jobs, i);
        cr_assert(json_object_get(job, "spec") == NULL && json_object_get(job, "result") == NULL);
        ids = text_of("%s%" PRId64, ids, integer_at(job, "id"));
    }
    return ids;
}

DAEMON_TEST(jobs, the_list_is_newest_first_and_filtered, NO_FLAGS)
{
    run_to_end(KNOWN_PI);
    run_to_end("{'kind':'life','width':8,'generations':1}");
    await_progress(submit(ENDLESS));
    run_to_end(KNOWN_PI);
    assert_text(listed("state=&kind=&user=&parent=&limit=&before="), "4321");
    assert_text(listed("state=done"), "421");
    assert_text(listed("state=Done&kind=pi"), "41");
    assert_text(listed("kind=life"), "2");
    assert_text(listed("user=local&before=4&limit=2"), "32");
    assert_text(listed("user=%27%20OR%201=1--"), "");
    cr_assert(number_at(ask(GET, "/v1/jobs?state=running").json, "jobs.0.progress") > 0);
    assert_problem(ask(GET, "/v1/jobs?state=finished"), 422, "invalid", "queued, running");
    assert_problem(ask(GET, "/v1/jobs?stat=done"), 422, "invalid", "state");
    assert_problem(ask(GET, "/v1/jobs?user=%%FF"), 422, "invalid", "UTF-8");
}

DAEMON_TEST(jobs, deleting_removes_an_ended_job_and_its_id_is_not_used_again, NO_FLAGS)
{
    assert_problem(ask(DELETE, "/v1/jobs/%" PRId64, submit(ENDLESS)), 409, "conflict", "cancel it first");
    run_to_end("{'kind':'life','width':8,'generations':1}");
    cr_assert(exists(daemon_file("jobs/2")));
    assert_count(ask(DELETE, "/v1/jobs/2").status, 204);
    assert_problem(ask(GET, "/v1/jobs/2"), 404, "not_found", "no job 2");
    assert_problem(ask(DELETE, "/v1/jobs/2"), 404, "not_found", "no job 2");
    assert_count(integer_at(get_status(), "jobs.done"), 0);
    await_removal("jobs/2");

    daemon_stop();
    daemon_start(NO_FLAGS);
    assert_count(submit(KNOWN_PI), 3);
}

DAEMON_TEST(jobs, a_repeated_idempotency_key_gives_the_first_job, NO_FLAGS)
{
    const question asked = {.body = blob_of(json_text_of("{'kind':'pi','samples':9}")),
                            .headers = WORDS("Idempotency-Key: k")};
    const json_t *const first = ask(asked, "/v1/jobs?wait=100").json;
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    assert_same_json(ask(asked, "/v1/jobs").json, first);
    assert_problem(ask((question){.body = blob_of("{}"), .headers = asked.headers}, "/v1/jobs"), 409,
                   "conflict", "job 1");
}

/* The keys overlap, so that the store is busy when a repeat and its original reach it. */
DAEMON_TEST(jobs, a_repeat_that_races_its_original_waits_for_the_job_too, NO_FLAGS)
{
    const char *const spec = json_text_of("{'kind':'pi','samples':9}");
    int connections[400];
    ask(POST(""), "/v1/pause");
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        connections[i] = send_raw(text_of("POST /v1/jobs?wait=200 HTTP/1.1\r\nHost: localhost\r\n"
                                          "Idempotency-Key: %zu\r\nContent-Length: %zu\r\n\r\n%s",
                                          i / 8 + i % 4, strlen(spec), spec));
        usleep(100);
    }
    ask(POST(""), "/v1/resume");
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        assert_contains(read_raw(connections[i]), "HTTP/1.1 200");
    }
    assert_count(integer_at(get_status(), "jobs.done"), COUNT_OF(connections) / 8 + 3);
}

DAEMON_TEST(jobs, validating_estimates_and_runs_nothing, NO_FLAGS)
{
    const json_t *const answer =
        ask(POST("{'kind':'life','width':16384,'generations':1,'files':['final.npy']}"), "/v1/validate").json;
    assert_count(integer_at(answer, "spec.height"), 16384);
    cr_assert_float_eq(number_at(answer, "memory_bytes") * 8 / (16384.0 * 16384), 2.1, 0.15);
    cr_assert_float_eq(number_at(answer, "output_bytes"), 16384.0 * 16384, 16384.0 * 16384 / 100);
    assert_text(listed(""), "");
}
