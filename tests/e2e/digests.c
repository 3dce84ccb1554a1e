#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#define BLOCK "2o$2o!"

static const char *sha256sum(blob content)
{
    const ending summed =
        process_finish(process_start("sha256sum", WORDS(write_scratch("summed", content)), NULL));
    return text_of("%.64s", summed.out);
}

static const char *recorded_spec(const json_t *job)
{
    return kept(json_dumps(at(job, "spec"), 0));
}

/* Leaves a daemon with no jobs and no uploads. */
static void move_to_another_server(void)
{
    daemon_stop();
    assert_count(rename(daemon_file(""), scratch_path("first-server")), 0);
    daemon_start(NO_FLAGS);
}

DAEMON_TEST(digests, an_upload_is_hashed_as_it_was_sent, NO_FLAGS)
{
    const blob files[] = {blob_of(""), gzipped(blob_of(GLIDER)), blob_of(text_of("o%*s!", 3 << 20, ""))};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_text(string_at(ask((question){.body = files[i]}, "/v1/uploads").json, "sha256"),
                    sha256sum(files[i]));
    }
    const json_t *const job = run_to_end("{'kind':'life','generations':1,'pattern':{'upload':2}}");
    assert_state(job, "done");
    assert_text(string_at(job, "spec.pattern.sha256"), sha256sum(files[1]));
    assert_json(at(job, "submitted.pattern"), "{'upload':2}");
    assert_problem(
        ask(POST("{'kind':'life','generations':1,'pattern':{'upload':2,'sha256':'ab'}}"), "/v1/jobs"), 422,
        "invalid", "64 hex digits");
}

DAEMON_TEST(digests, an_upload_is_not_hashed_again_for_a_job, NO_FLAGS)
{
    upload(blob_of(BLOCK));
    assert_count(rename(write_scratch("respelled", blob_of("oo$oo!")), daemon_file("uploads/1")), 0);
    const json_t *const job = run_to_end("{'kind':'life','generations':1,'pattern':{'upload':1}}");
    assert_text(string_at(job, "spec.pattern.sha256"), sha256sum(blob_of(BLOCK)));
}

DAEMON_TEST(digests, a_recorded_spec_is_refused_where_its_uploads_are_other_files, NO_FLAGS)
{
    static const char *const MEMBERS[] = {
        "'generations':1,'pattern':{'upload':2}",
        "'pattern':{'upload':2},'sweep':{'generations':[1,2]}",
        "'generations':1,'sweep':{'pattern':['o!',{'upload':1},{'upload':2}]}",
        "'generations':1,'sweep':{'pattern.upload':{'from':1,'to':2}}",
    };
    upload(blob_of(GLIDER));
    upload(blob_of(BLOCK));
    const char *recorded[COUNT_OF(MEMBERS) + 1];
    int64_t id = 0;
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        const char *const given = text_of("{'kind':'life','seed':null,%s}", MEMBERS[i]);
        const json_t *const job = run_to_end(given);
        cr_assert_null(strstr(kept(json_dumps(at(job, "submitted"), 0)), "sha256"));
        recorded[i] = recorded_spec(job);
        const json_t *const again = run_to_end(recorded[i]);
        assert_state(again, "done");
        id = integer_at(again, "id");
    }
    recorded[COUNT_OF(MEMBERS)] = recorded_spec(get_job(id + 2));

    move_to_another_server();
    upload(blob_of(GLIDER));
    upload(blob_of("3o!"));
    for (size_t i = 0; i < COUNT_OF(recorded); i++) {
        const response refused = ask(POST(recorded[i]), "/v1/jobs");
        assert_problem(refused, 422, "invalid", text_of("but upload 2 has %s", sha256sum(blob_of("3o!"))));
        assert_text(string_at(refused.json, "field"), "pattern");
    }
}

DAEMON_TEST(digests, a_file_within_a_value_has_one_too, NO_FLAGS)
{
    static const char WALL[] =
        "\x93NUMPY\x01\0\x38\0{'descr': '|u1', 'fortran_order': False, 'shape': (2,)}\n\x02\x06";
    const blob wall = {(char *)WALL, sizeof WALL - 1};
    upload(wall);
    const char *const spec = "{'kind':'relax','cells':[1,2],'iterations':0,'boundary':{'left':{'dirichlet':";
    const json_t *const job = run_to_end(text_of("%s{'upload':1}}}}", spec));
    assert_state(job, "done");
    assert_text(string_at(job, "spec.boundary.left.dirichlet.sha256"), sha256sum(wall));
    assert_json(at(job, "submitted.boundary"), "{'left':{'dirichlet':{'upload':1}}}");
    const response refused =
        ask(POST(text_of("%s{'upload':1,'sha256':'%064d'}}}}", spec, 0)), "/v1/validate");
    assert_problem(refused, 422, "invalid", "boundary.left.dirichlet names a file");
    assert_text(string_at(refused.json, "field"), "boundary");
}

DAEMON_TEST(digests, another_jobs_file_is_checked_once_it_is_written, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    submit("{'kind':'life','generations':4,'pattern':'" GLIDER "'}");
    submit("{'kind':'life','generations':1,'pattern':{'job':1,'file':'final.rle'}}");
    submit("{'kind':'life','pattern':{'job':1,'file':'final.rle'},'sweep':{'generations':[1]}}");
    submit("{'kind':'life','generations':1,'pattern':{'file':'final.rle'},'sweep':{'pattern.job':[1]}}");
    ask(POST(""), "/v1/resume");
    const char *const recorded[] = {recorded_spec(await_end(2)), recorded_spec(await_end(3)),
                                    recorded_spec(await_end(5))};
    assert_text(string_at(get_job(2), "spec.pattern.sha256"), sha256sum(get_file(1, "final.rle")));
    assert_json(at(get_job(3), "submitted.pattern"), "{'job':1,'file':'final.rle'}");

    move_to_another_server();
    ask(POST(""), "/v1/pause");
    submit("{'kind':'life','generations':4,'pattern':'" BLOCK "'}");
    const int64_t early = submit(recorded[0]);
    ask(POST(""), "/v1/resume");
    assert_text(string_at(await_end(early), "error.code"), "invalid");
    for (size_t i = 0; i < COUNT_OF(recorded); i++) {
        assert_problem(ask(POST(recorded[i]), "/v1/jobs"), 422, "invalid", "but job 1/final.rle has");
    }
}

static ending run_in_worker(const char *digest, const char *pattern)
{
    const char *const spec = json_text_of(
        "{'kind':'life','generations':1,'backend':'cpu','pattern':{'upload':7,'sha256':'%s'}}", digest);
    const char *const input = text_of("pattern=%s", write_scratch("pattern.rle", blob_of(pattern)));
    return process_finish(process_start(
        built("gpusim-worker"),
        WORDS("run", write_scratch("spec.json", blob_of(spec)), scratch_path("out"), "--input", input),
        NULL));
}

Test(digests, a_worker_by_itself_refuses_an_input_that_is_not_the_recorded_file)
{
    const char *const digest = sha256sum(blob_of(BLOCK));
    const ending refused = run_in_worker(digest, GLIDER);
    assert_count(refused.status, 2);
    assert_contains(refused.err, digest);
    assert_contains(refused.err, sha256sum(blob_of(GLIDER)));
    cr_assert(!exists(scratch_path("out")));

    const ending done = run_in_worker(digest, BLOCK);
    assert_count(done.status, 0);
    assert_count(integer_at(parsed(done.out), "result.population"), 4);
}
