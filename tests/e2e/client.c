#include "protocol/kind.h"
#include "tests/e2e/e2e.h"

#include <glob.h>

#define START(input, ...) process_start(built("gpusimctl"), WORDS(__VA_ARGS__), input)
#define CLIENT(...) process_finish(START(NULL, __VA_ARGS__))

static ending done(ending ended)
{
    cr_assert(ended.status == 0, "status %d: %s", ended.status, ended.err);
    return ended;
}

#define assert_exit(call, expected, part)      \
    do {                                       \
        const ending exited = (call);          \
        assert_contains(exited.err, part);     \
        assert_count(exited.status, expected); \
    } while (0)

DAEMON_TEST(client, run_prints_the_result_for_people_or_programs, NO_FLAGS)
{
    const ending readable = done(CLIENT("run", "pi", "samples=1e5", "seed=0x2a", "name=a\033[2Jb"));
    assert_contains(readable.out, "job 1 (pi, a?[2Jb): done");
    assert_contains(readable.out, "pi         3.13852\n");
    assert_text(readable.err, "");
    assert_same_json(parsed(done(CLIENT("--json", "show", "1")).out), get_job(1));
    assert_contains(done(CLIENT("list", "state=done", "kind=pi")).out, "a?[2Jb");
    assert_contains(done(CLIENT("status")).out, "1 done");
    assert_contains(done(CLIENT("kinds", "life")).out, "one of [torus, dead]");
}

DAEMON_TEST(client, files_go_up_and_come_back, NO_FLAGS)
{
    const char *const glider = write_scratch("glider.rle", blob_of(GLIDER));
    const char *const folder = scratch_path("new/out");
    done(CLIENT("run", "life", text_of("pattern=@%s", glider), "generations=4", "-o", folder));
    const char *const rle = get_file(1, "final.rle").bytes;
    assert_text(read_whole(scratch_path("new/out/final.rle")).bytes, rle);
    assert_count(read_whole(scratch_path("new/out/final.png")).length, get_file(1, "final.png").length);
    assert_text(done(CLIENT("get", "1", "final.rle")).out, rle);

    const ending piped = process_finish(
        START(glider, "run", "life", "pattern=@-", "width=3", "generations=0", "--print", "final.txt"));
    assert_text(done(piped).out, ".#.\n..#\n###\n");
    const ending chained = CLIENT("run", "life", "pattern.job=1", "pattern.file=final.rle", "generations=0",
                                  "--print", "final.rle");
    assert_text(done(chained).out, rle);

    assert_exit(CLIENT("get", "1", "final.npy", "-o", scratch_path("new")), 2, "no file");
    cr_assert_not(exists(scratch_path("new/final.npy")));
}

DAEMON_TEST(client, a_spec_file_names_files_beside_it_and_takes_overrides, NO_FLAGS)
{
    write_scratch("glider.rle", blob_of(GLIDER));
    const char *const spec = write_scratch(
        "spec.json",
        blob_of(json_text_of("\xEF\xBB\xBF{'kind':'life',\r\n'pattern':'@glider.rle','generations':1}")));
    const json_t *const job = parsed(done(CLIENT("run", spec, "generations=8", "rule=23/36", "--json")).out);
    assert_count(integer_at(job, "result.generations"), 8);
    assert_text(string_at(job, "result.rule"), "B36/S23");

    assert_contains(done(CLIENT("validate", spec)).out, "valid");
    assert_exit(CLIENT("run", spec, "generations=-1"), 2, "generations");
    await_removal("uploads/2");
    await_removal("uploads/3");
}

DAEMON_TEST(client, the_exit_status_tells_what_happened, NO_FLAGS)
{
    assert_text(done(CLIENT("submit", "pi", "samples=1e18")).out, "1\n");
    assert_exit(CLIENT("rm", "1"), 2, "cancel it first");
    done(CLIENT("cancel", "1"));
    assert_exit(CLIENT("wait", "1"), 1, "cancelled");
    done(CLIENT("rm", "1"));
    assert_exit(CLIENT("run", "pi", "samples=1e18", "timeout=0.01"), 1, "timeout");
    assert_exit(CLIENT("run", "pi", "sample=1"), 2, "\"samples\"");
    assert_exit(CLIENT("run", "life", "glider.rle"), 2, "key=@FILE");
    assert_exit(CLIENT("run", "life", "pattern=@missing.rle"), 2, "missing.rle");
    assert_exit(CLIENT("show", "one"), 2, "number");
    assert_exit(CLIENT("launch"), 2, "--help");
    assert_exit(CLIENT("--url", text_of("unix:%s", scratch_path("none")), "run", "pi"), 3, "cannot reach");
}

static void await_first_job(void)
{
    while (ask(GET, "/v1/jobs/1").status != 200) {
        pause_briefly("the client's job");
    }
}

DAEMON_TEST(client, an_interrupt_cancels_the_job, NO_FLAGS)
{
    const process client = START(NULL, "run", "pi", "samples=1e18");
    await_first_job();
    kill(client.pid, SIGINT);
    assert_exit(process_finish(client), 1, "job 1 was cancelled");
    assert_state(get_job(1), "cancelled");
}

DAEMON_TEST(client, run_outlasts_a_restart_and_submits_only_once, NO_FLAGS)
{
    kill(worker_pid(), SIGSTOP);
    const process client = START(NULL, "run", "pi", "samples=1e5", "seed=42", "--json");
    await_first_job();
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    const json_t *const job = parsed(done(process_finish(client)).out);
    assert_count(integer_at(job, "result.inside"), KNOWN_INSIDE);
    assert_count(ask(GET, "/v1/jobs/2").status, 404);
}

DAEMON_TEST(client, a_download_goes_on_after_a_restart, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':6000,'generations':0,'files':['final.txt']}");
    const char *const gate = scratch_path("gate");
    const char *const script =
        "\"$0\" get 1 final.txt | { dd bs=1 count=1; until [ -e \"$1\" ]; do sleep 0.1; done; cat; }";
    const process client = process_start("sh", WORDS("-c", script, built("gpusimctl"), gate), NULL);
    while (read_whole(client.out_path).length == 0) {
        pause_briefly("the download's beginning");
    }
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    write_scratch("gate", blob_of(""));
    const ending ended = process_finish(client);
    assert_contains(ended.err, "gone away");
    cr_assert(strcmp(ended.out, get_file(1, "final.txt").bytes) == 0);
}

/* From the top of the source tree. */
DAEMON_TEST(client, every_example_in_the_manual_runs, NO_FLAGS)
{
    glob_t examples;
    assert_count(glob("docs/examples/*.json", 0, NULL, &examples), 0);
    json_t *const kinds_run = kept_json(json_object());
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        const json_t *const job = parsed(done(CLIENT("run", examples.gl_pathv[i], "--json")).out);
        json_object_set_new(kinds_run, string_at(job, "kind"), json_true());
    }
    globfree(&examples);
    for (const job_kind *const *kind = KINDS; *kind != NULL; kind++) {
        cr_expect_not_null(json_object_get(kinds_run, (*kind)->name), "%s has no example", (*kind)->name);
    }
}

DAEMON_TEST(client, a_solve_that_fails_to_converge_still_brings_its_files, NO_FLAGS)
{
    const char *const folder = scratch_path("out");
    const ending ended = CLIENT("run", "relax", "cells=8", "rhs=x", "boundary.left.dirichlet=1",
                                "max_iterations=2", "-o", folder);
    assert_exit(ended, 1, "raise max_iterations");
    assert_contains(ended.out, "converged   false");
    assert_text(read_whole(scratch_path("out/residuals.csv")).bytes, get_file(1, "residuals.csv").bytes);
    done(CLIENT("get", "1", "-o", scratch_path("again")));
    cr_assert(exists(scratch_path("again/solution.npy")));
    assert_problem(ask(GET, "/v1/jobs/1/files/other"), 404, "not_found", "ask for solution.png");
}
