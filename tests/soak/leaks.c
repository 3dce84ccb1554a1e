/* Memory and descriptors stay flat over many jobs. */
#include "tests/soak/answers.h"
#include "tests/soak/soak.h"
#include "tests/support/caller.h"
#include "tests/support/footprint.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    ROUNDS = 10,
    JOBS_A_ROUND = 10000,
    WARMING_ROUNDS = 3, /* while caches and the allocator's arenas fill */
    CALLERS = 16,
    RARE_EVERY = 50,
    SPEC_BYTES = 256
};

/* Under 60 bytes for each job after the warming. */
static const double MAX_GROWTH_MB = 4;

static const json_t *run(caller *client, const char *spec)
{
    return caller_ask(client, "POST", spec, "/v1/jobs?wait=600");
}

static void run_small(caller *client, int64_t seed)
{
    char spec[SPEC_BYTES];
    snprintf(spec, sizeof spec, "{" SMALL_PI ",'seed_w':%" PRId64 "}", seed);
    require_small_result(run(client, spec), seed);
}

static void run_fetch_and_delete(caller *client, const char *spec, const char *file)
{
    const json_t *const job = run(client, spec);
    require_state(job, "done");
    const int64_t id = integer_at(job, "id");
    caller_ask(client, "GET", NULL, "/v1/jobs/%" PRId64 "/files/%s", id, file);
    caller_ask(client, "DELETE", NULL, "/v1/jobs/%" PRId64, id);
}

static void run_on_upload(caller *client)
{
    const int64_t pattern = integer_at(caller_ask(client, "POST", "bo$2bo$3o!", "/v1/uploads"), "upload");
    char spec[SPEC_BYTES];
    snprintf(spec, sizeof spec, "{'kind':'life','generations':8,'pattern':{'upload':%" PRId64 "}}", pattern);
    run_fetch_and_delete(client, spec, "final.rle");
    caller_ask(client, "DELETE", NULL, "/v1/uploads/%" PRId64, pattern);
}

static void submit_and_cancel(caller *client)
{
    const int64_t id = integer_at(caller_ask(client, "POST", ENDLESS, "/v1/jobs?wait=0.001"), "id");
    require_state(cancel_and_await(client, id), "cancelled");
}

/* Mostly small jobs, with every other way for a job to go among them. */
static bool run_one(caller *client, int64_t number, void *context)
{
    (void)context;
    if (number >= JOBS_A_ROUND) {
        return false;
    }
    switch (number % RARE_EVERY) {
    case 0:
        run_on_upload(client);
        break;
    case 1:
        run_fetch_and_delete(client, "{" SMALL_PI ",'sweep':{'seed_w':[1,2]}}", "results.csv");
        break;
    case 2:
        run_fetch_and_delete(client, "{'kind':'relax','cells':8,'rhs':'cos(pi*x)'}", "solution.npy");
        break;
    case 3:
        require_state(run(client, "{'kind':'pi','samples':1e18,'timeout':0.001}"), "failed");
        break;
    case 4:
        submit_and_cancel(client);
        break;
    default:
        run_small(client, number);
    }
    return true;
}

static void require_flat(const char *name, footprint warm, footprint last)
{
    if (last.resident_mb > warm.resident_mb + MAX_GROWTH_MB) {
        give_up("the %s grew from %.1f to %.1f MB", name, warm.resident_mb, last.resident_mb);
    }
    /* The last callers' connections may still be closing. */
    if (last.descriptors > warm.descriptors + CALLERS) {
        give_up("the %s went from %d to %d descriptors", name, warm.descriptors, last.descriptors);
    }
}

soak_result soak_leaks(void)
{
    daemon_start(NO_FLAGS);
    daemon_check_gpu();
    const pid_t worker_pid = (pid_t)integer_at(get_status(), "devices.0.pid");
    footprint daemon[ROUNDS];
    footprint worker[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        run_in_parallel(CALLERS, run_one, NULL);
        sleep(1); /* for the daemon to close their connections */
        daemon[round] = footprint_of(daemon_pid());
        worker[round] = footprint_of(worker_pid);
        printf("  %6d jobs: daemon %.1f MB, %d descriptors; worker %.1f MB, %d descriptors\n",
               (round + 1) * JOBS_A_ROUND, daemon[round].resident_mb, daemon[round].descriptors,
               worker[round].resident_mb, worker[round].descriptors);
    }
    require_flat("daemon", daemon[WARMING_ROUNDS - 1], daemon[ROUNDS - 1]);
    require_flat("worker", worker[WARMING_ROUNDS - 1], worker[ROUNDS - 1]);
    daemon_stop();
    return SOAK_PASSED;
}
