#include "server/jobs/scheduler.h"
#include "protocol/memory.h"
#include "tests/support/checks.h"

static scheduler waiting;
static device_load loads[3];
static int picked_device;

static void set_up(void)
{
    scheduler_init(&waiting);
    loads[0] = (device_load){BACKEND_CUDA, .ready = true, .streams = 4, .memory_limit = 100};
    loads[1] = (device_load){BACKEND_CUDA, .ready = false, .streams = 4, .memory_limit = 50};
    loads[2] = (device_load){BACKEND_CPU, .ready = true, .streams = 2, .memory_limit = 70};
}

TestSuite(scheduler, .init = set_up);

static ticket *add(ticket wanted)
{
    static int64_t last_id;
    ticket *const added = kept(must_allocate(sizeof *added));
    *added = wanted;
    added->id = ++last_id;
    scheduler_add(&waiting, added);
    return added;
}

static ticket *start_next(void)
{
    ticket *const next = scheduler_pick(&waiting, loads, COUNT_OF(loads), &picked_device);
    if (next != NULL) {
        scheduler_remove(&waiting, next);
        load_add(&loads[picked_device], next);
    }
    return next;
}

Test(scheduler, priority_goes_first_and_then_age)
{
    const ticket *const low = add((ticket){.priority = -1, .small = true});
    const ticket *const early = add((ticket){0});
    const ticket *const late = add((ticket){.small = true});
    const ticket *const high = add((ticket){.priority = MOST_PRIORITY});
    cr_assert(start_next() == high && start_next() == early && start_next() == late && start_next() == low);
}

Test(scheduler, large_jobs_leave_a_stream_for_small_ones)
{
    for (int i = 0; i < 4; i++) {
        add((ticket){0});
        cr_assert((start_next() != NULL) == (i < 3));
    }
    const ticket *const small = add((ticket){.small = true});
    cr_assert(start_next() == small);
}

Test(scheduler, a_job_waits_for_memory_and_later_large_jobs_wait_behind_it)
{
    const ticket *const first = add((ticket){.memory_bytes = 60});
    const ticket *const second = add((ticket){.memory_bytes = 60});
    add((ticket){.memory_bytes = 1});
    cr_assert(start_next() == first && start_next() == NULL);
    load_remove(&loads[0], first);
    cr_assert(start_next() == second);
}

Test(scheduler, jobs_go_to_the_least_busy_device_that_holds_them)
{
    loads[1].ready = true;
    static const int64_t MEMORY[] = {1, 1, 1, 80, 1};
    static const int EXPECTED[] = {0, 1, 0, 0, 1};
    for (size_t i = 0; i < COUNT_OF(MEMORY); i++) {
        add((ticket){.memory_bytes = MEMORY[i]});
        cr_assert_not_null(start_next());
        assert_count(picked_device, EXPECTED[i]);
    }
}

Test(scheduler, a_job_that_no_device_can_hold_is_handed_over_to_be_failed)
{
    const ticket *const huge = add((ticket){.memory_bytes = 101});
    cr_assert(start_next() == huge);
}

Test(scheduler, suspects_go_first_and_one_at_a_time)
{
    const ticket *const innocent = add((ticket){.priority = MOST_PRIORITY});
    const ticket *const suspect = add((ticket){.suspect = true});
    const ticket *const struck = add((ticket){.suspect = true, .strikes = 1});
    const ticket *const small = add((ticket){.small = true});
    cr_assert(start_next() == struck && start_next() == NULL);
    load_remove(&loads[0], struck);
    cr_assert(start_next() == suspect && start_next() == small && start_next() == NULL);
    load_remove(&loads[0], suspect);
    cr_assert(start_next() == innocent);

    add((ticket){.suspect = true, .strikes = 1});
    cr_assert_null(start_next(), "its last trial must be on an idle device");
}

Test(scheduler, random_traffic_never_overfills_a_device_and_always_drains)
{
    loads[1].ready = true;
    const ticket *running[COUNT_OF(loads)][4] = {0};
    int unfinished = 0;
    for (int turn = 0; turn < 5000 || unfinished > 0; turn++) {
        cr_assert(turn < 100000, "%d jobs never ran", unfinished);
        if (turn < 5000 && random_between(0, 2) == 0) {
            add((ticket){.type = (backend)random_between(0, 1),
                         .priority = (int)random_between(-2, 2),
                         .small = random_between(0, 1),
                         .suspect = random_between(0, 20) == 0,
                         .memory_bytes = random_size(70)});
            unfinished++;
        }
        for (const ticket *next = NULL; (next = start_next()) != NULL;) {
            const device_load *const load = &loads[picked_device];
            cr_assert(load->type == next->type && load->busy <= load->streams && load->large < load->streams);
            cr_assert(load->memory_reserved <= load->memory_limit && load->on_trial <= 1);
            running[picked_device][load->busy - 1] = next;
        }
        const int64_t device = random_between(0, COUNT_OF(loads) - 1);
        if (loads[device].busy > 0) {
            load_remove(&loads[device], running[device][loads[device].busy - 1]);
            unfinished--;
        }
    }
}
