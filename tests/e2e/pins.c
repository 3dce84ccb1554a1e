#include "tests/e2e/client.h"

static const char SOUP[] = "{'kind':'life','width':8,'generations':1}";

static const char *going_on_from(int job, const char *more)
{
    return text_of("{'kind':'life','pattern':{'job':%d,'file':'final.rle'},'generations':1%s}", job, more);
}

DAEMON_TEST(pins, keep_days_spares_a_pinned_job_and_its_inputs, NO_FLAGS)
{
    run_to_end(SOUP);                                           /* 1, which the pinned sweep reads */
    run_to_end(going_on_from(1, ",'sweep':{'rule':['Life']}")); /* 2, and its child 3 */
    run_to_end("{'kind':'life','width':8,'generations':1,'replicates':2}"); /* 4, and its children 5 and 6 */
    run_to_end(SOUP);                                                       /* 7 */
    run_to_end(SOUP);                                                       /* 8 */
    assert_text(done(CLIENT("pin", "2", "6", "8")).out, "job 2: pinned\njob 6: pinned\njob 8: pinned\n");
    assert_json(at(ask(POST(""), "/v1/jobs/8/unpin").json, "pinned"), "false");
    daemon_stop();
    daemon_start(WORDS("--keep-days", "1e-9"));
    await_removal("jobs/7");
    await_removal("jobs/8");
    assert_count(json_array_size(at(ask(GET, "/v1/jobs").json, "jobs")), 6);
    cr_assert(get_file(1, "final.rle").length > 0);

    done(CLIENT("unpin", "1..9"));
    daemon_stop();
    daemon_start(WORDS("--keep-days", "1e-9"));
    await_removal("jobs/1");
    await_removal("jobs/6");
}

DAEMON_TEST(pins, what_a_pin_spares_cannot_be_deleted_either, NO_FLAGS)
{
    run_to_end(SOUP);
    run_to_end(going_on_from(1, ",'sweep':{'rule':['Life','Seeds']}"));
    done(CLIENT("pin", "2"));
    assert_problem(ask(DELETE, "/v1/jobs/1"), 409, "conflict", "job 2 is pinned, and was made from job 1's");
    assert_problem(ask(DELETE, "/v1/jobs/2"), 409, "conflict", "job 2 is pinned; unpin");
    assert_problem(ask(DELETE, "/v1/jobs/3"), 409, "conflict", "job 2 is pinned; unpin");
    done(CLIENT("unpin", "2"));
    done(CLIENT("pin", "3"));
    assert_problem(ask(DELETE, "/v1/jobs/2"), 409, "conflict", "job 3 is pinned");
    assert_count(ask(DELETE, "/v1/jobs/4").status, 204);
    assert_problem(ask(POST(""), "/v1/jobs/4/pin"), 404, "not_found", "no job 4");
}

DAEMON_TEST(pins, and_uploads_and_exports_belong_to_their_owner, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    assert_count(ask_as(ada, (question){.body = blob_of(GLIDER)}, "/v1/uploads").status, 201);
    ask_as(ada, POST("{'kind':'life','pattern':{'upload':1},'sweep':{'generations':[1]}}"),
           "/v1/jobs?wait=60");
    assert_text(ask_as(ada, GET, "/v1/uploads/1").body.bytes, GLIDER);
    assert_problem(ask_as(ada, DELETE, "/v1/uploads/1"), 409, "conflict", "job 1 names this upload");
    assert_problem(ask_as(bob, GET, "/v1/uploads/1"), 403, "forbidden", "belongs to ada");
    assert_problem(ask_as(bob, GET, "/v1/uploads/2"), 404, "not_found", "no upload 2");
    assert_problem(ask_as(bob, GET, "/v1/jobs/1/export"), 403, "forbidden", "belongs to ada");
    assert_problem(ask_as(bob, POST(""), "/v1/jobs/1/pin"), 403, "forbidden", "belongs to ada");
    const json_t *const child = at(ask_as(bob, GET, "/v1/jobs").json, "jobs.0");
    cr_assert(json_is_null(at(child, "swept")) && json_is_null(at(child, "bytes")));
    assert_count(ask_as(ada, DELETE, "/v1/jobs/1").status, 204);
    assert_count(ask_as(ada, DELETE, "/v1/uploads/1").status, 204);
}

DAEMON_TEST(pins, a_sweep_keeps_the_inputs_of_its_deleted_children, NO_FLAGS)
{
    upload(blob_of(GLIDER));
    run_to_end(SOUP);
    run_to_end("{'kind':'life','generations':1,"
               "'sweep':{'pattern':[{'upload':1},{'job':1,'file':'final.rle'}]}}");
    done(CLIENT("rm", "3", "4"));
    done(CLIENT("pin", "2"));
    assert_problem(ask(DELETE, "/v1/uploads/1"), 409, "conflict", "job 2 names this upload");
    assert_problem(ask(DELETE, "/v1/jobs/1"), 409, "conflict", "job 2 is pinned");
    done(CLIENT("export", "2", "-o", scratch_path("out")));
    done(CLIENT("unpin", "2"));
    done(CLIENT("rm", "2"));
    assert_count(ask(DELETE, "/v1/uploads/1").status, 204);
}
