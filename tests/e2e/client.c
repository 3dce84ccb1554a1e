#include "tests/e2e/client.h"
#include "protocol/job/kind.h"
#include "protocol/kinds/kinds.h"

#include <glob.h>
#include <stdlib.h>

DAEMON_TEST(client, run_prints_the_result_for_people_or_programs, NO_FLAGS)
{
    const ending readable = done(CLIENT("run", "pi", "samples=1e5", "seed=0x2a", "name=a\033[2Jb"));
    assert_contains(readable.out, "job 1 (pi, a?[2Jb): done");
    assert_contains(readable.out, "pi         3.13852\n");
    assert_text(readable.err, "");
    assert_same_json(parsed(done(CLIENT("--json", "show", "1")).out), get_job(1));
    assert_contains(done(CLIENT("list", "state=done", "kind=pi")).out, "a?[2Jb");
    assert_contains(done(CLIENT("status")).out, "1 done");
    assert_contains(done(CLIENT("kinds", "life")).out, "one of [torus, dead, plane]");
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
    const ending chained =
        CLIENT("run", "life", "pattern=@job:1/final.rle", "generations=0", "--print", "final.rle");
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

DAEMON_TEST(client, a_job_is_found_by_name_and_run_again_with_a_value_changed, NO_FLAGS)
{
    const json_t *const first = run_to_end("{'kind':'life','name':'@a & b','width':8,'generations':1}");
    run_to_end(KNOWN_PI);
    const json_t *const found = parsed(done(CLIENT("list", "name=A & B", "parent=none", "--json")).out);
    assert_count(json_array_size(at(found, "jobs")), 1);
    assert_count(integer_at(found, "jobs.0.id"), 1);
    assert_same_json(at(parsed(done(CLIENT("run", "1", "--json")).out), "result"), at(first, "result"));

    /* The height was derived from the width, and so follows it. */
    const json_t *const wider = parsed(done(CLIENT("run", "1", "width=16", "--json")).out);
    assert_count(integer_at(wider, "result.height"), 16);
    assert_text(string_at(wider, "name"), "@a & b");
    assert_same_json(at(wider, "spec.seed"), at(first, "spec.seed"));
    const json_t *const redrawn = parsed(done(CLIENT("validate", "1", "seed=null", "--json")).out);
    cr_assert(integer_at(redrawn, "spec.seed") != integer_at(first, "spec.seed"));
    assert_exit(CLIENT("submit", "99"), 2, "no job 99");
}

DAEMON_TEST(client, a_sweep_is_run_again_with_other_values, NO_FLAGS)
{
    run_to_end("{'kind':'relax','cells':2,'iterations':0,'files':[],'initial':'a','constants':{'a':0},"
               "'sweep':{'constants.a':[1,2]}}");
    assert_exit(CLIENT("run", "1", "constants.a=5"), 2, "give sweep.constants.a=");
    done(CLIENT("run", "1", "sweep.constants.a=[7]", "constants.b=1"));
    assert_json(at(get_job(5), "result.mean"), "7.0");
    assert_json(at(parsed(done(CLIENT("run", "3", "--json")).out), "result.mean"), "2.0");
}

DAEMON_TEST(client, a_job_that_is_run_again_cannot_name_a_local_file, NO_FLAGS)
{
    const char *const secret = write_scratch("secret", blob_of("text"));
    run_to_end(text_of("{'kind':'population','sites':1,'mutation_rate':0,'generations':1,'demes':{"
                       "'time_units':'generations','demes':[{'name':'a','epochs':[{'start_size':9}]}],"
                       "'metadata':{'one':{'@':'%s'},'two':'@%s'}}}",
                       secret, secret));
    done(CLIENT("run", "1"));
    assert_json(ask(GET, "/v1/uploads").json, "{'uploads':[]}");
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
    assert_exit(CLIENT("run", "life", "pattern=@job:1"), 2, "@job:17/final.rle");
    assert_exit(CLIENT("run", "pi", "sweep.seed=1.."), 2, "FROM..TO");
    assert_exit(CLIENT("run", "pi", "sweep.seed=1..2", "--print", "lanes.csv"), 2, "results.csv");
    assert_exit(CLIENT("token"), 2, "revoke");
    assert_exit(CLIENT("list", "--user", "ada"), 2, "user=NAME");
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
    const char *const go_on = scratch_path("go_on");
    const char *const script = "\"$0\" get 1 final.txt | { dd bs=1 count=1; "
                               "while [ ! -e \"$1\" ] && kill -0 $PPID; do sleep 0.1; done; cat; }";
    const process client = process_start("sh", WORDS("-c", script, built("gpusimctl"), go_on), NULL);
    while (read_whole(client.out_path).length == 0) {
        pause_briefly("the download's beginning");
    }
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    write_scratch("go_on", blob_of(""));
    const ending ended = process_finish(client);
    assert_contains(ended.err, "gone away");
    cr_assert(strcmp(ended.out, get_file(1, "final.txt").bytes) == 0);
}

/* Runs a script in the scratch folder, with the client as $0. Descriptor 4 is a pipe whose reader has left.
 */
static ending in_shell(const char *script)
{
    const char *const whole =
        text_of("cd \"$1\" && mkfifo pipe && exec 3<>pipe 4>pipe 3<&- && rm pipe && %s", script);
    return process_finish(
        process_start("sh", WORDS("-c", whole, built("gpusimctl"), scratch_path("")), NULL));
}

static size_t count_files(const char *folder)
{
    glob_t found = {0};
    glob(text_of("%s/*", scratch_path(folder)), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

DAEMON_TEST(client, files_are_saved_whatever_becomes_of_the_output, NO_FLAGS)
{
    static const struct {
        const char *output;
        int status;
        const char *complaint;
    } CASES[] = {
        {">&4", 0, "saved"},
        {">&4 2>&4", 0, ""},
        {"2>&-", 0, ""},
        {"2>/dev/full", 0, ""},
        {">&-", 1, "standard output: Bad file descriptor"},
        {">/dev/full", 1, "standard output: No space"},
        {"--json >&4", 1, "saved"},
        {"--print final.rle >&4", 1, "saved"},
        {"--print final.rle >/dev/full", 1, "standard output: No space"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        const char *const folder = text_of("saved-%zu", i);
        assert_exit(in_shell(text_of("\"$0\" run life width=256 seed=1 generations=1 -o %s %s", folder,
                                     CASES[i].output)),
                    CASES[i].status, CASES[i].complaint);
        assert_count(count_files(folder), json_array_size(at(get_job(1), "files")));
        assert_text(read_whole(scratch_path(text_of("%s/final.rle", folder))).bytes,
                    get_file(1, "final.rle").bytes);
    }
}

DAEMON_TEST(client, no_command_succeeds_when_its_output_is_lost, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':256,'generations':0}");
    const char *const *const commands =
        WORDS("--help", "--version", "submit pi samples=1", "show 1", "list", "status", "kinds relax",
              "kinds relax --json", "get 1 final.rle", "cancel 1");
    for (const char *const *command = commands; *command != NULL; command++) {
        assert_exit(in_shell(text_of("\"$0\" %s >/dev/full", *command)), 1, "standard output: No space");
        const ending unread = in_shell(text_of("\"$0\" %s >&4", *command));
        assert_count(unread.status, 1);
        assert_text(unread.err, "");
    }
    assert_exit(in_shell("\"$0\" run life pattern=@- width=8 generations=1 <&-"), 2, "cannot read -");
}

DAEMON_TEST(client, a_file_that_does_not_fit_leaves_the_old_one, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':256,'generations':0}");
    assert_exit(
        in_shell("mkdir out && echo old >out/final.rle && ulimit -f 2 && \"$0\" get 1 final.rle -o out"), 1,
        "cannot write out/final.rle: File too large");
    assert_text(read_whole(scratch_path("out/final.rle")).bytes, "old\n");
    assert_count(count_files("out"), 1);
}

/* From the top of the source tree. In parts, since under a sanitizer all of them take minutes. */
static void run_third_of_examples(size_t third)
{
    glob_t examples;
    assert_count(glob("docs/examples/*.json", 0, NULL, &examples), 0);
    for (size_t i = third; i < examples.gl_pathc; i += 3) {
        done(CLIENT("run", examples.gl_pathv[i], "--json"));
    }
    globfree(&examples);
}

DAEMON_TEST(client, the_first_third_of_the_manuals_examples_run, NO_FLAGS)
{
    run_third_of_examples(0);
}

DAEMON_TEST(client, the_second_third_of_the_manuals_examples_run, NO_FLAGS)
{
    run_third_of_examples(1);
}

DAEMON_TEST(client, the_last_third_of_the_manuals_examples_run, NO_FLAGS)
{
    run_third_of_examples(2);
}

Test(client, the_manual_has_an_example_of_every_kind)
{
    glob_t examples;
    assert_count(glob("docs/examples/*.json", 0, NULL, &examples), 0);
    json_t *const kinds_shown = kept_json(json_object());
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        const json_t *const spec = parsed(read_whole(examples.gl_pathv[i]).bytes);
        json_object_set_new(kinds_shown, string_at(spec, "kind"), json_true());
    }
    globfree(&examples);
    for (const job_kind *const *kind = KINDS; *kind != NULL; kind++) {
        cr_expect_not_null(json_object_get(kinds_shown, (*kind)->name), "%s has no example", (*kind)->name);
    }
}

/* The value beside a key in a job's summary, however wide the column of keys is. */
static const char *shown_value(const char *summary, const char *key)
{
    const char *const label = text_of("\n  %s ", key);
    assert_contains(summary, label);
    const char *value = strstr(summary, label) + strlen(label);
    value += strspn(value, " ");
    return text_of("%.*s", (int)strcspn(value, "\n"), value);
}

DAEMON_TEST(client, a_solve_that_fails_to_converge_still_brings_its_files, NO_FLAGS)
{
    const char *const folder = scratch_path("out");
    const ending ended = CLIENT("run", "relax", "cells=8", "rhs=x", "boundary.left.dirichlet=1",
                                "max_iterations=2", "-o", folder);
    assert_exit(ended, 1, "raise max_iterations");
    assert_text(shown_value(ended.out, "converged"), "false");
    assert_text(read_whole(scratch_path("out/residuals.csv")).bytes, get_file(1, "residuals.csv").bytes);
    done(CLIENT("get", "1", "-o", scratch_path("again")));
    cr_assert(exists(scratch_path("again/solution.npy")));
    assert_problem(ask(GET, "/v1/jobs/1/files/other"), 404, "not_found", "ask for solution.png");
}

DAEMON_TEST(client, a_key_that_replaces_a_whole_value_says_so, NO_FLAGS)
{
    const ending ended = done(CLIENT("run", "spectrum", "size=9", "sites=9", "mutation_rate=1e-3", "sample=4",
                                     "selection=-0.1", "selection.pop0=0"));
    assert_contains(ended.err, "selection.pop0 replaces the whole of selection");
    assert_exit(CLIENT("run", "spectrum", "size=9", "sites=9", "mutation_rate=1e-3", "sample=4",
                       "selection=-0.1", "sweep.selection.pop0=[0]"),
                2, "the one value that selection has for all");
}

static json_t *newest_child(int64_t parent)
{
    const ending listed = done(CLIENT("list", text_of("parent=%" PRId64, parent), "--json"));
    return get_job(integer_at(parsed(listed.out), "jobs.0.id"));
}

DAEMON_TEST(client, a_sweep_takes_lists_and_ranges_and_prints_its_table, NO_FLAGS)
{
    const ending table =
        CLIENT("run", "life", "width=16", "generations=1", "sweep.rule=[B3/S23, B36/S23]", "sweep.seed=1..2",
               "sweep.density=0.25..0.75..0.25", "--print", "results.csv");
    assert_text(done(table).out, get_file(1, "results.csv").bytes);
    assert_contains(done(CLIENT("show", "1")).out, "12 of 12 done");

    const json_t *const last = newest_child(1);
    assert_text(string_at(last, "spec.rule"), "B36/S23");
    assert_json(at(last, "spec.seed"), "2");
    assert_json(at(last, "spec.density"), "0.75");
    assert_json(at(last, "spec.files"), "['default']");
    assert_contains(done(CLIENT("show", "2")).out, "in sweep 1");
    assert_contains(done(CLIENT("validate", "relax", "cells=8", "sweep.rhs=[max(x,y),x]")).out,
                    "sweep  2 jobs");
    assert_contains(
        done(CLIENT("validate", "life", "width=32", "generations=1", "sweep.rule=[\"5,34,45,34,58\",B3/S23]"))
            .out,
        "sweep  2 jobs");
}

DAEMON_TEST(client, each_file_in_a_swept_list_is_uploaded, NO_FLAGS)
{
    const char *const glider = write_scratch("glider.rle", blob_of(GLIDER));
    const char *const block = write_scratch("block.rle", blob_of("2o$2o!"));
    const char *const spec = write_scratch(
        "spec.json",
        blob_of(json_text_of(
            "{'kind':'life','generations':0,'sweep':{'pattern':['@glider.rle','@block.rle']}}")));
    done(CLIENT("run", spec));
    assert_count(integer_at(newest_child(1), "result.population"), 4);

    const ending reversed = CLIENT("run", spec, text_of("sweep.pattern=[@%s,@%s]", block, glider), "--json");
    assert_count(integer_at(newest_child(integer_at(parsed(done(reversed).out), "id")), "result.population"),
                 5);
}

DAEMON_TEST(client, a_sweep_that_fails_still_brings_its_table, NO_FLAGS)
{
    const ending ended = CLIENT("run", "relax", "cells=8", "rhs=x", "boundary.left.dirichlet=1",
                                "sweep.max_iterations=[1,100]", "-o", scratch_path("out"));
    assert_count(ended.status, 1);
    assert_contains(ended.out, "1 of 2 done, 1 failed");
    assert_text(read_whole(scratch_path("out/results.csv")).bytes, get_file(1, "results.csv").bytes);
}

DAEMON_TEST(client, uploads_are_listed_and_removed, NO_FLAGS)
{
    upload(blob_of(GLIDER));
    assert_contains(done(CLIENT("uploads")).out, "local");
    done(CLIENT("uploads", "rm", "1"));
    assert_json(parsed(done(CLIENT("uploads", "--json")).out), "{'uploads':[]}");
    assert_exit(CLIENT("uploads", "rm"), 2, "uploads rm ID");
}

DAEMON_TEST(client, jobs_wait_from_pause_to_resume, NO_FLAGS)
{
    assert_text(done(CLIENT("pause")).out, "gpusimd: paused\n");
    assert_state(get_job(submit(KNOWN_PI)), "queued");
    assert_contains(done(CLIENT("status")).out, "paused");
    const char *const reason = string_at(get_job(1), "waiting.detail");
    assert_contains(reason, "paused");
    assert_contains(done(CLIENT("show", "1")).out, reason);

    const process waiter = START(NULL, "wait", "1");
    while (read_whole(waiter.err_path).length == 0) {
        pause_briefly("the reason for the wait");
    }
    assert_text(done(CLIENT("resume")).out, "gpusimd: ok\n");
    assert_text(done(process_finish(waiter)).err, text_of("gpusimctl: job 1 is queued: %s\n", reason));
}

DAEMON_TEST(client, a_token_made_on_the_socket_serves_until_it_is_revoked,
            WORDS("--socket", scratch_path("socket")))
{
    const char *const local = text_of("--url=unix:%s", scratch_path("socket"));
    setenv("GPUSIM_TOKEN", done(CLIENT(local, "token", "create", "--user", "ada")).out, true);
    const json_t *const job = parsed(done(CLIENT("run", "pi", "samples=1", "--json")).out);
    assert_text(string_at(job, "user"), "ada");
    assert_contains(done(CLIENT(local, "token", "list")).out, "ada");
    done(CLIENT(local, "token", "revoke", "1"));
    assert_exit(CLIENT("list"), 2, "token");
}

/* Serves the scratch folder's files under a new certificate, lab.pem. Returns the URL. */
static const char *start_https_server(void)
{
    static const char BANNER[] = "ACCEPT 127.0.0.1:";
    const char *const script =
        "cd \"$0\" && openssl req -x509 -newkey ed25519 -nodes -keyout lab.key -out lab.pem "
        "-subj /CN=lab -addext subjectAltName=IP:127.0.0.1 && "
        "exec openssl s_server -WWW -accept 127.0.0.1:0 -cert lab.pem -key lab.key";
    const process server = process_start("sh", WORDS("-c", script, scratch_path("")), NULL);
    const char *banner = NULL;
    while ((banner = strstr(read_whole(server.out_path).bytes, BANNER)) == NULL) {
        cr_assert_not(process_has_ended(server), "%s", read_whole(server.err_path).bytes);
        pause_briefly("openssl's server");
    }
    return text_of("https://127.0.0.1:%ld", strtol(banner + strlen(BANNER), NULL, 10));
}

Test(client, a_labs_own_certificate_is_trusted_only_when_named, .timeout = 300)
{
    write_scratch("status", blob_of(json_text_of("{'state':'ok','storage':'the disk is full'}")));
    setenv("GPUSIM_URL", start_https_server(), true);
    assert_exit(CLIENT("status"), 3, "--cacert");
    assert_exit(CLIENT("status", "--cacert", scratch_path("missing.pem")), 2, "missing.pem");
    assert_contains(done(CLIENT("status", "--cacert", scratch_path("lab.pem"))).out,
                    "storage: the disk is full");
    setenv("GPUSIM_CACERT", scratch_path("lab.pem"), true);
    done(CLIENT("status"));
}

/* Like some proxies, openssl's server sends no Content-Length. Since a path cannot be both a file and a
 * folder, the document at jobs/1 describes job 2. */
Test(client, a_download_that_is_cut_short_never_gets_its_name, .timeout = 300)
{
    done(in_shell("mkdir -p v1/jobs/2/files && printf 'b2o$' >v1/jobs/2/files/final.rle"));
    write_scratch("v1/jobs/1", blob_of(json_text_of("{'id':2,'files':[{'name':'final.rle','bytes':10}]}")));
    setenv("GPUSIM_URL", start_https_server(), true);
    setenv("GPUSIM_CACERT", scratch_path("lab.pem"), true);
    assert_exit(CLIENT("get", "1", "-o", scratch_path("out")), 3, "cut short after 4 bytes");
    assert_count(count_files("out"), 0);
    assert_exit(CLIENT("get", "1", "final.rle"), 3, "cut short after 4 bytes");
}
