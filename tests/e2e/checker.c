/* Large and compressed files are validated in a child process. */
#include "tests/e2e/e2e.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/inotify.h>
#include <sys/stat.h>

static const char *life_from(int64_t id, const char *more)
{
    return text_of("{'kind':'life','generations':4,'pattern':{'upload':%" PRId64 "}%s}", id, more);
}

static char *path_of_upload(int64_t id)
{
    return daemon_file(text_of("uploads/%" PRId64, id));
}

/* An upload whose reader blocks for ever. */
static int64_t upload_pipe(void)
{
    const int64_t id = upload(blob_of(GLIDER));
    cr_assert(unlink(path_of_upload(id)) == 0 && mkfifo(path_of_upload(id), S_IRUSR | S_IWUSR) == 0);
    return id;
}

/* The daemon's child of that name, or 0. */
static pid_t checker_pid(void)
{
    glob_t found;
    cr_assert(glob("/proc/[0-9]*/stat", 0, NULL, &found) == 0);
    pid_t pid = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char line[128] = "";
        const int file = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        const char *const name =
            read(file, line, sizeof line - 1) > 0 ? strstr(line, "(gpusim-checker)") : NULL;
        if (name != NULL && strtol(name + strlen("(gpusim-checker) S"), NULL, 10) == daemon_pid()) {
            pid = (pid_t)strtol(line, NULL, 10);
        }
        close(file);
    }
    globfree(&found);
    return pid;
}

/* Submits a spec whose checker hangs, and returns the connection once it does. */
static int submit_hanging(void)
{
    const char *const spec = json_text_of("%s", life_from(upload_pipe(), ""));
    const int connection = send_raw(text_of("POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Type: "
                                            "application/json\r\nContent-Length: %zu\r\n\r\n%s",
                                            strlen(spec), spec));
    while (checker_pid() == 0) {
        pause_briefly("a checker");
    }
    return connection;
}

DAEMON_TEST(checker, a_crash_refuses_one_spec_and_others_go_on_meanwhile, NO_FLAGS)
{
    const int connection = submit_hanging();
    const char *const other = life_from(upload(gzipped(blob_of(GLIDER))), "");
    assert_state(run_to_end(other), "done");

    cr_assert(kill(checker_pid(), SIGKILL) == 0);
    const char *const reply = read_raw(connection);
    assert_contains(reply, "HTTP/1.1 422");
    assert_contains(reply, "pattern: the process that reads this file crashed (Killed)");
    assert_state(run_to_end(other), "done");
    assert_count(checker_pid(), 0);
}

DAEMON_TEST(checker, a_hang_ends_at_the_time_limit, WORDS("--max-check-time", "0.2"))
{
    const response refusal = ask(POST(life_from(upload_pipe(), "")), "/v1/jobs");
    assert_problem(refusal, 422, "too_large", "took over 0.2 s");
    assert_text(string_at(refusal.json, "field"), "pattern");
    assert_count(checker_pid(), 0);
}

Test(checker, a_hang_does_not_outlast_the_daemon, .timeout = 300)
{
    daemon_start(NO_FLAGS);
    const int connection = submit_hanging();
    const pid_t pid = checker_pid();
    daemon_stop();
    cr_assert(!exists(text_of("/proc/%d", pid)));
    close(connection);
}

static json_t *without_pattern(const json_t *job)
{
    json_t *const spec = kept_json(json_copy(at(job, "spec")));
    json_object_del(spec, "pattern");
    return spec;
}

DAEMON_TEST(checker, it_gives_the_answers_that_the_daemon_would, NO_FLAGS)
{
    const int64_t plain = upload(blob_of(GLIDER));
    const int64_t packed = upload(gzipped(blob_of(GLIDER)));
    const char *const more = ",'name':null,'width':64,'timeout':0.1e3";
    const response here = ask(POST(life_from(plain, more)), "/v1/validate");
    const response there = ask(POST(life_from(packed, more)), "/v1/validate");
    assert_text(kept(json_dumps(without_pattern(there.json), 0)),
                kept(json_dumps(without_pattern(here.json), 0)));
    assert_count(integer_at(there.json, "memory_bytes"), integer_at(here.json, "memory_bytes"));
    assert_count(integer_at(there.json, "output_bytes"), integer_at(here.json, "output_bytes"));

    const response refusal = ask(POST(life_from(packed, ",'width':2")), "/v1/jobs");
    assert_count(refusal.status, 422);
    assert_same_json(refusal.json, ask(POST(life_from(plain, ",'width':2")), "/v1/jobs").json);
}

static int64_t opens_to_validate(int64_t id, int children)
{
    /* Closes are watched too, since inotify merges like events that follow each other. */
    const int events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    cr_assert(inotify_add_watch(events, path_of_upload(id), IN_OPEN | IN_CLOSE) >= 0);
    const char *const sweep = text_of(",'sweep':{'width':{'from':11,'to':%d}}", 10 + children);
    assert_count(ask(POST(life_from(id, sweep)), "/v1/validate").status, 200);
    int64_t opens = 0;
    struct inotify_event event;
    while (read(events, &event, sizeof event) == sizeof event) {
        opens += (event.mask & IN_OPEN) != 0;
    }
    close(events);
    return opens;
}

DAEMON_TEST(checker, a_sweep_reads_a_large_file_no_more_often_than_one_job, NO_FLAGS)
{
    const int64_t id = upload(blob_of(text_of("x = 3, y = 3\nbo$%*s2bo$3o!", 1 << 20, "")));
    const int64_t for_one = opens_to_validate(id, 1);
    cr_assert(for_one > 0);
    assert_count(opens_to_validate(id, 20), for_one);
}
