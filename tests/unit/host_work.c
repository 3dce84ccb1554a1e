/* Work on the host leaves the device to others, and can still be stopped. The kind here is the test's own. */
#include "gpu/runtime/park_grace.h"
#include "gpu/runtime/run_control.h"
#include "protocol/base/clock.h"
#include "tests/support/engine.h"

#include <unistd.h>

/* Large enough to take turns on any device. */
#define LARGE_JOB(members) "{'kind':'pi','samples':1e15,'seed':1" members "}"

enum {
    STEPS = 4,
    STEP_WITH_HOOK = 2,
    OTHER_USER = 7
};

/* What a test adds to one step, or to the output phase. False makes the kind return at once. */
typedef bool hook(job_run *run);

static hook *in_step;
static hook *in_finish;

static bool create(void *state, job_run *run)
{
    (void)state;
    run->steps = STEPS;
    run->work_unit = "steps";
    return true;
}

/* A checkpoint of a step that was cut short would make the sum too large. */
static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    (void)quota;
    *(uint64_t *)state += done + 1;
    const bool is_whole = done != STEP_WITH_HOOK || in_step == NULL || in_step(run);
    return is_whole ? 1 : 0;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    (void)run;
    return checkpoint_host(saved, state, sizeof(uint64_t));
}

static json_t *finish(void *state, job_run *run)
{
    return in_finish == NULL || in_finish(run) ? json_pack("{s:I}", "sum", *(json_int_t *)state) : NULL;
}

static void destroy(void *state, job_run *run)
{
    (void)state;
    (void)run;
}

static const simulation *find_summing_kind(const job_kind *kind)
{
    (void)kind;
    static const simulation SUMMING = {.state_size = sizeof(uint64_t),
                                       .create = create,
                                       .step = step,
                                       .transfer = transfer,
                                       .finish = finish,
                                       .destroy = destroy};
    return &SUMMING;
}

static json_t *try_job(const char *spec, attempt *plan)
{
    plan->find_simulation = find_summing_kind;
    plan->checkpoints = scratch_path("checkpoint");
    plan->max_steps = 1;
    return engine_attempt(spec, plan);
}

static void assert_done(const json_t *outcome)
{
    assert_text(string_at(outcome, "state"), "done");
    assert_count(integer_at(outcome, "result.sum"), STEPS * (STEPS + 1) / 2);
}

/* An interrupted client does not wait, so this tells whether it would have to. */
static bool is_turn_free(const job_run *run)
{
    static const atomic_int INTERRUPTED = 1;
    arbiter *const turns = run->control->slot->turns;
    arbiter_client other = {.user = OTHER_USER};
    arbiter_acquire(turns, &other, ACCESS_TURN, &INTERRUPTED);
    const bool is_admitted = other.is_admitted;
    arbiter_release(turns, &other);
    return is_admitted;
}

static bool would_look_hung(const job_run *run, double after_seconds)
{
    return job_slot_stalled_seconds(run->control->slot, clock_seconds() + after_seconds) > 0;
}

static bool check_turn_and_hang_timer(job_run *run)
{
    cr_assert(!is_turn_free(run) && would_look_hung(run, 1));
    run_begin_host_work(run);
    run_begin_host_work(run);
    cr_assert(run_end_host_work(run) && run_keep_going(run));
    cr_assert(is_turn_free(run) && !would_look_hung(run, 1e6));
    cr_assert(run_end_host_work(run));
    cr_assert(!is_turn_free(run) && would_look_hung(run, 1));
    return true;
}

DEVICE_TEST(host_work, is_outside_the_turn_and_the_hang_timer)
{
    in_step = check_turn_and_hang_timer;
    assert_done(try_job(LARGE_JOB(""), &(attempt){0}));
}

static bool check_hang_timer_starts_when_due_to_stop(job_run *run)
{
    run_begin_host_work(run);
    cr_assert(!would_look_hung(run, 1000) && would_look_hung(run, 5001));
    job_slot_interrupt(run->control->slot, INTERRUPT_CANCEL);
    cr_assert(would_look_hung(run, 1));
    return run_end_host_work(run);
}

DEVICE_TEST(host_work, that_ignores_a_timeout_or_a_cancel_is_a_hang)
{
    in_step = check_hang_timer_starts_when_due_to_stop;
    assert_text(string_at(try_job(LARGE_JOB(",'timeout':5000"), &(attempt){0}), "state"), "cancelled");
}

static double host_seconds;
static double charged_seconds;

static double virtual_time_of_job(const job_run *run)
{
    const arbiter_account *account = run->control->slot->turns->accounts;
    while (account->user != run->control->client.user) {
        account++;
    }
    return account->virtual_time;
}

static bool sleep_on_host(job_run *run)
{
    run_begin_host_work(run);
    const double charged_before = virtual_time_of_job(run);
    const double began = clock_seconds();
    usleep(100000);
    host_seconds = clock_seconds() - began;
    const bool goes_on = run_end_host_work(run);
    charged_seconds = virtual_time_of_job(run) - charged_before;
    return goes_on;
}

DEVICE_TEST(host_work, is_not_compute_time_and_is_charged_where_it_takes_the_devices_cores)
{
    in_step = sleep_on_host;
    const double began = clock_seconds();
    const json_t *const outcome = try_job(LARGE_JOB(""), &(attempt){0});
    const double all_seconds = clock_seconds() - began;
    assert_done(outcome);
    cr_assert_leq(number_at(outcome, "timings.compute_ms") / 1e3, all_seconds - host_seconds);
    cr_assert(engine_is_gpu() ? charged_seconds == 0 : charged_seconds > host_seconds / 2);
}

static bool work_until_stopped(job_run *run)
{
    run_begin_host_work(run);
    while (run_keep_going(run)) {
        pause_briefly("the job to be stopped");
    }
    return run_end_host_work(run);
}

static bool work_until_cancelled(job_run *run)
{
    job_slot_interrupt(run->control->slot, INTERRUPT_CANCEL);
    return work_until_stopped(run);
}

static bool work_until_parked(job_run *run)
{
    job_slot_interrupt(run->control->slot, INTERRUPT_PARK);
    return work_until_stopped(run);
}

DEVICE_TEST(host_work, ends_at_a_cancel_or_a_timeout)
{
    in_step = work_until_cancelled;
    assert_text(string_at(try_job(LARGE_JOB(""), &(attempt){0}), "state"), "cancelled");
    in_step = work_until_stopped;
    assert_text(string_at(try_job(LARGE_JOB(",'timeout':0.1"), &(attempt){0}), "error.code"), "timeout");
}

static double grace_factor(void)
{
    return park_grace_seconds(scratch_path("checkpoint"), 1);
}

static void check_park_after_grace(hook **where)
{
    *where = work_until_parked;
    for (int parks = 1; parks <= 3; parks++) {
        attempt plan = {.saves_after = parks == 1 ? 1 : -1, .park_grace_seconds = 0.001};
        const json_t *const outcome = try_job(LARGE_JOB(""), &plan);
        assert_text(string_at(outcome, "state"), "queued");
        cr_assert_eq(number_at(outcome, "progress"), 1.0 / STEPS);
        cr_assert_eq(grace_factor(), 1 << parks);
    }
    *where = NULL;
    attempt last = {.saves_after = 1};
    assert_done(try_job(LARGE_JOB(""), &last));
    cr_assert_eq(last.progress_at_start, 1.0 / STEPS);
    cr_assert_eq(grace_factor(), 1);
}

DEVICE_TEST(host_work, within_a_slice_is_dropped_for_a_park_after_a_grace_that_doubles)
{
    check_park_after_grace(&in_step);
}

DEVICE_TEST(host_work, in_the_output_phase_is_dropped_for_a_park_after_a_grace_that_doubles)
{
    check_park_after_grace(&in_finish);
}

static bool work_briefly_when_parked(job_run *run)
{
    job_slot_interrupt(run->control->slot, INTERRUPT_PARK);
    run_begin_host_work(run);
    return run_end_host_work(run);
}

DEVICE_TEST(host_work, that_ends_within_the_grace_is_kept)
{
    in_step = work_briefly_when_parked;
    in_finish = work_briefly_when_parked;
    const json_t *const parked = try_job(LARGE_JOB(""), &(attempt){.park_grace_seconds = 1e6});
    cr_assert_eq(number_at(parked, "progress"), (STEP_WITH_HOOK + 1.0) / STEPS);
    assert_done(try_job(LARGE_JOB(""), &(attempt){.park_grace_seconds = 1e6}));
}
