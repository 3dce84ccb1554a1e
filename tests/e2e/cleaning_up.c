#include "tests/e2e/client.h"

#include <stdlib.h>

static const char *ids_left(void)
{
    const json_t *const jobs = at(ask((question){.socket = SOCKET}, "/v1/jobs").json, "jobs");
    const char *ids = "";
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        ids = text_of("%" PRId64 " %s", integer_at(json_array_get(jobs, i), "id"), ids);
    }
    return ids;
}

static void use_socket(void)
{
    setenv("GPUSIM_URL", text_of("unix:%s", SOCKET), true);
}

DAEMON_TEST(cleaning_up, rm_takes_ranges_and_filters_and_goes_on_past_a_refusal, WORDS(WITH_USERS))
{
    use_socket();
    for (int id = 1; id <= 9; id++) {
        done(CLIENT("run", "pi", "samples=10", id % 2 == 0 ? "name=even" : "name=odd"));
    }
    assert_state(
        ask_as(token_for("ada"), POST("{'kind':'pi','samples':10,'name':'even'}"), "/v1/jobs?wait=60").json,
        "done");

    assert_exit(CLIENT("rm", "1", "99", "2"), 2, "there is no job 99");
    assert_exit(CLIENT("rm", "3", "x"), 2, "\"x\" is not the number");
    assert_exit(CLIENT("rm", "name="), 2, "has no value");
    assert_exit(CLIENT("rm", "5..3"), 2, "runs backwards");
    assert_exit(CLIENT("rm", "nmae=odd"), 2, "nmae");
    assert_exit(CLIENT("rm", "name=odd", "name=even"), 2, "name is given more than once");
    assert_exit(CLIENT("rm", "before=3", "before=9"), 0, "no job matches");
    assert_exit(CLIENT("rm", "limit=0", "limit=9"), 0, "no job matches");
    assert_text(ids_left(), "3 4 5 6 7 8 9 10 ");
    assert_exit(CLIENT("rm", "1-5", "name=odd"), 0, "deleted 2 of 2");
    assert_text(ids_left(), "4 6 7 8 9 10 ");
    done(CLIENT("rm", "name=odd", "limit=1"));
    done(CLIENT("pin", "6"));
    assert_exit(CLIENT("rm", "name=even"), 2, "job 6 is pinned");
    assert_text(ids_left(), "6 7 10 ");
    assert_exit(CLIENT("rm", "8..20"), 0, "no job matches");
    done(CLIENT("rm", "user=ada"));
    assert_text(ids_left(), "6 7 ");
}

DAEMON_TEST(cleaning_up, a_selection_spans_pages_and_takes_a_sweep_whole, NO_FLAGS)
{
    run_to_end(KNOWN_PI);
    ask(POST(""), "/v1/pause");
    submit("{'kind':'pi','replicates':1200}");
    submit(ENDLESS);
    assert_text(done(CLIENT("cancel", "kind=pi")).out, "job 1203: cancelled\njob 2: cancelled\n");
    assert_count(integer_at(get_status(), "jobs.cancelled"), 1202);
    assert_exit(CLIENT("rm", "state=cancelled"), 0, "deleted 2 of 2");
    assert_count(json_array_size(at(ask(GET, "/v1/jobs").json, "jobs")), 1);
}

DAEMON_TEST(cleaning_up, list_shows_sizes_and_swept_values_and_says_when_it_stopped, NO_FLAGS)
{
    const char *const long_text = text_of("#C %0*d\u00e9\u00e9\u00e9\\n3o!", 76, 0);
    const json_t *const parent = run_to_end(text_of(
        "{'kind':'life','generations':1,'sweep':{'rule':['Life'],'pattern':['o!','%s']}}", long_text));
    assert_json(at(get_job(2), "swept"), "{'rule':'Life','pattern':'o!'}");
    assert_text(string_at(get_job(3), "swept.pattern"), text_of("%.79s\u2026", long_text));
    const int64_t tables = integer_at(parent, "files.0.bytes") + integer_at(parent, "files.1.bytes");
    assert_count(integer_at(parent, "bytes"),
                 tables + integer_at(get_job(2), "bytes") + integer_at(get_job(3), "bytes"));

    const ending all = done(CLIENT("list", "limit=3"));
    assert_contains(all.out, " KiB  rule=Life pattern=o!\n");
    assert_contains(all.out, "(sweep of 2)\n");
    assert_text(all.err, "");
    assert_exit(CLIENT("list", "limit=2"), 0, "stopped at its limit; before=2 shows");
    assert_text(done(CLIENT("list", "limit=2", "parent=1")).err, "");

    done(CLIENT("rm", "3"));
    assert_count(integer_at(get_job(1), "bytes"), tables + integer_at(get_job(2), "bytes"));
}

DAEMON_TEST(cleaning_up, list_says_that_it_stopped_at_the_default_limit_too, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    submit("{'kind':'pi','samples':1,'sweep':{'seed':{'from':1,'to':100}}}");
    assert_exit(CLIENT("list"), 0, "stopped at its limit; before=2 shows");
    assert_text(done(CLIENT("list", "parent=1")).err, "");
}
