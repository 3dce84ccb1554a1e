#include "gpu/worker/gate.h"

#include <math.h>
#include <stddef.h>

/* How far light work may take its user ahead of one who waits: some slices, so that it seldom has to. */
static const double LEAD_SECONDS = 0.1;

static double clock_of(const gate *entrance, int64_t user)
{
    for (int i = 0; i < GATE_ACCOUNTS; i++) {
        if (entrance->accounts[i].user == user) {
            return fmax(entrance->accounts[i].clock, entrance->clock);
        }
    }
    return entrance->clock;
}

static gate_account *account_of(gate *entrance, int64_t user)
{
    gate_account *hindmost = entrance->accounts;
    for (gate_account *one = entrance->accounts; one < entrance->accounts + GATE_ACCOUNTS; one++) {
        if (one->user == user) {
            return one;
        }
        hindmost = one->clock < hindmost->clock ? one : hindmost;
    }
    *hindmost = (gate_account){user, 0};
    return hindmost;
}

static bool goes_before(const gate *entrance, const gate_pass *later, const gate_pass *earlier)
{
    return later->user == earlier->user ? later->priority > earlier->priority
                                        : clock_of(entrance, later->user) < clock_of(entrance, earlier->user);
}

/* The pass that has the turn, or should, among those ahead of any exclusive one. */
static gate_pass *next_turn(const gate *entrance)
{
    gate_pass *best = NULL;
    for (gate_pass *one = TAILQ_FIRST(&entrance->line); one != NULL && one->type != PASS_ALONE;
         one = TAILQ_NEXT(one, link)) {
        if (one->type == PASS_TURN && one->is_admitted) {
            return one;
        }
        if (one->type == PASS_TURN && (best == NULL || goes_before(entrance, one, best))) {
            best = one;
        }
    }
    return best;
}

static void admit(gate *entrance)
{
    gate_pass *const turn = next_turn(entrance);
    if (turn != NULL && !turn->is_admitted) {
        turn->is_admitted = true;
        entrance->clock = clock_of(entrance, turn->user);
    }
    gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        if (one->type == PASS_ALONE) {
            one->is_admitted |= one == TAILQ_FIRST(&entrance->line);
            break;
        }
        if (one->type == PASS_BESIDE) {
            one->is_admitted |= turn == NULL || turn->user == one->user ||
                                clock_of(entrance, one->user) <= entrance->clock + LEAD_SECONDS;
        }
    }
    pthread_cond_broadcast(&entrance->changed);
}

static void step_out(gate *entrance, gate_pass *pass)
{
    if (pass->is_in_line) {
        TAILQ_REMOVE(&entrance->line, pass, link);
    }
    pass->is_in_line = false;
    pass->is_admitted = false;
}

void gate_init(gate *entrance)
{
    *entrance = (gate){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&entrance->line);
}

/* In one step, or a job between two of its slices would be passed over by every user who is ahead of it. */
void gate_enter(gate *entrance, gate_pass *pass, pass_type type, const atomic_int *summoned)
{
    pthread_mutex_lock(&entrance->mutex);
    step_out(entrance, pass);
    pass->type = type;
    pass->is_in_line = true;
    TAILQ_INSERT_TAIL(&entrance->line, pass, link);
    admit(entrance);
    while (!pass->is_admitted && atomic_load(summoned) == 0) {
        pthread_cond_wait(&entrance->changed, &entrance->mutex);
    }
    if (!pass->is_admitted) {
        step_out(entrance, pass); /* so that it is given no turn while it winds up */
        admit(entrance);
    }
    pthread_mutex_unlock(&entrance->mutex);
}

void gate_leave(gate *entrance, gate_pass *pass)
{
    pthread_mutex_lock(&entrance->mutex);
    step_out(entrance, pass);
    admit(entrance);
    pthread_mutex_unlock(&entrance->mutex);
}

/* While nobody wants a turn, nobody runs up a debt. */
void gate_charge(gate *entrance, const gate_pass *pass, double seconds)
{
    pthread_mutex_lock(&entrance->mutex);
    const double clock = clock_of(entrance, pass->user);
    account_of(entrance, pass->user)->clock = clock + seconds;
    if (next_turn(entrance) == NULL) {
        entrance->clock = clock;
    }
    pthread_mutex_unlock(&entrance->mutex);
}

bool gate_has_other_user(gate *entrance, const gate_pass *pass)
{
    bool found = false;
    pthread_mutex_lock(&entrance->mutex);
    const gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        found |= one->user != pass->user;
    }
    pthread_mutex_unlock(&entrance->mutex);
    return found;
}

void gate_wake(gate *entrance)
{
    /* Under the mutex, or a waiter could see no summons, miss this, and then sleep. */
    pthread_mutex_lock(&entrance->mutex);
    pthread_cond_broadcast(&entrance->changed);
    pthread_mutex_unlock(&entrance->mutex);
}
