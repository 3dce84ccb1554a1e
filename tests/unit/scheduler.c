#include "server/jobs/scheduler.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

enum {
    TURN = 60
};

static scheduler waiting;
static device_load loads[3];
static share ada, bob, eve, ada_on_cpu;
static int picked_device;
static double now;

static void set_up(void)
{
    scheduler_init(&waiting, TURN);
    scheduler_add_share(&waiting, &ada, BACKEND_CUDA);
    scheduler_add_share(&waiting, &bob, BACKEND_CUDA);
    scheduler_add_share(&waiting, &eve, BACKEND_CUDA);
    scheduler_add_share(&waiting, &ada_on_cpu, BACKEND_CPU);
    loads[0] = (device_load){BACKEND_CUDA, .ready = true, .streams = 4, .memory_limit = 100,
                             .memory_available = 100};
    loads[1] =
        (device_load){BACKEND_CUDA, .ready = false, .streams = 4, .memory_limit = 50, .memory_available = 50};
    loads[2] =
        (device_load){BACKEND_CPU, .ready = true, .streams = 2, .memory_limit = 70, .memory_available = 70};
}

TestSuite(scheduler, .init = set_up);

/* It is Ada's unless it says otherwise. */
static sched_entry *add(sched_entry wanted)
{
    static int64_t last_id;
    sched_entry *const added = kept(must_allocate(sizeof *added));
    *added = wanted;
    added->id = ++last_id;
    added->share = wanted.share != NULL ? wanted.share : &ada;
    scheduler_add(&waiting, added, false, now);
    return added;
}

static sched_entry *start_next(void)
{
    sched_entry *const next = scheduler_pick(&waiting, loads, COUNT_OF(loads), now, &picked_device);
    if (next != NULL) {
        scheduler_start(&waiting, next, &loads[picked_device], now);
    }
    return next;
}

static void release(const sched_entry *running)
{
    for (device_load *load = loads; load < loads + COUNT_OF(loads); load++) {
        for (int stream = 0; stream < load->streams; stream++) {
            if (load->running[stream] == running) {
                scheduler_release(load, stream);
            }
        }
    }
}

static sched_entry *park_next(void)
{
    sched_entry *const next = scheduler_pick_to_park(&waiting, loads, COUNT_OF(loads), now);
    if (next != NULL) {
        release(next);
        scheduler_add(&waiting, next, true, now);
    }
    return next;
}

Test(scheduler, priority_goes_first_and_then_age)
{
    const sched_entry *const low = add((sched_entry){.priority = -1, .small = true});
    const sched_entry *const early = add((sched_entry){0});
    const sched_entry *const late = add((sched_entry){.small = true});
    const sched_entry *const high = add((sched_entry){.priority = MAX_PRIORITY});
    cr_assert(start_next() == high && start_next() == early && start_next() == late && start_next() == low);
}

Test(scheduler, large_jobs_leave_a_stream_for_small_ones)
{
    for (int i = 0; i < 4; i++) {
        add((sched_entry){0});
        cr_assert((start_next() != NULL) == (i < 3));
    }
    const sched_entry *const small = add((sched_entry){.small = true});
    cr_assert(start_next() == small);
}

Test(scheduler, a_job_waits_for_memory_and_later_large_jobs_wait_behind_it)
{
    const sched_entry *const first = add((sched_entry){.memory_bytes = 60});
    const sched_entry *const second = add((sched_entry){.memory_bytes = 60});
    add((sched_entry){.memory_bytes = 1});
    cr_assert(start_next() == first && start_next() == NULL);
    release(first);
    cr_assert(start_next() == second);
}

Test(scheduler, jobs_go_to_the_least_busy_device_that_holds_them)
{
    loads[1].ready = true;
    static const int64_t MEMORY[] = {1, 1, 1, 80, 1};
    static const int EXPECTED[] = {0, 1, 0, 0, 1};
    for (size_t i = 0; i < COUNT_OF(MEMORY); i++) {
        add((sched_entry){.memory_bytes = MEMORY[i]});
        cr_assert_not_null(start_next());
        assert_count(picked_device, EXPECTED[i]);
    }
}

Test(scheduler, a_job_that_no_device_can_hold_is_handed_over_to_be_failed)
{
    const sched_entry *const huge = add((sched_entry){.memory_bytes = 101});
    cr_assert(start_next() == huge);
}

Test(scheduler, suspects_go_first_and_one_at_a_time)
{
    const sched_entry *const innocent = add((sched_entry){.priority = MAX_PRIORITY});
    const sched_entry *const suspect = add((sched_entry){.is_suspect = true});
    const sched_entry *const isolated = add((sched_entry){.is_suspect = true, .is_isolated = true});
    const sched_entry *const small = add((sched_entry){.small = true});
    cr_assert(start_next() == isolated && start_next() == NULL);
    release(isolated);
    cr_assert(start_next() == suspect && start_next() == small && start_next() == NULL);
    release(suspect);
    cr_assert(start_next() == innocent);

    add((sched_entry){.is_suspect = true, .is_isolated = true});
    cr_assert_null(start_next(), "its last retry must be on an idle device");
}

Test(scheduler, small_jobs_go_round_the_users)
{
    for (int i = 0; i < 9; i++) {
        add((sched_entry){.small = true});
    }
    const sched_entry *const bobs = add((sched_entry){.share = &bob, .small = true});
    bob.virtual_time = 1e6;
    cr_assert(start_next()->share == &ada && start_next() == bobs);
}

Test(scheduler, a_user_with_all_the_streams_gives_one_to_a_newcomer)
{
    const sched_entry *const low = add((sched_entry){.priority = -1});
    start_next();
    for (int i = 0; i < 50; i++) {
        add((sched_entry){.priority = -1});
        start_next();
    }
    now += 1;
    cr_assert_null(park_next());
    const sched_entry *const bobs = add((sched_entry){.share = &bob});
    add((sched_entry){.share = &bob});
    const sched_entry *const parked = park_next();
    cr_assert(parked != NULL && parked != low && start_next() == bobs);
    now += 1000;
    cr_assert_null(park_next(), "two and one is as even as three streams get");
    release(low);
    release(bobs);
    cr_assert(start_next()->share == &bob && start_next() == parked);
}

Test(scheduler, a_higher_priority_parks_its_own_users_job)
{
    loads[0].streams = 2;
    const sched_entry *const low = add((sched_entry){0});
    start_next();
    now += 1;
    add((sched_entry){.share = &bob, .priority = MAX_PRIORITY});
    cr_assert_null(park_next());
    add((sched_entry){.priority = 1});
    cr_assert(park_next() == low);
}

Test(scheduler, memory_that_another_program_holds_is_waited_for)
{
    loads[0].memory_available = 30;
    const sched_entry *const large = add((sched_entry){.memory_bytes = 60});
    now += 2 * TURN;
    const sched_entry *const bobs = add((sched_entry){.share = &bob, .memory_bytes = 10});
    cr_assert(start_next() == bobs && start_next() == NULL,
              "it must not hold up others for what it cannot have");
    loads[0].memory_available = 100;
    cr_assert(start_next() == large);
}

Test(scheduler, a_job_that_lacks_memory_is_overtaken_for_one_turn_and_then_makes_room)
{
    const sched_entry *const holder = add((sched_entry){.share = &bob, .memory_bytes = 60});
    start_next();
    const sched_entry *const large = add((sched_entry){.memory_bytes = 60});
    const sched_entry *const early = add((sched_entry){.share = &eve, .memory_bytes = 1});
    now = TURN - 1;
    bob.virtual_time = eve.virtual_time = now / 2;
    cr_assert(start_next() == early && park_next() == NULL);
    release(early);

    now = TURN;
    add((sched_entry){.share = &eve, .memory_bytes = 1});
    cr_assert(start_next() == NULL && park_next() == holder && start_next() == large);
}

Test(scheduler, more_users_than_streams_get_equal_time)
{
    static share students[20];
    for (size_t i = 0; i < COUNT_OF(students); i++) {
        scheduler_add_share(&waiting, &students[i], BACKEND_CUDA);
        for (size_t job = 0; job <= i % 3 * 10; job++) {
            add((sched_entry){.share = &students[i]});
        }
    }
    const int seconds = 40000;
    for (int second = 0; second < seconds; second++) {
        now = second;
        while (start_next() != NULL || park_next() != NULL) {
        }
        for (int stream = 0; stream < loads[0].large; stream++) {
            loads[0].running[stream]->share->virtual_time += 1.0 / loads[0].large;
        }
    }
    const size_t student_count = COUNT_OF(students);
    for (size_t i = 0; i < student_count; i++) {
        cr_assert_float_eq(students[i].virtual_time, seconds / (double)student_count, TURN);
    }
}

Test(scheduler, random_traffic_never_overfills_a_device_and_always_drains)
{
    loads[1].ready = true;
    share *const owners[] = {&ada, &bob, &eve, &ada_on_cpu};
    int unfinished = 0;
    for (int turn = 0; turn < 5000 || unfinished > 0; turn++) {
        cr_assert(turn < 100000, "%d jobs never ran", unfinished);
        now += (double)random_between(0, 10);
        if (turn < 5000 && random_between(0, 2) == 0) {
            add((sched_entry){.share = owners[random_between(0, 3)],
                              .priority = (int)random_between(-2, 2),
                              .small = random_between(0, 1),
                              .is_suspect = random_between(0, 20) == 0,
                              .memory_bytes = random_size(70)});
            unfinished++;
        }
        for (const sched_entry *next = NULL; (next = start_next()) != NULL;) {
            const device_load *const load = &loads[picked_device];
            cr_assert(load->type == next->share->type && load->busy <= load->streams &&
                      load->large < load->streams);
            cr_assert(load->memory_reserved <= load->memory_limit && load->suspects <= 1);
        }
        park_next();
        const sched_entry *const ending =
            loads[random_between(0, COUNT_OF(loads) - 1)].running[random_between(0, 3)];
        if (ending != NULL) {
            release(ending);
            unfinished--;
        }
    }
    cr_assert(ada.running == 0 && ada.waiting == 0 && loads[0].memory_reserved == 0);
}

Test(scheduler, jobs_on_gpus_and_the_cpu_share_the_hosts_memory)
{
    const sched_entry *const on_cpu = add((sched_entry){.share = &ada_on_cpu, .memory_bytes = 40});
    cr_assert(start_next() == on_cpu);
    const sched_entry *const greedy = add((sched_entry){.memory_bytes = 1, .host_bytes = 50});
    const sched_entry *const modest = add((sched_entry){.share = &bob, .memory_bytes = 1, .host_bytes = 20});
    cr_assert(start_next() == modest);
    cr_assert_null(start_next());
    release(on_cpu);
    cr_assert(start_next() == greedy);

    const sched_entry *const later = add((sched_entry){.share = &ada_on_cpu, .memory_bytes = 1});
    cr_assert_null(start_next());
    release(modest);
    cr_assert(start_next() == later);
}

static void assert_obstacle(const sched_entry *held, obstacle expected, int expected_device)
{
    int device = -1;
    assert_count(scheduler_find_obstacle(held, loads, COUNT_OF(loads), &device), expected);
    assert_count(device, expected_device);
}

Test(scheduler, the_obstacle_is_that_of_the_device_where_a_job_is_nearest_to_starting)
{
    const sched_entry *const holder = add((sched_entry){.memory_bytes = 60});
    start_next();
    const sched_entry *const large = add((sched_entry){.memory_bytes = 60});
    const sched_entry *const modest = add((sched_entry){.memory_bytes = 50});
    loads[1].ready = true;
    assert_obstacle(large, OBSTACLE_RESERVED_MEMORY, 0);
    assert_obstacle(modest, OBSTACLE_TURN, 1);
    release(holder);
    loads[0].memory_available = 59;
    assert_obstacle(large, OBSTACLE_EXTERNAL_MEMORY, 0);
    loads[0].ready = false;
    assert_obstacle(large, OBSTACLE_DEVICE_DOWN, 0);
    loads[0].type = loads[1].type = BACKEND_CPU;
    assert_obstacle(large, OBSTACLE_NO_DEVICE, -1);
}

static void overrun_all(void)
{
    for (int stream = 0; stream < loads[0].streams; stream++) {
        scheduler_mark_overrun(&loads[0], stream);
    }
}

Test(scheduler, jobs_that_only_seemed_small_give_the_last_stream_to_another_user_and_leave_it_free)
{
    const sched_entry *latest = NULL;
    for (int i = 0; i < 9; i++) {
        add((sched_entry){.small = true});
    }
    for (int stream = 0; stream < loads[0].streams; stream++) {
        now += 0.01;
        latest = start_next();
    }
    overrun_all();
    cr_assert_null(park_next(), "no work is lost for her own jobs' sake");

    const sched_entry *const bobs = add((sched_entry){.share = &bob, .small = true});
    cr_assert(start_next() == NULL && park_next() == latest && start_next() == bobs);
    release(bobs);
    cr_assert(start_next() == NULL && park_next() == NULL);
    const sched_entry *const urgent = add((sched_entry){.small = true, .priority = 1});
    cr_assert(start_next() == urgent);
}

Test(scheduler, a_large_job_that_is_slow_to_leave_does_not_delay_the_freeing_of_the_last_stream)
{
    loads[0].streams = 2;
    sched_entry *const slow = add((sched_entry){0});
    sched_entry *const overrunning = add((sched_entry){.small = true});
    cr_assert(start_next() == slow && start_next() == overrunning);
    scheduler_mark_overrun(&loads[0], 1);
    slow->is_stopping = true;
    add((sched_entry){.share = &bob, .small = true});
    cr_assert(scheduler_pick_to_park(&waiting, loads, COUNT_OF(loads), now) == overrunning);
    overrunning->is_stopping = true;
    cr_assert_null(park_next());
}

Test(scheduler, small_exclusive_jobs_leave_the_last_stream_to_others)
{
    for (int i = 0; i < 4; i++) {
        add((sched_entry){.small = true, .is_exclusive = true});
        cr_assert((start_next() != NULL) == (i < 3));
    }
    const sched_entry *const bobs = add((sched_entry){.share = &bob, .small = true, .is_exclusive = true});
    cr_assert(start_next() == bobs);
}

Test(scheduler, nothing_is_parked_for_a_small_job_that_would_not_be_given_the_stream)
{
    loads[0].streams = 5;
    for (int i = 0; i < 4; i++) {
        add((sched_entry){.share = &bob});
        start_next();
    }
    add((sched_entry){.small = true});
    start_next();
    scheduler_mark_overrun(&loads[0], 4);
    add((sched_entry){.small = true});
    now += 1;
    cr_assert_null(park_next());
}
