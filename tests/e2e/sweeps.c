#include "protocol/base/number.h"
#include "tests/e2e/e2e.h"

DAEMON_TEST(sweeps, each_combination_is_a_child_with_a_row_in_the_results, NO_FLAGS)
{
    const json_t *const parent =
        run_to_end("{'kind':'life','width':8,'generations':3,'files':[],'name':'n','sweep':"
                   "{'density':[0,0.5],'seed':{'from':1,'to':3}}}");
    assert_state(parent, "done");
    assert_json(at(parent, "children"), "{'count':6,'done':6,'failed':0,'cancelled':0}");
    const json_t *const fifth = get_job(6);
    assert_count(integer_at(fifth, "parent"), 1);
    assert_text(string_at(fifth, "name"), "n");
    const json_t *const alone =
        run_to_end("{'kind':'life','width':8,'generations':3,'files':[],'name':'n','density':0.5,'seed':2}");
    assert_same_json(at(fifth, "result"), at(alone, "result"));
    assert_same_json(at(fifth, "spec"), at(alone, "spec"));
    assert_count(json_array_size(at(ask(GET, "/v1/jobs?parent=1").json, "jobs")), 6);

    const char *const table = get_file(1, "results.csv").bytes;
    assert_contains(table, "id,state,spec.density,spec.seed,width,height,rule,generations,population,"
                           "checksum,bounding_box.0,bounding_box.1,bounding_box.2,bounding_box.3,compute_"
                           "ms\n2,done,0,1,8,8,B3/S23,3,0,");
    assert_contains(table,
                    text_of("\n6,done,0.5,2,8,8,B3/S23,3,%d,", (int)integer_at(alone, "result.population")));
    const json_t *const line = kept_json(
        json_loads(strstr(get_file(1, "results.jsonl").bytes, "{\"id\":6,"), JSON_DISABLE_EOF_CHECK, NULL));
    assert_same_json(at(line, "result"), at(alone, "result"));

    assert_count(ask(DELETE, "/v1/jobs/1").status, 204);
    assert_count(ask(GET, "/v1/jobs/7").status, 404);
    assert_count(integer_at(get_status(), "jobs.done"), 1);
    await_removal("jobs/1");
}

DAEMON_TEST(sweeps, children_derive_their_seeds_from_one_that_is_recorded, NO_FLAGS)
{
    const json_t *const parent =
        run_to_end("{'kind':'pi','sweep':{'samples':[1000,1000],'generator':['philox','kiss']}}");
    cr_assert(integer_at(get_job(2), "spec.seed") != integer_at(get_job(4), "spec.seed"));
    const int64_t again = integer_at(run_to_end(kept(json_dumps(at(parent, "spec"), 0))), "id");
    for (int child = 1; child <= 4; child++) {
        assert_same_json(at(get_job(again + child), "spec"), at(get_job(1 + child), "spec"));
    }
}

DAEMON_TEST(sweeps, a_swept_constant_reaches_the_constants_that_name_it, NO_FLAGS)
{
    /* In a file's reference, a key that ends with ".file" has a meaning of its own. */
    const json_t *const parent = run_to_end(
        "{'kind':'relax','cells':2,'iterations':0,'files':[],'initial':'d','constants':{'d':'2*r + file'},"
        "'sweep':{'constants.r':[1,'pi/pi + 2'],'constants.file':[10]}}");
    assert_state(parent, "done");
    assert_json(at(get_job(2), "result.mean"), "12.0");
    assert_json(at(get_job(3), "result.mean"), "16.0");
    assert_json(at(get_job(2), "spec.constants"), "{'d':'2*r + file','r':1,'file':10}");
    assert_contains(get_file(1, "results.csv").bytes, "id,state,spec.constants.r,");

    const json_t *const again = run_to_end(kept(json_dumps(at(get_job(3), "spec"), 0)));
    assert_same_json(at(again, "result"), at(get_job(3), "result"));
}

DAEMON_TEST(sweeps, one_bad_child_refuses_them_all, NO_FLAGS)
{
    const response refused =
        ask(POST("{'kind':'life','width':8,'generations':1,'sweep':{'rule':['B3/S23','B9/S']}}"), "/v1/jobs");
    assert_problem(refused, 422, "invalid", "the child with rule=\"B9/S\"");
    assert_text(string_at(refused.json, "field"), "rule");
    assert_json(ask(GET, "/v1/jobs").json, "{'jobs':[]}");
    assert_count(
        integer_at(ask(POST("{'kind':'pi','sweep':{'seed':{'from':1,'to':50}}}"), "/v1/validate").json,
                   "children"),
        50);
}

DAEMON_TEST(sweeps, a_failed_child_fails_the_parent_and_users_text_stays_text, NO_FLAGS)
{
    const json_t *const parent = run_to_end(
        "{'kind':'relax','cells':4,'iterations':0,'files':[],'sweep':{'initial':['-min(x,1)','1/(x-x)']}}");
    assert_text(string_at(parent, "error.code"), "dependency");
    assert_json(at(parent, "children"), "{'count':2,'done':1,'failed':1,'cancelled':0}");
    assert_contains(get_file(1, "results.csv").bytes, "\n2,done,\"'-min(x,1)\",0,");
    assert_contains(get_file(1, "results.csv").bytes, "\n3,failed,1/(x-x),,,");
}

DAEMON_TEST(sweeps, a_large_one_outlasts_a_kill_and_is_cancelled_whole, WORDS("--streams", "2"))
{
    submit("{'kind':'pi','samples':1e18,'sweep':{'seed':{'from':1,'to':2500}}}");
    await_progress(2);
    assert_state(get_job(1), "running");
    assert_state(cancel(2), "cancelled");
    assert_problem(ask(DELETE, "/v1/jobs/2"), 409, "conflict", "its sweep");
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    assert_count(integer_at(get_job(2501), "spec.seed"), 2500);

    const json_t *const parent = cancel(1);
    assert_state(parent, "cancelled");
    assert_count(integer_at(parent, "children.cancelled"), 2500);
    assert_json(at(get_status(), "jobs"), "{'queued':0,'running':0,'done':0,'failed':0,'cancelled':2501}");
    assert_contains(get_file(1, "results.csv").bytes, "\n2501,cancelled,2500,\n");
}

DAEMON_TEST(sweeps, a_cancel_that_a_stop_cuts_short_is_not_acknowledged, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    submit("{'kind':'pi','sweep':{'seed':{'from':1,'to':5000}}}");
    const int canceller = send_raw("POST /v1/jobs/1/cancel HTTP/1.1\r\nHost: localhost\r\n\r\n");
    while (integer_at(get_status(), "jobs.cancelled") == 0) {
        pause_briefly("the cancel to begin");
    }
    daemon_stop();
    const char *const reply = read_raw(canceller);
    cr_assert(strstr(reply, "HTTP/1.1 503") != NULL || strstr(reply, "\"state\":\"cancelled\"") != NULL, "%s",
              reply);
    daemon_start(NO_FLAGS);
    assert_count(integer_at(cancel(1), "children.cancelled"), 5000);
}

DAEMON_TEST(sweeps, children_wait_for_an_earlier_jobs_file, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    submit("{'kind':'life','width':16,'generations':4,'pattern':'" GLIDER "'}");
    upload(blob_of("2o$2o!"));
    submit("{'kind':'life','generations':4,'sweep':{'pattern':[{'job':1,'file':'final.rle'},{'upload':1}]}}");
    assert_problem(ask(DELETE, "/v1/uploads/1"), 409, "conflict", "job 2 names");
    ask(POST(""), "/v1/resume");
    assert_state(await_end(2), "done");
    assert_count(integer_at(get_job(3), "result.population"), 5);
    assert_count(integer_at(get_job(4), "result.population"), 4);
}

DAEMON_TEST(sweeps, three_faulted_children_cancel_the_rest,
            WORDS("--worker", built("gpusim-faulty-worker"), "--backend", "cpu", "--streams", "1"))
{
    const json_t *const parent =
        run_to_end("{'kind':'pi','name':'trap','sweep':{'seed':{'from':1,'to':40}}}");
    assert_text(string_at(parent, "error.code"), "device_fault");
    cr_assert(integer_at(parent, "children.failed") >= 3 && integer_at(parent, "children.cancelled") >= 30);
}

static const char *result_text(int64_t id, const char *key)
{
    return text_of("%s", number_write_real(number_at(at(get_job(id), "result"), key)).text);
}

DAEMON_TEST(sweeps, nested_results_are_columns_with_dotted_names, NO_FLAGS)
{
    const char *const hot = "{'where':'x < 0.3','value':1}";
    run_to_end(text_of("{'kind':'relax','cells':4,'files':[],'probes':[[0.5,0.5]],"
                       "'boundary':{'right':{'dirichlet':0}},'sweep':{'fixed':[{'a':%s},{'b':%s}]}}",
                       hot, hot));
    const char *const table = get_file(1, "results.csv").bytes;
    assert_contains(table, ",flux.top,flux.a,energy,probes.0,flux.b,compute_ms\n");

    assert_contains(table, text_of(",%s,%s,%s,,", result_text(2, "flux.a"), result_text(2, "energy"),
                                   result_text(2, "probes.0")));
    assert_contains(table, text_of(",,%s,%s,%s,", result_text(3, "energy"), result_text(3, "probes.0"),
                                   result_text(3, "flux.b")));
}
