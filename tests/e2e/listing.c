#include "tests/e2e/e2e.h"

/* The ids that a query lists, with a space after each. */
static const char *ids_for(const char *token, const char *query)
{
    const response answer = ask_as(token, GET, text_of("/v1/jobs?%s", query));
    assert_count(answer.status, 200);
    const char *ids = "";
    for (size_t i = 0; i < json_array_size(at(answer.json, "jobs")); i++) {
        ids = text_of("%s%" PRId64 " ", ids, integer_at(answer.json, text_of("jobs.%zu.id", i)));
    }
    return ids;
}

static void submit_as(const char *token, const char *members)
{
    assert_count(ask_as(token, POST(text_of("{'kind':'pi',%s}", members)), "/v1/jobs").status, 202);
}

static void pause_jobs(void)
{
    assert_count(ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause").status, 200);
}

DAEMON_TEST(listing, a_name_is_found_by_any_part_in_any_case_and_has_no_wildcards, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    pause_jobs();
    submit_as(ada, "'name':'Gosper gun'");
    submit_as(ada, "'name':'100%_sure'");
    submit_as(ada, "'name':null");
    submit_as(ada, "'name':'Übung: λόγος'");
    assert_text(ids_for(ada, "name=U"), "4 2 1 ");
    assert_text(ids_for(ada, "name=PER+G"), "1 ");
    assert_text(ids_for(ada, "name=%25"), "2 ");
    assert_text(ids_for(ada, "name=_"), "2 ");
    assert_text(ids_for(ada, "name=*"), "");
    assert_text(ids_for(ada, "name=%C3%BCb"), "4 ");      /* üb */
    assert_text(ids_for(ada, "name=%CE%9F%CE%A3"), "4 "); /* ΟΣ */
    assert_text(ids_for(ada, "name="), "4 3 2 1 ");
    assert_text(ids_for(ada, "name=u&before=4&limit=1&state=queued&kind=pi&user=ada"), "2 ");
    assert_problem(ask_as(ada, GET, "/v1/jobs?name=%FF"), 422, "invalid", "UTF-8");
}

DAEMON_TEST(listing, a_name_finds_only_jobs_that_the_caller_may_read, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    pause_jobs();
    submit_as(ada, "'name':'secret','sweep':{'seed':[1]}");
    submit_as(bob, "'name':'no secret'");
    for (const char *const *rest = WORDS("", "&parent=none", "&state=queued", "&kind=pi"); *rest != NULL;
         rest++) {
        assert_text(ids_for(bob, text_of("name=secret%s", *rest)), "3 ");
    }
    assert_text(ids_for(bob, "name=secret&user=ada"), "");
    assert_text(ids_for(bob, "name=secret&parent=1"), "");
    assert_text(ids_for(ada, "name=secret"), "2 1 ");
    const response as_administrator = ask((question){.socket = SOCKET}, "/v1/jobs?name=secret");
    assert_count(json_array_size(at(as_administrator.json, "jobs")), 3);
}

DAEMON_TEST(listing, parent_none_leaves_out_children, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    pause_jobs();
    submit_as(ada, "'seed':1");
    submit_as(ada, "'sweep':{'seed':{'from':1,'to':300}}");
    submit_as(ada, "'seed':1");
    assert_text(ids_for(ada, "parent=none"), "303 2 1 ");
    assert_text(ids_for(ada, "parent=NONE&before=100"), "2 1 ");
    assert_text(ids_for(ada, "parent=none&state=queued&limit=2"), "303 2 ");
    assert_text(ids_for(ada, "parent=none&state=done"), "");
    assert_problem(ask_as(ada, GET, "/v1/jobs?parent=no"), 422, "invalid", "or none");
}

/* The store is read 200 jobs at a time, or 10,000 where few match. */
DAEMON_TEST(listing, no_job_is_missed_or_repeated_between_pages, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    pause_jobs();
    submit_as(ada, "'sweep':{'name':['a','a']}");
    submit_as(ada, "'sweep':{'name':['a','a']}");
    submit_as(ada, "'name':'b','sweep':{'seed':{'from':1,'to':9995}}");
    submit_as(ada, "'sweep':{'name':['a','a']}");
    submit_as(ada, "'name':'b','sweep':{'seed':{'from':1,'to':199}}");
    for (int before = 10206; before > 10200; before--) {
        assert_text(ids_for(ada, text_of("name=a&before=%d", before)), "10005 10004 6 5 3 2 ");
    }

    const json_t *const jobs = at(ask_as(ada, GET, "/v1/jobs?name=b&limit=700").json, "jobs");
    assert_count(json_array_size(jobs), 700);
    for (int i = 0; i < 700; i++) {
        assert_count(integer_at(json_array_get(jobs, (size_t)i), "id"), i < 200 ? 10205 - i : 10202 - i);
    }
}
