/* How the checking of files is shared: among a sweep's children, and between users. */
#include "tests/e2e/e2e.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#define PRODUCER "{'kind':'life','generations':4,'pattern':'" GLIDER "'}"

static void as_administrator(const char *path)
{
    assert_count(ask((question){.body = blob_of(""), .socket = SOCKET}, "%s", path).status, 200);
}

static int64_t submit_as(const char *token, const char *spec)
{
    return integer_at(ask_as(token, POST(spec), "/v1/jobs").json, "id");
}

static const json_t *await_as(const char *token, int64_t id)
{
    return ask_as(token, GET, text_of("/v1/jobs/%" PRId64 "?wait=100", id)).json;
}

/* Reading upload 1 then lasts until the test ends it. */
static void turn_upload_into_pipe(void)
{
    assert_count(unlink(daemon_file("uploads/1")), 0);
    assert_count(mkfifo(daemon_file("uploads/1"), 0600), 0);
}

/* Returns once the daemon is reading it. */
static int hold_reader(void)
{
    return open(daemon_file("uploads/1"), O_WRONLY | O_CLOEXEC);
}

static void release_reader(int held)
{
    assert_count(rename(write_scratch("other", blob_of("o!")), daemon_file("uploads/1")), 0);
    close(held);
}

DAEMON_TEST(chained, one_users_slow_check_does_not_hold_up_anothers_chained_job, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    as_administrator("/v1/pause");
    ask_as(ada, POST("(a:1,b:1);"), "/v1/uploads");
    submit_as(ada, PRODUCER);
    const int64_t sweep =
        submit_as(ada, "{'kind':'tree','tree':{'upload':1},'species':{'job':1,'file':'final.rle'},"
                       "'sweep':{'replicas':[1,2,3]}}");
    turn_upload_into_pipe();
    as_administrator("/v1/resume");
    const int held = hold_reader();

    as_administrator("/v1/pause");
    const int64_t producer = submit_as(bob, PRODUCER);
    const int64_t chained = submit_as(bob, text_of("{'kind':'life','generations':4,'pattern':{'job':%" PRId64
                                                   ",'file':'final.rle'}}",
                                                   producer));
    as_administrator("/v1/resume");
    assert_state(await_as(bob, chained), "done");
    assert_state(ask_as(ada, GET, text_of("/v1/jobs/%" PRId64, sweep + 1)).json, "queued");

    release_reader(held);
    assert_count(integer_at(await_as(ada, sweep), "children.failed"), 3);
}

DAEMON_TEST(chained, one_users_many_slow_checks_leave_the_pool_to_another, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    ask_as(ada, POST(GLIDER), "/v1/uploads");
    turn_upload_into_pipe();
    const char *const spec = json_text_of("{'kind':'life','generations':1,'pattern':{'upload':1}}");
    int validators[20]; /* more than the pool has threads */
    for (size_t i = 0; i < sizeof validators / sizeof *validators; i++) {
        validators[i] = send_raw(text_of("POST /v1/validate HTTP/1.1\r\nHost: localhost\r\n%s\r\n"
                                         "Content-Length: %zu\r\n\r\n%s",
                                         ada, strlen(spec), spec));
    }
    const int held = hold_reader();
    const char *const bob = token_for("bob");
    assert_state(await_as(bob, submit_as(bob, "{'kind':'pi','samples':10,'sweep':{'seed':[1,2]}}")), "done");
    release_reader(held);
    for (size_t i = 0; i < sizeof validators / sizeof *validators; i++) {
        read_raw(validators[i]);
    }
}

/* Closes are watched too, or else successive opens would be merged into one event. */
static int count_opens(int watch)
{
    int opens = 0;
    for (struct inotify_event event; read(watch, &event, sizeof event) > 0;) {
        opens += (event.mask & IN_OPEN) != 0;
    }
    return opens;
}

DAEMON_TEST(chained, a_sweep_that_waits_for_a_file_still_parses_each_of_its_files_once, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    upload(blob_of(GLIDER));
    submit(PRODUCER);
    const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(watch, daemon_file("uploads/1"), IN_OPEN | IN_CLOSE);
    ask(POST("{'kind':'life','generations':1,'pattern':{'upload':1}}"), "/v1/validate");
    const int opens_for_one_job = count_opens(watch);
    cr_assert(opens_for_one_job > 0);
    const int64_t sweep =
        submit("{'kind':'life','sweep':{'pattern':[{'job':1,'file':'final.rle'},{'upload':1}],"
               "'generations':{'from':1,'to':250}}}");
    while (json_object_get(at(get_job(sweep + 500), "spec"), "rule") == NULL) {
        pause_briefly("the last child's check");
    }
    assert_text(string_at(get_job(sweep + 251), "spec.rule"), "B3/S23");
    assert_count(count_opens(watch), 1 + opens_for_one_job); /* it was also hashed at submission */
    close(watch);
}

DAEMON_TEST(chained, children_that_waited_start_in_order_with_the_seeds_of_their_sweep,
            WORDS("--streams", "1"))
{
    const char *const small = "'kind':'population','size':20,'sites':1000,'mutation_rate':1e-4";
    const char *const sweep = text_of("{%s,'start':{'job':1,'file':'counts.npy'},'sweep_seed':7,"
                                      "'sweep':{'generations':[1,2,3,4]}}",
                                      small);
    ask(POST(""), "/v1/pause");
    submit(text_of("{%s,'generations':5,'files':['counts.npy']}", small));
    const int64_t waited = submit(sweep);
    ask(POST(""), "/v1/resume");
    assert_state(await_end(waited), "done");
    const int64_t at_once = integer_at(run_to_end(sweep), "id");
    for (int child = 1; child <= 4; child++) {
        const json_t *const job = get_job(waited + child);
        assert_same_json(at(job, "spec"), at(get_job(at_once + child), "spec"));
        cr_assert(child == 1 || strcmp(string_at(get_job(waited + child - 1), "started_at"),
                                       string_at(job, "started_at")) <= 0);
    }
}
