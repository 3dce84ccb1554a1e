#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#include <assert.h>

static const char *life_from(const char *pattern, int generations)
{
    return text_of("{'kind':'life','generations':%d,'pattern':%s}", generations, pattern);
}

static const char *rle_of(int64_t job)
{
    return text_of("{'job':%" PRId64 ",'file':'final.rle'}", job);
}

static const char *uploaded(blob content)
{
    return text_of("{'upload':%" PRId64 "}", upload(content));
}

DAEMON_TEST(files, a_file_is_served_whole_or_in_part, NO_FLAGS)
{
    const json_t *const job =
        run_to_end("{'kind':'life','width':4,'generations':0,'pattern':'" GLIDER "','files':['final.txt']}");
    assert_json(at(job, "files"), "[{'name':'final.txt','bytes':20}]");
    const response whole = ask(GET, "/v1/jobs/1/files/final.txt");
    assert_text(whole.body.bytes, "....\n..#.\n...#\n.###\n");
    assert_text(header_of(whole, "Content-Type"), "text/plain");
    assert_text(header_of(ask((question){.method = "HEAD"}, "/v1/jobs/1/files/final.txt"), "Content-Length"),
                "20");

    const response part = ask((question){.headers = WORDS("Range: bytes=5-8")}, "/v1/jobs/1/files/final.txt");
    assert_count(part.status, 206);
    assert_text(part.body.bytes, "..#.");
    assert_text(header_of(part, "Content-Range"), "bytes 5-8/20");
    const response beyond =
        ask((question){.headers = WORDS("Range: bytes=20-")}, "/v1/jobs/1/files/final.txt");
    assert_problem(beyond, 416, "range_not_satisfiable", "20 bytes");

    assert_problem(ask(GET, "/v1/jobs/1/files/final.png"), 404, "not_found", "final.txt");
    assert_problem(ask(GET, "/v1/jobs/1/files/../../../jobs.db"), 404, "not_found", "final.txt");
}

DAEMON_TEST(files, a_pattern_gives_one_result_however_it_arrives, NO_FLAGS)
{
    const json_t *const expected = at(run_to_end(life_from("'" GLIDER "'", 8)), "result");
    const blob padded = blob_of(text_of("x = 3, y = 3\nbo$%*s2bo$3o!", 5 << 20, ""));
    const response chunked =
        ask((question){.body = padded, .headers = WORDS("Transfer-Encoding: chunked")}, "/v1/uploads");
    assert_count(chunked.status, 201);
    assert_count(integer_at(chunked.json, "bytes"), padded.length);

    const char *const ways[] = {"{'upload':1}", uploaded(padded), uploaded(gzipped(padded)),
                                text_of("'bo$%*s2bo$3o!'", 1 << 20, "")};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_same_json(at(run_to_end(life_from(ways[i], 8)), "result"), expected);
    }
}

DAEMON_TEST(files, an_upload_is_checked_at_submission_and_kept_while_it_is_needed, NO_FLAGS)
{
    const response faulty = ask(POST(life_from(uploaded(blob_of("x=1,y=1\n\no?")), 1)), "/v1/jobs");
    assert_problem(faulty, 422, "invalid", "line 3");
    assert_text(string_at(faulty.json, "field"), "pattern");

    const int64_t job = submit(
        text_of("{'kind':'life','generations':1e15,'width':99,'pattern':%s}", uploaded(blob_of(GLIDER))));
    assert_problem(ask(DELETE, "/v1/uploads/2"), 409, "conflict", "job 1");
    cancel(job);
    assert_problem(ask(DELETE, "/v1/uploads/2"), 409, "conflict", "job 1");
    assert_count(ask(DELETE, "/v1/jobs/1").status, 204);
    assert_count(ask(DELETE, "/v1/uploads/2").status, 204);
    await_removal("uploads/2");
    assert_problem(ask(POST(life_from("{'upload':2}", 1)), "/v1/jobs"), 422, "invalid", "upload 2");
}

DAEMON_TEST(files, a_chain_of_jobs_waits_in_order_across_a_restart, WORDS("--streams", "1"))
{
    const int64_t blocker = submit(ENDLESS);
    const int64_t first = submit("{'kind':'life','width':50,'height':31,'seed':1,'generations':10}");
    const int64_t last = submit(life_from(rle_of(submit(life_from(rle_of(first), 20))), 30));
    assert_json(at(ask(POST(life_from(rle_of(last), 1)), "/v1/validate").json, "memory_bytes"), "null");
    daemon_signal(SIGKILL);
    daemon_start(WORDS("--streams", "1"));
    cancel(blocker);

    const json_t *const chained = await_end(last);
    const json_t *const unbroken =
        run_to_end("{'kind':'life','width':50,'height':31,'seed':1,'generations':60}");
    assert_same_json(at(chained, "result.checksum"), at(unbroken, "result.checksum"));
    assert_count(integer_at(chained, "spec.width"), 50);
}

DAEMON_TEST(files, a_job_fails_if_the_file_that_it_needs_never_comes, NO_FLAGS)
{
    const int64_t producer = submit("{'kind':'life','width':50,'generations':1e15}");
    const int64_t consumer = submit(life_from(rle_of(producer), 1));
    const int64_t next = submit(life_from(rle_of(consumer), 1));
    assert_state(cancel(submit(life_from(rle_of(producer), 1))), "cancelled");
    cancel(producer);
    assert_text(string_at(await_end(next), "error.code"), "dependency");
    assert_contains(string_at(get_job(consumer), "error.detail"), "job 1, which was cancelled");
    assert_text(string_at(run_to_end(life_from(rle_of(producer), 1)), "error.code"), "dependency");

    const int64_t fileless =
        integer_at(run_to_end("{'kind':'life','width':5,'generations':1,'files':[]}"), "id");
    assert_problem(ask(POST(life_from(rle_of(fileless), 1)), "/v1/jobs"), 422, "invalid", "did not write");
    assert_problem(ask(POST(life_from(rle_of(99), 1)), "/v1/jobs"), 422, "invalid", "job 99");
}

DAEMON_TEST(files, a_job_cannot_be_deleted_while_another_needs_its_file, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':50,'generations':1}");
    const int64_t consumer = submit(text_of("{'kind':'life','generations':1e15,'pattern':%s}", rle_of(1)));
    assert_problem(ask(DELETE, "/v1/jobs/1"), 409, "conflict", "job 2");
    cancel(consumer);
    assert_count(ask(DELETE, "/v1/jobs/1").status, 204);
}

DAEMON_TEST(files, old_jobs_are_deleted_only_if_keep_days_is_set, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':5,'generations':1}");
    daemon_stop();
    daemon_start(WORDS("--keep-days", "1"));
    assert_state(get_job(1), "done");
    daemon_stop();
    daemon_start(WORDS("--keep-days", "1e-9"));
    await_removal("jobs/1");
    assert_count(ask(GET, "/v1/jobs/1").status, 404);
}

DAEMON_TEST(files, a_file_within_a_value_is_found_by_its_dotted_key, NO_FLAGS)
{
    static const char WALL[] =
        "\x93NUMPY\x01\0\x38\0{'descr': '|u1', 'fortran_order': False, 'shape': (2,)}\n\x02\x06";
    const char *const spec =
        "{'kind':'relax','cells':[1,2],'iterations':0,'probes':[[0,0.5],[0,1.5]],'boundary':{'left':";
    const response missing = ask(POST(text_of("%s{'dirichlet':{'upload':1}}}}", spec)), "/v1/jobs");
    assert_problem(missing, 422, "invalid", "boundary.left.dirichlet names upload 1");
    assert_text(string_at(missing.json, "field"), "boundary");

    const char *const wall = uploaded((blob){(char *)WALL, sizeof WALL - 1});
    assert_json(at(run_to_end(text_of("%s{'dirichlet':%s}}}", spec, wall)), "result.probes"), "[2.0,6.0]");
}

DAEMON_TEST(files, one_that_goes_to_the_disk_in_several_blocks_is_whole, NO_FLAGS)
{
    enum {
        SIDE = 777,
        CELLS = SIDE * SIDE
    };
    static_assert(CELLS * sizeof(double) > 2 * (size_t)WRITEBACK_BYTES, "it must span several");
    const json_t *const job =
        run_to_end(text_of("{'kind':'relax','cells':%d,'size':%d,'method':'jacobi','iterations':0,"
                           "'initial':'floor(x) + %d*floor(y)'}",
                           SIDE, SIDE, SIDE));
    const blob array = get_file(integer_at(job, "id"), "solution.npy");
    const double *const values = (const double *)(array.bytes + array.length) - CELLS;
    int right = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        right += values[cell] == cell;
    }
    assert_count(right, CELLS);
}
