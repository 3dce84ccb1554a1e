/* A disk that the job store itself has filled: a tmpfs, which only the daemon sees. */
#include "tests/e2e/e2e.h"

#include <sqlite3.h>
#include <sys/stat.h>

enum {
    DISK_MEGABYTES = 24,
    SPEC_BYTES = 1 << 20
};

#define FLAGS WITH_USERS, "--backend", "cpu"

static const char *ada;
static const char *bob;
static int jobs;

/* On an ordinary disk, as yet. */
static void start_paused(void)
{
    if (process_finish(process_start("unshare", WORDS("-rm", "mount", "-t", "tmpfs", "tmpfs", "/mnt"), NULL))
            .status != 0) {
        cr_skip_test("cannot mount a tmpfs in a user namespace");
    }
    daemon_start(WORDS(FLAGS));
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause");
    ada = token_for("ada");
    bob = token_for("bob");
}

/* False if it is refused for lack of room. The job takes none outside the store. */
static bool submit_spec_of(int bytes)
{
    const char *const spec = text_of("{'kind':'life','generations':1,'pattern':'bo$%*s2bo$3o!'}", bytes, "");
    const long status = ask_as(ada, POST(spec), "/v1/jobs").status;
    cr_assert(status == 202 || status == 507, "the status is %ld", status);
    jobs += status == 202;
    return status == 202;
}

/* With a copy of the stopped daemon's store, on the same port. */
static process start_on_small_disk(void)
{
    const char *const disk = scratch_path("disk");
    assert_count(mkdir(disk, 0700), 0);
    const char *const script =
        text_of("mount -t tmpfs -o size=%dM tmpfs \"$1\" && cp \"$2\" \"$1\" && shift 2 && exec \"$@\"",
                DISK_MEGABYTES);
    const process started =
        process_start("unshare",
                      WORDS("-rm", "sh", "-c", script, "sh", disk, daemon_file("jobs.db"), built("gpusimd"),
                            "--state-dir", disk, "--listen", text_of("127.0.0.1:%d", daemon_port()), FLAGS),
                      NULL);
    while (ask(GET, "/status").status != 200) {
        pause_briefly("the daemon's start on a small disk");
    }
    return started;
}

static void assert_service_resumes(process server)
{
    const question third_of_disk = {.body = blob_of(text_of("%*s", (DISK_MEGABYTES << 20) / 3, ""))};
    while (ask_as(bob, third_of_disk, "/v1/uploads").status != 201) {
        pause_briefly("the disk to have room");
    }
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/resume");
    assert_state(ask_as(bob, POST("{'kind':'life','width':8,'generations':1}"), "/v1/jobs?wait=100").json,
                 "done");
    assert_json(at(get_status(), "storage"), "null");
    kill(server.pid, SIGTERM);
    assert_count(process_finish(server).status, 0);
}

static void assert_deleting_restores_service(void)
{
    const process server = start_on_small_disk();
    while (submit_spec_of(SPEC_BYTES)) {
    }
    for (int id = 1; id <= jobs; id++) {
        assert_count(ask_as(ada, POST(""), text_of("/v1/jobs/%d/cancel", id)).status, 200);
        assert_count(ask_as(ada, DELETE, text_of("/v1/jobs/%d", id)).status, 204);
        /* A new write makes the store take its reserve back as soon as it can, while jobs are still to go. */
        ask_as(bob, POST("x"), "/v1/uploads");
    }
    assert_service_resumes(server);
}

Test(full_disk, deleting_the_jobs_gives_the_room_back, .timeout = 300)
{
    start_paused();
    daemon_stop();
    assert_deleting_restores_service();
}

Test(full_disk, so_it_does_with_a_store_that_was_made_unable_to_shrink, .timeout = 300)
{
    start_paused();
    while (jobs < DISK_MEGABYTES * 3 / 4) { /* too many to be rebuilt on that disk */
        cr_assert(submit_spec_of(SPEC_BYTES));
    }
    daemon_stop();
    sqlite3 *store = NULL;
    assert_count(sqlite3_open(daemon_file("jobs.db"), &store), SQLITE_OK);
    assert_count(sqlite3_exec(store, "PRAGMA auto_vacuum = NONE; VACUUM", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(store);
    assert_deleting_restores_service();
}

Test(full_disk, a_job_that_fits_only_into_the_stores_log_is_refused, .timeout = 300)
{
    start_paused();
    daemon_stop();
    const process server = start_on_small_disk();
    cr_assert(!submit_spec_of((DISK_MEGABYTES / 2 + 1) << 20));
    assert_service_resumes(server);
}
