#include "gpu/runtime/gate.h"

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

/* The order that decides which passes an exclusive one waits for. */
static bool ranks_before(const gate *entrance, const gate_pass *one, const gate_pass *other)
{
    const double mine = clock_of(entrance, one->user);
    const double theirs = clock_of(entrance, other->user);
    return mine != theirs ? mine < theirs : one->arrival < other->arrival;
}

static bool must_await_disk(const gate *entrance, const gate_pass *exclusive)
{
    const gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        if (one->type == PASS_ASIDE && clock_of(entrance, one->user) < clock_of(entrance, exclusive->user)) {
            return true;
        }
    }
    return false;
}

/* The exclusive pass that has the device, or is next to; or NULL. One that waits for a disk holds up nobody.
 */
static gate_pass *next_exclusive(const gate *entrance)
{
    gate_pass *first = NULL;
    gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        if (one->type == PASS_ALONE && one->is_admitted) {
            return one;
        }
        if (one->type == PASS_ALONE && (first == NULL || ranks_before(entrance, one, first))) {
            first = one;
        }
    }
    return first != NULL && !must_await_disk(entrance, first) ? first : NULL;
}

static bool is_held_up(const gate *entrance, const gate_pass *pass, const gate_pass *exclusive)
{
    return exclusive != NULL && !pass->is_admitted &&
           (exclusive->is_admitted || ranks_before(entrance, exclusive, pass));
}

/* The pass that has the turn, or should. */
static gate_pass *next_turn(const gate *entrance, const gate_pass *exclusive)
{
    gate_pass *best = NULL;
    gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        if (one->type != PASS_TURN || is_held_up(entrance, one, exclusive)) {
            continue;
        }
        if (one->is_admitted) {
            return one;
        }
        best = best == NULL || goes_before(entrance, one, best) ? one : best;
    }
    return best;
}

static void give_turn(gate *entrance, gate_pass *pass)
{
    if (pass != NULL && !pass->is_admitted) {
        pass->is_admitted = true;
        entrance->clock = clock_of(entrance, pass->user);
    }
}

static void admit(gate *entrance)
{
    gate_pass *const exclusive = next_exclusive(entrance);
    gate_pass *const turn = next_turn(entrance, exclusive);
    give_turn(entrance, turn);
    bool is_in_use = turn != NULL;
    gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        if (one->type == PASS_BESIDE && !is_held_up(entrance, one, exclusive)) {
            one->is_admitted |= turn == NULL || turn->user == one->user ||
                                clock_of(entrance, one->user) <= entrance->clock + LEAD_SECONDS;
            is_in_use = true;
        }
    }
    if (!is_in_use) {
        give_turn(entrance, exclusive);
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

static void go_to_back(gate *entrance, gate_pass *pass, pass_type type)
{
    step_out(entrance, pass);
    pass->type = type;
    pass->arrival = ++entrance->arrivals;
    pass->is_in_line = true;
    TAILQ_INSERT_TAIL(&entrance->line, pass, link);
    admit(entrance);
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
    go_to_back(entrance, pass, type);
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

void gate_step_aside(gate *entrance, gate_pass *pass)
{
    pthread_mutex_lock(&entrance->mutex);
    go_to_back(entrance, pass, PASS_ASIDE);
    pthread_mutex_unlock(&entrance->mutex);
}

/* Whether some pass wants the device in a way that `pass`, by using it, delays. */
static bool is_contested(const gate *entrance, const gate_pass *pass)
{
    const gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        const bool fills_device = one->type == PASS_TURN || one->type == PASS_ALONE;
        if (pass->type == PASS_ALONE ? one->user != pass->user : fills_device) {
            return true;
        }
    }
    return false;
}

/* While the device is not contested, nobody runs up a debt. */
static void charge(gate *entrance, const gate_pass *pass, double seconds)
{
    const double clock = clock_of(entrance, pass->user);
    account_of(entrance, pass->user)->clock = clock + seconds;
    if (!is_contested(entrance, pass)) {
        entrance->clock = clock;
    }
}

void gate_charge(gate *entrance, const gate_pass *pass, double seconds)
{
    pthread_mutex_lock(&entrance->mutex);
    charge(entrance, pass, seconds);
    pthread_mutex_unlock(&entrance->mutex);
}

void gate_charge_host(gate *entrance, const gate_pass *pass, double seconds)
{
    pthread_mutex_lock(&entrance->mutex);
    bool counts = pass->type == PASS_ALONE;
    const gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        counts |= one->type == PASS_ALONE && !one->is_admitted && one->user != pass->user;
    }
    if (counts) {
        charge(entrance, pass, seconds);
    }
    pthread_mutex_unlock(&entrance->mutex);
}

bool gate_has_other_user(gate *entrance, const gate_pass *pass)
{
    bool found = false;
    pthread_mutex_lock(&entrance->mutex);
    const gate_pass *one = NULL;
    TAILQ_FOREACH (one, &entrance->line, link) {
        found |= one->user != pass->user && one->type != PASS_ASIDE;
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
