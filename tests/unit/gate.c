/* Threads take turns at a gate, and charge it for time that they only pretend to take. */
#include "gpu/worker/gate.h"
#include "tests/support/checks.h"

enum {
    TURNS = 2000
};

typedef struct {
    gate_pass pass;
    double slice_seconds;
    double had_seconds;
    pthread_t thread;
} contender;

static gate entrance;
static atomic_int is_over;
static int turns_taken; /* by whoever has the turn */

static void *contend(void *context)
{
    contender *const self = context;
    for (gate_enter(&entrance, &self->pass, PASS_TURN, &is_over); !is_over;
         gate_enter(&entrance, &self->pass, PASS_TURN, &is_over)) {
        self->had_seconds += self->slice_seconds;
        gate_charge(&entrance, &self->pass, self->slice_seconds);
        is_over = ++turns_taken == TURNS;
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
    contender all[] = {{{.user = 1}, .slice_seconds = 0.003},
                       {{.user = 2}, .slice_seconds = 0.01},
                       {{.user = 2}, .slice_seconds = 0.01},
                       {{.user = 2}, .slice_seconds = 0.04}};
    run_contest(all, 4);
    cr_assert_float_eq(all[0].had_seconds, all[1].had_seconds + all[2].had_seconds + all[3].had_seconds,
                       0.05);
    cr_assert_float_eq(all[1].had_seconds, all[2].had_seconds, 0.011);
}

Test(gate, priority_counts_only_among_one_users_jobs, .timeout = 120)
{
    contender all[] = {{{.user = 1, .priority = -5}, .slice_seconds = 0.01},
                       {{.user = 2}, .slice_seconds = 0.01},
                       {{.user = 2, .priority = 5}, .slice_seconds = 0.01}};
    run_contest(all, 3);
    cr_assert_float_eq(all[0].had_seconds, all[2].had_seconds, 0.011);
    cr_assert_eq(all[1].had_seconds, 0);
}
