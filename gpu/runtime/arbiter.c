#include "gpu/runtime/arbiter.h"

#include <math.h>
#include <stddef.h>

/* How far light work may take its user ahead of one who waits: some slices, so that it seldom has to. */
static const double LEAD_SECONDS = 0.1;

static double clock_of(const arbiter *turns, int64_t user)
{
    for (int i = 0; i < ARBITER_ACCOUNTS; i++) {
        if (turns->accounts[i].user == user) {
            return fmax(turns->accounts[i].clock, turns->clock);
        }
    }
    return turns->clock;
}

static arbiter_account *account_of(arbiter *turns, int64_t user)
{
    arbiter_account *hindmost = turns->accounts;
    for (arbiter_account *one = turns->accounts; one < turns->accounts + ARBITER_ACCOUNTS; one++) {
        if (one->user == user) {
            return one;
        }
        hindmost = one->clock < hindmost->clock ? one : hindmost;
    }
    *hindmost = (arbiter_account){user, 0};
    return hindmost;
}

static bool goes_before(const arbiter *turns, const arbiter_client *later, const arbiter_client *earlier)
{
    return later->user == earlier->user ? later->priority > earlier->priority
                                        : clock_of(turns, later->user) < clock_of(turns, earlier->user);
}

/* The order that decides which passes an exclusive one waits for. */
static bool ranks_before(const arbiter *turns, const arbiter_client *one, const arbiter_client *other)
{
    const double mine = clock_of(turns, one->user);
    const double theirs = clock_of(turns, other->user);
    return mine != theirs ? mine < theirs : one->arrival < other->arrival;
}

static bool must_await_disk(const arbiter *turns, const arbiter_client *exclusive)
{
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        if (one->type == ACCESS_DISK_WAIT && clock_of(turns, one->user) < clock_of(turns, exclusive->user)) {
            return true;
        }
    }
    return false;
}

/* The exclusive pass that has the device, or is next to; or NULL. One that waits for a disk holds up nobody.
 */
static arbiter_client *next_exclusive(const arbiter *turns)
{
    arbiter_client *first = NULL;
    arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        if (one->type == ACCESS_EXCLUSIVE && one->is_admitted) {
            return one;
        }
        if (one->type == ACCESS_EXCLUSIVE && (first == NULL || ranks_before(turns, one, first))) {
            first = one;
        }
    }
    return first != NULL && !must_await_disk(turns, first) ? first : NULL;
}

static bool is_held_up(const arbiter *turns, const arbiter_client *pass, const arbiter_client *exclusive)
{
    return exclusive != NULL && !pass->is_admitted &&
           (exclusive->is_admitted || ranks_before(turns, exclusive, pass));
}

/* The pass that has the turn, or should. */
static arbiter_client *next_turn(const arbiter *turns, const arbiter_client *exclusive)
{
    arbiter_client *best = NULL;
    arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        if (one->type != ACCESS_TURN || is_held_up(turns, one, exclusive)) {
            continue;
        }
        if (one->is_admitted) {
            return one;
        }
        best = best == NULL || goes_before(turns, one, best) ? one : best;
    }
    return best;
}

static void give_turn(arbiter *turns, arbiter_client *pass)
{
    if (pass != NULL && !pass->is_admitted) {
        pass->is_admitted = true;
        turns->clock = clock_of(turns, pass->user);
    }
}

static void admit(arbiter *turns)
{
    arbiter_client *const exclusive = next_exclusive(turns);
    arbiter_client *const turn = next_turn(turns, exclusive);
    give_turn(turns, turn);
    bool is_in_use = turn != NULL;
    arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        if (one->type == ACCESS_SHARED && !is_held_up(turns, one, exclusive)) {
            one->is_admitted |= turn == NULL || turn->user == one->user ||
                                clock_of(turns, one->user) <= turns->clock + LEAD_SECONDS;
            is_in_use = true;
        }
    }
    if (!is_in_use) {
        give_turn(turns, exclusive);
    }
    pthread_cond_broadcast(&turns->changed);
}

static void step_out(arbiter *turns, arbiter_client *pass)
{
    if (pass->is_in_line) {
        TAILQ_REMOVE(&turns->line, pass, link);
    }
    pass->is_in_line = false;
    pass->is_admitted = false;
}

static void go_to_back(arbiter *turns, arbiter_client *pass, access_mode type)
{
    step_out(turns, pass);
    pass->type = type;
    pass->arrival = ++turns->arrivals;
    pass->is_in_line = true;
    TAILQ_INSERT_TAIL(&turns->line, pass, link);
    admit(turns);
}

void arbiter_init(arbiter *turns)
{
    *turns = (arbiter){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&turns->line);
}

/* In one step, or a job between two of its slices would be passed over by every user who is ahead of it. */
void arbiter_acquire(arbiter *turns, arbiter_client *pass, access_mode type, const atomic_int *summoned)
{
    pthread_mutex_lock(&turns->mutex);
    go_to_back(turns, pass, type);
    while (!pass->is_admitted && atomic_load(summoned) == 0) {
        pthread_cond_wait(&turns->changed, &turns->mutex);
    }
    if (!pass->is_admitted) {
        step_out(turns, pass); /* so that it is given no turn while it winds up */
        admit(turns);
    }
    pthread_mutex_unlock(&turns->mutex);
}

void arbiter_release(arbiter *turns, arbiter_client *pass)
{
    pthread_mutex_lock(&turns->mutex);
    step_out(turns, pass);
    admit(turns);
    pthread_mutex_unlock(&turns->mutex);
}

void arbiter_wait_for_disk(arbiter *turns, arbiter_client *pass)
{
    pthread_mutex_lock(&turns->mutex);
    go_to_back(turns, pass, ACCESS_DISK_WAIT);
    pthread_mutex_unlock(&turns->mutex);
}

/* Whether some pass wants the device in a way that `pass`, by using it, delays. */
static bool is_contested(const arbiter *turns, const arbiter_client *pass)
{
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        const bool fills_device = one->type == ACCESS_TURN || one->type == ACCESS_EXCLUSIVE;
        if (pass->type == ACCESS_EXCLUSIVE ? one->user != pass->user : fills_device) {
            return true;
        }
    }
    return false;
}

/* While the device is not contested, nobody runs up a debt. */
static void charge(arbiter *turns, const arbiter_client *pass, double seconds)
{
    const double clock = clock_of(turns, pass->user);
    account_of(turns, pass->user)->clock = clock + seconds;
    if (!is_contested(turns, pass)) {
        turns->clock = clock;
    }
}

void arbiter_charge(arbiter *turns, const arbiter_client *pass, double seconds)
{
    pthread_mutex_lock(&turns->mutex);
    charge(turns, pass, seconds);
    pthread_mutex_unlock(&turns->mutex);
}

void arbiter_charge_host(arbiter *turns, const arbiter_client *pass, double seconds)
{
    pthread_mutex_lock(&turns->mutex);
    bool counts = pass->type == ACCESS_EXCLUSIVE;
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        counts |= one->type == ACCESS_EXCLUSIVE && !one->is_admitted && one->user != pass->user;
    }
    if (counts) {
        charge(turns, pass, seconds);
    }
    pthread_mutex_unlock(&turns->mutex);
}

bool arbiter_has_other_user(arbiter *turns, const arbiter_client *pass)
{
    bool found = false;
    pthread_mutex_lock(&turns->mutex);
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &turns->line, link) {
        found |= one->user != pass->user && one->type != ACCESS_DISK_WAIT;
    }
    pthread_mutex_unlock(&turns->mutex);
    return found;
}

void arbiter_wake(arbiter *turns)
{
    /* Under the mutex, or a waiter could see no summons, miss this, and then sleep. */
    pthread_mutex_lock(&turns->mutex);
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->mutex);
}
