#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#include <sqlite3.h>
#include <sys/stat.h>

static void assert_submitted_with_seed(const json_t *job, const char *given)
{
    json_t *const expected = parsed(json_text_of("%s", given));
    json_object_set(expected, "seed", at(job, "spec.seed"));
    assert_same_json(at(job, "submitted"), expected);
}

DAEMON_TEST(submitted, it_is_the_spec_as_given_with_only_a_drawn_seed_added, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    const char *const drawing = "{'kind':'PI','samples':'1e3','name':null}";
    const json_t *const first = ask_as(ada, POST(drawing), "/v1/jobs?wait=60").json;
    assert_submitted_with_seed(first, drawing);
    const json_t *const again =
        ask_as(ada, POST((char *)kept(json_dumps(at(first, "submitted"), 0))), "/v1/jobs?wait=60").json;
    assert_same_json(at(again, "result"), at(first, "result"));
    assert_same_json(at(again, "submitted"), at(first, "submitted"));

    const char *const seedless = "{'pattern':'" GLIDER "','kind':'life','generations':4}";
    assert_contains(ask_as(ada, POST(seedless), "/v1/jobs").body.bytes,
                    json_text_of("'submitted':%s", seedless));

    cr_assert_null(strstr(ask_as(ada, GET, "/v1/jobs").body.bytes, "\"submitted\""));
    assert_count(ask_as(token_for("bob"), GET, "/v1/jobs/1").status, 403);
}

DAEMON_TEST(submitted, no_kind_adds_to_it, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    const json_t *const kinds = at(ask(GET, "/v1/kinds").json, "kinds");
    for (size_t kind = 0; kind < json_array_size(kinds); kind++) {
        const json_t *const examples = at(json_array_get(kinds, kind), "examples");
        for (size_t i = 0; i < json_array_size(examples); i++) {
            json_t *const given = at(json_array_get(examples, i), "spec");
            const json_t *const job =
                ask((question){.body = blob_of(kept(json_dumps(given, 0)))}, "/v1/jobs").json;
            json_object_set(given, "seed", json_object_get(at(job, "spec"), "seed"));
            json_object_set(given, "sweep_seed", json_object_get(at(job, "spec"), "sweep_seed"));
            assert_same_json(at(job, "submitted"), given);
        }
    }
}

DAEMON_TEST(submitted, a_sweep_and_each_child_have_their_own, NO_FLAGS)
{
    const json_t *const parent =
        run_to_end("{'kind':'life','width':8,'density':0.9,'generations':1,'sweep':{'density':[null,0.25]}}");
    assert_json(at(parent, "submitted"), text_of("{'kind':'life','width':8,'density':0.9,'generations':1,"
                                                 "'sweep':{'density':[null,0.25]},'sweep_seed':%" PRId64 "}",
                                                 integer_at(parent, "spec.sweep_seed")));
    assert_json(at(parent, "result"), "null");
    assert_submitted_with_seed(get_job(3), "{'kind':'life','width':8,'generations':1,'density':0.25}");

    run_to_end("{'kind':'life','generations':1,'sweep':{'pattern':['o!','" GLIDER "']}}");
    assert_json(at(get_job(6), "submitted"), "{'kind':'life','generations':1,'pattern':'" GLIDER "'}");
}

DAEMON_TEST(submitted, a_job_that_waited_for_a_file_gains_only_its_seed, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    const char *const small =
        "'kind':'population','size':20,'sites':1000,'mutation_rate':1e-4,'generations':5";
    submit(text_of("{%s,'files':['counts.npy']}", small));
    const char *const chained = text_of("{%s,'start':{'job':1,'file':'counts.npy'}}", small);
    submit(chained);
    submit(text_of("{%s,'start':{'job':1,'file':'counts.npy'},'sweep':{'priority':[1]}}", small));
    assert_json(at(get_job(2), "submitted"), chained);
    ask(POST(""), "/v1/resume");
    assert_submitted_with_seed(await_end(2), chained);
    assert_submitted_with_seed(await_end(4),
                               text_of("{%s,'start':{'job':1,'file':'counts.npy'},'priority':1}", small));
}

DAEMON_TEST(submitted, a_large_inline_file_is_stored_once_for_a_job_or_a_whole_sweep, NO_FLAGS)
{
    const int padding = 1 << 20;
    const char *const members = text_of("'kind':'life','files':[],'pattern':'bo$%*s2bo$3o!'", padding, "");
    const char *const specs[] = {text_of("{%s,'generations':1}", members),
                                 text_of("{%s,'sweep':{'generations':[1,2,3]},'sweep_seed':1}", members)};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        cr_assert(json_equal(at(run_to_end(specs[i]), "submitted"), parsed(json_text_of("%s", specs[i]))));
    }
    cr_assert(json_equal(at(get_job(3), "submitted"), at(get_job(1), "submitted")));
    daemon_stop();
    struct stat store;
    assert_count(stat(daemon_file("jobs.db"), &store), 0);
    cr_assert(store.st_size < 2.5 * padding, "the store has %lld bytes", (long long)store.st_size);
    daemon_start(NO_FLAGS);
}

DAEMON_TEST(submitted, it_is_null_for_jobs_stored_without_it, NO_FLAGS)
{
    run_to_end(KNOWN_PI);
    run_to_end("{'kind':'pi','samples':10,'sweep':{'seed':[1]}}");
    daemon_stop();
    sqlite3 *store = NULL;
    assert_count(sqlite3_open(daemon_file("jobs.db"), &store), SQLITE_OK);
    assert_count(sqlite3_exec(store,
                              "UPDATE contents SET base = NULL WHERE job != 2;"
                              "UPDATE contents SET result = NULL WHERE job = 2",
                              NULL, NULL, NULL),
                 SQLITE_OK);
    sqlite3_close(store);
    daemon_start(NO_FLAGS);
    for (int64_t id = 1; id <= 3; id++) {
        assert_json(at(get_job(id), "submitted"), "null");
        assert_text(string_at(get_job(id), "spec.kind"), "pi");
    }
}
