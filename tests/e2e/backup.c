#include "tests/e2e/client.h"
#include "tests/support/caller.h"

#include <stdatomic.h>

enum {
    CALLERS = 4,
    TASK_OF_BACKUP = 60
};

typedef struct {
    atomic_bool is_backed_up;
    _Atomic int64_t last_id; /* that was acknowledged */
    int64_t last_id_before_backup;
} load;

/* Of every three jobs one is deleted as soon as it has ended, and one is not waited for. */
static bool work_or_back_up(caller *client, int64_t number, void *context)
{
    load *const self = context;
    if (number == TASK_OF_BACKUP) {
        self->last_id_before_backup = self->last_id;
        caller_ask(client, "POST", "", "/v1/backup");
        self->is_backed_up = true;
        return true;
    }
    const int64_t file = integer_at(caller_ask(client, "POST", GLIDER, "/v1/uploads"), "upload");
    char spec[200];
    snprintf(spec, sizeof spec, "{'kind':'life','pattern':{'upload':%" PRId64 "},'width':8,'generations':4}",
             file);
    const int64_t id =
        integer_at(caller_ask(client, "POST", spec, "/v1/jobs?wait=%d", number % 3 == 0 ? 0 : 60), "id");
    if (number % 3 == 1) {
        caller_ask(client, "DELETE", NULL, "/v1/jobs/%" PRId64, id);
        caller_ask(client, "DELETE", NULL, "/v1/uploads/%" PRId64, file);
    } else {
        self->last_id = id;
    }
    return !self->is_backed_up;
}

static void restore(const char *const *flags)
{
    daemon_stop();
    assert_count(
        process_finish(process_start("cp", WORDS("-r", daemon_file("backup"), scratch_path("copy")), NULL))
            .status,
        0);
    assert_count(rename(scratch_path("state"), scratch_path("lost")), 0);
    assert_count(rename(scratch_path("copy"), scratch_path("state")), 0);
    daemon_start(flags);
}

DAEMON_TEST(backup, one_taken_under_load_restores_whole, NO_FLAGS)
{
    /* The store is then copied in many steps, with commits in between. */
    run_to_end(
        text_of("{'kind':'life','pattern':'%s!%0*d','width':8,'generations':4}", "bo$2bo$3o", 12 << 20, 0));
    const char *const expected = get_file(1, "final.rle").bytes;
    load shared = {0};
    run_in_parallel(CALLERS, work_or_back_up, &shared);
    const int64_t later = integer_at(run_to_end(KNOWN_PI), "id");

    restore(NO_FLAGS);
    assert_state(await_end(shared.last_id_before_backup), "done");
    assert_count(ask(GET, "/v1/jobs/%" PRId64, later).status, 404);
    const json_t *const jobs = at(ask(GET, "/v1/jobs?limit=10000").json, "jobs");
    cr_assert(json_array_size(jobs) > TASK_OF_BACKUP / 2);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *const job = await_end(integer_at(json_array_get(jobs, i), "id"));
        assert_state(job, "done");
        assert_text(get_file(integer_at(job, "id"), "final.rle").bytes, expected);
        if (json_is_object(at(job, "spec.pattern"))) {
            assert_text(ask(GET, "/v1/uploads/%" PRId64, integer_at(job, "spec.pattern.upload")).body.bytes,
                        GLIDER);
        }
    }
}

DAEMON_TEST(backup, keeps_what_is_deleted_later_and_is_replaced_by_the_next, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':8,'generations':1}");
    assert_contains(done(CLIENT("backup")).out, "/state/backup\n");
    done(CLIENT("rm", "1"));
    await_removal("jobs/1");
    cr_assert(exists(daemon_file("backup/jobs/1/1/final.rle")));
    done(CLIENT("backup"));
    cr_assert(exists(daemon_file("backup/jobs.db")) && !exists(daemon_file("backup/jobs/1")));
    done(CLIENT("backup", "rm"));
    cr_assert_not(exists(daemon_file("backup")));
}

DAEMON_TEST(backup, is_for_administrators_and_brings_back_a_token_revoked_since, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    assert_problem(ask_as(ada, POST(""), "/v1/backup"), 403, "forbidden", "administrator");
    assert_problem(ask_as(ada, DELETE, "/v1/backup"), 403, "forbidden", "administrator");
    assert_count(ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/backup").status, 201);
    assert_count(ask_as(ada, DELETE, "/v1/tokens/1").status, 204);
    restore(WORDS(WITH_USERS));
    assert_count(ask_as(ada, GET, "/v1/jobs").status, 200);
}
