/* Threads take turns at an arbiter, and charge it for time that they only pretend to take. */
#include "gpu/runtime/arbiter.h"
#include "tests/support/checks.h"

enum {
    TURNS = 2000
};

typedef struct {
    arbiter_client client;
    access_mode type;
    double slice_seconds; /* on the host, for any type but ACCESS_TURN */
    double had_seconds;
    pthread_t thread;
} contender;

static arbiter turns;
static atomic_int is_over;
static atomic_int turns_taken;
static atomic_int users_of_device;
static atomic_bool was_exclusive_disturbed;

static void *contend(void *context)
{
    contender *const self = context;
    for (arbiter_acquire(&turns, &self->client, self->type, &is_over); !is_over;
         arbiter_acquire(&turns, &self->client, self->type, &is_over)) {
        const bool had_company = users_of_device++ > 0;
        self->had_seconds += self->slice_seconds;
        (self->type == ACCESS_TURN ? arbiter_charge : arbiter_charge_host)(&turns, &self->client,
                                                                           self->slice_seconds);
        const bool has_company = --users_of_device > 0;
        if (self->type == ACCESS_EXCLUSIVE && (had_company || has_company) && !is_over) {
            was_exclusive_disturbed = true;
        }
        if (++turns_taken >= TURNS) {
            is_over = true;
        }
    }
    arbiter_release(&turns, &self->client);
    return NULL;
}

static int count_queued(void)
{
    int count = 0;
    pthread_mutex_lock(&turns.mutex);
    for (const arbiter_client *one = TAILQ_FIRST(&turns.queue); one != NULL; one = TAILQ_NEXT(one, link)) {
        count++;
    }
    pthread_mutex_unlock(&turns.mutex);
    return count;
}

/* They are held at the arbiter until all have come. */
static void run_contest(contender *all, int count)
{
    arbiter_client starter = {.user = 99};
    arbiter_init(&turns);
    arbiter_acquire(&turns, &starter, ACCESS_EXCLUSIVE, &is_over);
    for (int i = 0; i < count; i++) {
        pthread_create(&all[i].thread, NULL, contend, &all[i]);
    }
    while (count_queued() <= count) {
        pause_briefly("the threads");
    }
    arbiter_release(&turns, &starter);
    for (int i = 0; i < count; i++) {
        pthread_join(all[i].thread, NULL);
    }
}

Test(arbiter, users_get_equal_time_whatever_their_jobs_and_slices, .timeout = 120)
{
    contender all[] = {{{.user = 1}, .type = ACCESS_TURN, .slice_seconds = 0.003},
                       {{.user = 2}, .type = ACCESS_TURN, .slice_seconds = 0.01},
                       {{.user = 2}, .type = ACCESS_TURN, .slice_seconds = 0.01},
                       {{.user = 2}, .type = ACCESS_TURN, .slice_seconds = 0.04}};
    run_contest(all, 4);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds + all[2].had_seconds + all[3].had_seconds,
                       0.05);
    cr_assert_float_eq(all[1].had_seconds, all[2].had_seconds, 0.011);
}

Test(arbiter, priority_counts_only_among_one_users_jobs, .timeout = 120)
{
    contender all[] = {{{.user = 1, .priority = -5}, .type = ACCESS_TURN, .slice_seconds = 0.01},
                       {{.user = 2}, .type = ACCESS_TURN, .slice_seconds = 0.01},
                       {{.user = 2, .priority = 5}, .type = ACCESS_TURN, .slice_seconds = 0.01}};
    run_contest(all, 3);
    cr_assert_float_eq(all[0].had_seconds, all[2].had_seconds, 0.011);
    cr_assert_eq(all[1].had_seconds, 0);
}

static void contest_with_exclusive_jobs(access_mode others)
{
    contender all[] = {{{.user = 1}, .type = others, .slice_seconds = 0.01},
                       {{.user = 2}, .type = ACCESS_EXCLUSIVE, .slice_seconds = 0.05},
                       {{.user = 2}, .type = ACCESS_EXCLUSIVE, .slice_seconds = 0.05},
                       {{.user = 2}, .type = ACCESS_EXCLUSIVE, .slice_seconds = 0.05}};
    run_contest(all, 4);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds + all[2].had_seconds + all[3].had_seconds,
                       0.061);
    cr_assert(!was_exclusive_disturbed);
}

Test(arbiter, exclusive_jobs_leave_half_the_time_to_anothers_slices, .timeout = 120)
{
    contest_with_exclusive_jobs(ACCESS_TURN);
}

Test(arbiter, exclusive_jobs_and_anothers_work_on_the_host_do_not_starve_each_other, .timeout = 120)
{
    contest_with_exclusive_jobs(ACCESS_SHARED);
}

Test(arbiter, a_lone_users_exclusive_job_is_alone_and_comes_round_in_order, .timeout = 120)
{
    contender all[] = {{{.user = 1}, .type = ACCESS_EXCLUSIVE, .slice_seconds = 1},
                       {{.user = 1, .priority = 5}, .type = ACCESS_TURN, .slice_seconds = 1},
                       {{.user = 1}, .type = ACCESS_SHARED, .slice_seconds = 1}};
    run_contest(all, 3);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds, 1.1);
    cr_assert(!was_exclusive_disturbed);
}

/* A client that is interrupted does not wait, so this tells whether it would have to. */
static bool is_admitted_at_once(arbiter_client *client, access_mode type)
{
    static const atomic_int INTERRUPTED = 1;
    arbiter_acquire(&turns, client, type, &INTERRUPTED);
    return client->is_admitted;
}

Test(arbiter, a_user_who_is_owed_time_keeps_it_while_waiting_for_the_disk)
{
    arbiter_client saving = {.user = 1};
    arbiter_client exclusive = {.user = 2};
    arbiter_init(&turns);
    arbiter_suspend(&turns, &saving);
    cr_assert(is_admitted_at_once(&exclusive, ACCESS_EXCLUSIVE));
    arbiter_charge(&turns, &exclusive, 1);
    cr_assert(!is_admitted_at_once(&exclusive, ACCESS_EXCLUSIVE));
    cr_assert(is_admitted_at_once(&(arbiter_client){.user = 2}, ACCESS_TURN));
}
