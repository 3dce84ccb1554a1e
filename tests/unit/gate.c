/* Threads take turns at a gate, and charge it for time that they only pretend to take. */
#include "gpu/runtime/gate.h"
#include "tests/support/checks.h"

enum {
    TURNS = 2000
};

typedef struct {
    gate_pass pass;
    pass_type type;
    double slice_seconds; /* on the host, for any type but PASS_TURN */
    double had_seconds;
    pthread_t thread;
} contender;

static gate entrance;
static atomic_int is_over;
static atomic_int turns_taken;
static atomic_int users_of_device;
static atomic_bool was_exclusive_disturbed;

static void *contend(void *context)
{
    contender *const self = context;
    for (gate_enter(&entrance, &self->pass, self->type, &is_over); !is_over;
         gate_enter(&entrance, &self->pass, self->type, &is_over)) {
        const bool had_company = users_of_device++ > 0;
        self->had_seconds += self->slice_seconds;
        (self->type == PASS_TURN ? gate_charge : gate_charge_host)(&entrance, &self->pass,
                                                                   self->slice_seconds);
        const bool has_company = --users_of_device > 0;
        if (self->type == PASS_ALONE && (had_company || has_company) && !is_over) {
            was_exclusive_disturbed = true;
        }
        if (++turns_taken >= TURNS) {
            is_over = true;
        }
    }
    gate_leave(&entrance, &self->pass);
    return NULL;
}

static int count_in_line(void)
{
    int count = 0;
    pthread_mutex_lock(&entrance.mutex);
    for (const gate_pass *one = TAILQ_FIRST(&entrance.line); one != NULL; one = TAILQ_NEXT(one, link)) {
        count++;
    }
    pthread_mutex_unlock(&entrance.mutex);
    return count;
}

/* They are held at the gate until all have come. */
static void run_contest(contender *all, int count)
{
    gate_pass starter = {.user = 99};
    gate_init(&entrance);
    gate_enter(&entrance, &starter, PASS_ALONE, &is_over);
    for (int i = 0; i < count; i++) {
        pthread_create(&all[i].thread, NULL, contend, &all[i]);
    }
    while (count_in_line() <= count) {
        pause_briefly("the threads");
    }
    gate_leave(&entrance, &starter);
    for (int i = 0; i < count; i++) {
        pthread_join(all[i].thread, NULL);
    }
}

Test(gate, users_get_equal_time_whatever_their_jobs_and_slices, .timeout = 120)
{
    contender all[] = {{{.user = 1}, .type = PASS_TURN, .slice_seconds = 0.003},
                       {{.user = 2}, .type = PASS_TURN, .slice_seconds = 0.01},
                       {{.user = 2}, .type = PASS_TURN, .slice_seconds = 0.01},
                       {{.user = 2}, .type = PASS_TURN, .slice_seconds = 0.04}};
    run_contest(all, 4);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds + all[2].had_seconds + all[3].had_seconds,
                       0.05);
    cr_assert_float_eq(all[1].had_seconds, all[2].had_seconds, 0.011);
}

Test(gate, priority_counts_only_among_one_users_jobs, .timeout = 120)
{
    contender all[] = {{{.user = 1, .priority = -5}, .type = PASS_TURN, .slice_seconds = 0.01},
                       {{.user = 2}, .type = PASS_TURN, .slice_seconds = 0.01},
                       {{.user = 2, .priority = 5}, .type = PASS_TURN, .slice_seconds = 0.01}};
    run_contest(all, 3);
    cr_assert_float_eq(all[0].had_seconds, all[2].had_seconds, 0.011);
    cr_assert_eq(all[1].had_seconds, 0);
}

static void contest_with_exclusive_jobs(pass_type others)
{
    contender all[] = {{{.user = 1}, .type = others, .slice_seconds = 0.01},
                       {{.user = 2}, .type = PASS_ALONE, .slice_seconds = 0.05},
                       {{.user = 2}, .type = PASS_ALONE, .slice_seconds = 0.05},
                       {{.user = 2}, .type = PASS_ALONE, .slice_seconds = 0.05}};
    run_contest(all, 4);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds + all[2].had_seconds + all[3].had_seconds,
                       0.061);
    cr_assert(!was_exclusive_disturbed);
}

Test(gate, exclusive_jobs_leave_half_the_time_to_anothers_slices, .timeout = 120)
{
    contest_with_exclusive_jobs(PASS_TURN);
}

Test(gate, exclusive_jobs_and_anothers_work_on_the_host_do_not_starve_each_other, .timeout = 120)
{
    contest_with_exclusive_jobs(PASS_BESIDE);
}

Test(gate, a_lone_users_exclusive_job_is_alone_and_comes_round_in_order, .timeout = 120)
{
    contender all[] = {{{.user = 1}, .type = PASS_ALONE, .slice_seconds = 1},
                       {{.user = 1, .priority = 5}, .type = PASS_TURN, .slice_seconds = 1},
                       {{.user = 1}, .type = PASS_BESIDE, .slice_seconds = 1}};
    run_contest(all, 3);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds, 1.1);
    cr_assert(!was_exclusive_disturbed);
}

/* A pass that is summoned does not wait, so this tells whether it would have to. */
static bool is_admitted_at_once(gate_pass *pass, pass_type type)
{
    static const atomic_int SUMMONED = 1;
    gate_enter(&entrance, pass, type, &SUMMONED);
    return pass->is_admitted;
}

Test(gate, a_user_who_is_owed_time_keeps_it_while_waiting_for_the_disk)
{
    gate_pass saving = {.user = 1};
    gate_pass exclusive = {.user = 2};
    gate_init(&entrance);
    gate_step_aside(&entrance, &saving);
    cr_assert(is_admitted_at_once(&exclusive, PASS_ALONE));
    gate_charge(&entrance, &exclusive, 1);
    cr_assert(!is_admitted_at_once(&exclusive, PASS_ALONE));
    cr_assert(is_admitted_at_once(&(gate_pass){.user = 2}, PASS_TURN));
}
