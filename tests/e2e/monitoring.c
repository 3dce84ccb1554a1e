#include "tests/e2e/e2e.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

/* curl, once the daemon has begun to answer it. */
static process follow(const char *token, const char *query)
{
    const char *const url = text_of("http://127.0.0.1:%d/v1/events%s", daemon_port(), query);
    const process curl = process_start("curl", WORDS("-sSN", "--noproxy", "*", "-H", token, url), NULL);
    while (read_whole(curl.out_path).length == 0) {
        pause_briefly("the stream's start");
    }
    return curl;
}

/* "1 queued, 1 running, " from a stream that must have ended cleanly. */
static const char *states_in(ending stream)
{
    static const char HEADING[] = "event: state\ndata: ";
    assert_count(stream.status, 0);
    const char *states = "";
    for (const char *next = strstr(stream.out, HEADING); next != NULL; next = strstr(next, HEADING)) {
        next += strlen(HEADING);
        const json_t *const event = parsed(text_of("%.*s", (int)strcspn(next, "\n"), next));
        states = text_of("%s%" PRId64 " %s, ", states, integer_at(event, "id"), string_at(event, "state"));
    }
    return states;
}

Test(monitoring, a_user_hears_of_their_own_jobs_until_the_daemon_stops, .timeout = 300)
{
    daemon_start(WORDS(WITH_USERS));
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    const process streams[] = {follow(ada, ""), follow(bob, ""), follow(token_for("root"), "")};
    ask_as(ada, POST(KNOWN_PI), "/v1/jobs?wait=60");
    ask_as(bob, POST("{'kind':'pi','samples':9,'sweep':{'seed':[1]}}"), "/v1/jobs?wait=60");
    assert_problem(ask_as(bob, GET, "/v1/events?job=1"), 403, "forbidden", "ada");
    assert_problem(ask_as(bob, GET, "/v1/events?job=9"), 404, "not_found", "9");
    assert_problem(ask_as(bob, GET, "/v1/events?job=x"), 422, "invalid", "whole number");
    daemon_stop();

    const char *const adas = "1 queued, 1 running, 1 done, ";
    const char *const bobs = "2 queued, 3 running, 2 running, 3 done, 2 done, ";
    assert_text(states_in(process_finish(streams[0])), adas);
    assert_text(states_in(process_finish(streams[1])), bobs);
    assert_text(states_in(process_finish(streams[2])), text_of("%s%s", adas, bobs));
}

DAEMON_TEST(monitoring, one_jobs_stream_runs_from_its_present_state_to_its_end,
            WORDS("--client-timeout", "1"))
{
    await_progress(submit(ENDLESS));
    const process stream = follow("X: y", "?job=1");
    while (strstr(read_whole(stream.out_path).bytes, "event: progress") == NULL) {
        pause_briefly("progress");
    }
    run_to_end(KNOWN_PI);
    ask(POST(""), "/v1/pause");
    await_state(1, "queued");
    sleep(2); /* silence that is the daemon's own is no client's timeout */
    cancel(1);
    assert_text(states_in(process_finish(stream)), "1 running, 1 queued, 1 cancelled, ");
    assert_text(states_in(process_finish(follow("X: y", "?job=1"))), "1 cancelled, ");
}

DAEMON_TEST(monitoring, a_subscriber_that_leaves_or_stops_reading_is_dropped, WORDS("--max-requests", "2"))
{
    static const char REQUEST[] = "GET /v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n";
    const int idler = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr_in address = {
        AF_INET, htons((uint16_t)daemon_port()), {htonl(INADDR_LOOPBACK)}, {0}};
    setsockopt(idler, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int));
    cr_assert(connect(idler, (const struct sockaddr *)&address, sizeof address) == 0);
    cr_assert(write(idler, REQUEST, strlen(REQUEST)) > 0 && read(idler, &(char){0}, 1) == 1);

    const process leaver = follow("X: y", "");
    assert_count(ask(GET, "/v1/jobs").status, 429);
    kill(leaver.pid, SIGKILL);
    process_finish(leaver);
    while (ask(POST(""), "/v1/pause").status != 200) {
        pause_briefly("the first subscriber to be dropped");
    }

    /* Each round makes half a megabyte of events, of which the kernel's buffers take up to 4. */
    for (int round = 0; round < 12; round++) {
        cancel(submit("{'kind':'pi','sweep':{'seed':{'from':1,'to':4000}}}"));
    }
    const process successor = follow("X: y", "");
    assert_count(ask(GET, "/v1/jobs").status, 200);
    kill(successor.pid, SIGKILL);
    close(idler);
}

Test(monitoring, each_change_of_state_is_a_line_of_the_log, .timeout = 300)
{
    daemon_start(WORDS(WITH_USERS, "--backend", "cpu"));
    const char *const token = token_for("ada");
    ask_as(token, POST("{'kind':'pi','samples':1e18,'timeout':0.01}"), "/v1/jobs?wait=60");
    const char *const log = daemon_signal(SIGTERM).err;
    const char *const common = "kind=pi user=\"ada\"";
    assert_contains(log, text_of("gpusimd: job=1 state=queued %s\n", common));
    assert_contains(log, text_of("job=1 state=running %s attempt=1 device=\"the CPU\"\n", common));
    assert_contains(log, text_of("job=1 state=failed %s attempt=1 compute_ms=", common));
    assert_contains(log, " error=\"timeout\" detail=\"the job used up its time");
}

DAEMON_TEST(monitoring, the_status_has_the_queue_by_user_and_recent_work, WORDS("--streams", "1"))
{
    run_to_end(KNOWN_PI);
    const pid_t worker = worker_pid();
    await_progress(submit(ENDLESS));
    submit(ENDLESS);
    const json_t *const status = get_status();
    assert_json(at(status, "users"), "[{'user':'local','queued':1,'running':1}]");
    assert_count(integer_at(status, "recent.jobs_ended"), 1);
    cr_assert(number_at(status, "recent.device_s") > 0);
    assert_contains(process_finish(process_start(built("gpusimctl"), WORDS("status"), NULL)).out,
                    "users  local: 1 running, 1 queued\n");

    /* A worker that stands still is soon no longer called healthy, and is again once it moves. */
    kill(worker, SIGSTOP);
    while (ask(GET, "/healthz").status == 200) {
        pause_briefly("the worker to be missed");
    }
    cr_assert(json_is_false(at(get_status(), "devices.0.healthy")));
    kill(worker, SIGCONT);
    while (!json_is_true(at(get_status(), "devices.0.healthy"))) {
        pause_briefly("the worker's return");
    }
}

DAEMON_TEST(monitoring, a_busy_gpu_shows_its_sensors, NO_FLAGS)
{
    if (!json_is_null(at(get_status(), "no_gpu"))) {
        cr_assert(json_is_null(at(get_status(), "devices.0.temperature_c")));
        daemon_stop();
        skip_without_gpu("there is no GPU");
    }
    submit("{'kind':'life','width':65536,'generations':1e15}");
    while (json_number_value(at(get_status(), "devices.0.utilization")) < 0.8) {
        pause_briefly("the GPU's load to show");
    }
    const json_t *const gpu = at(get_status(), "devices.0");
    cr_assert(integer_at(gpu, "memory_used") > integer_at(gpu, "memory_reserved"));
    cr_assert(number_at(gpu, "temperature_c") > 10 && number_at(gpu, "temperature_c") < 110);
    cr_assert(number_at(gpu, "power_w") > 10 &&
              number_at(gpu, "power_w") < 2 * number_at(gpu, "power_limit_w"));
}
