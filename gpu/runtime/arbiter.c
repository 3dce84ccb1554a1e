#include "gpu/runtime/arbiter.h"

#include <math.h>
#include <stddef.h>

/* How far light work may take its user ahead of one who waits: some slices, so that it seldom has to. */
static const double LEAD_SECONDS = 0.1;

static double virtual_time_of(const arbiter *self, int64_t user)
{
    for (int i = 0; i < ARBITER_ACCOUNTS; i++) {
        if (self->accounts[i].user == user) {
            return fmax(self->accounts[i].virtual_time, self->virtual_time);
        }
    }
    return self->virtual_time;
}

static arbiter_account *account_of(arbiter *self, int64_t user)
{
    arbiter_account *lowest = self->accounts;
    for (arbiter_account *one = self->accounts; one < self->accounts + ARBITER_ACCOUNTS; one++) {
        if (one->user == user) {
            return one;
        }
        lowest = one->virtual_time < lowest->virtual_time ? one : lowest;
    }
    *lowest = (arbiter_account){user, 0};
    return lowest;
}

static bool goes_before(const arbiter *self, const arbiter_client *later, const arbiter_client *earlier)
{
    return later->user == earlier->user
               ? later->priority > earlier->priority
               : virtual_time_of(self, later->user) < virtual_time_of(self, earlier->user);
}

/* The order that decides which clients an exclusive one waits for. */
static bool ranks_before(const arbiter *self, const arbiter_client *one, const arbiter_client *other)
{
    const double mine = virtual_time_of(self, one->user);
    const double theirs = virtual_time_of(self, other->user);
    return mine != theirs ? mine < theirs : one->arrival < other->arrival;
}

static bool must_await_suspended(const arbiter *self, const arbiter_client *exclusive)
{
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        if (one->mode == ACCESS_SUSPENDED &&
            virtual_time_of(self, one->user) < virtual_time_of(self, exclusive->user)) {
            return true;
        }
    }
    return false;
}

/* The exclusive client that has the device or is next, or NULL. While it must wait, it holds up nobody. */
static arbiter_client *next_exclusive(const arbiter *self)
{
    arbiter_client *first = NULL;
    arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        if (one->mode == ACCESS_EXCLUSIVE && one->is_admitted) {
            return one;
        }
        if (one->mode == ACCESS_EXCLUSIVE && (first == NULL || ranks_before(self, one, first))) {
            first = one;
        }
    }
    return first != NULL && !must_await_suspended(self, first) ? first : NULL;
}

static bool is_held_up(const arbiter *self, const arbiter_client *client, const arbiter_client *exclusive)
{
    return exclusive != NULL && !client->is_admitted &&
           (exclusive->is_admitted || ranks_before(self, exclusive, client));
}

/* The client that has the turn, or should. */
static arbiter_client *next_turn(const arbiter *self, const arbiter_client *exclusive)
{
    arbiter_client *best = NULL;
    arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        if (one->mode != ACCESS_TURN || is_held_up(self, one, exclusive)) {
            continue;
        }
        if (one->is_admitted) {
            return one;
        }
        best = best == NULL || goes_before(self, one, best) ? one : best;
    }
    return best;
}

static void give_turn(arbiter *self, arbiter_client *client)
{
    if (client != NULL && !client->is_admitted) {
        client->is_admitted = true;
        self->virtual_time = virtual_time_of(self, client->user);
    }
}

static void admit(arbiter *self)
{
    arbiter_client *const exclusive = next_exclusive(self);
    arbiter_client *const turn = next_turn(self, exclusive);
    give_turn(self, turn);
    bool is_in_use = turn != NULL;
    arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        if (one->mode == ACCESS_SHARED && !is_held_up(self, one, exclusive)) {
            one->is_admitted |= turn == NULL || turn->user == one->user ||
                                virtual_time_of(self, one->user) <= self->virtual_time + LEAD_SECONDS;
            is_in_use = true;
        }
    }
    if (!is_in_use) {
        give_turn(self, exclusive);
    }
    pthread_cond_broadcast(&self->changed);
}

static void dequeue(arbiter *self, arbiter_client *client)
{
    if (client->is_queued) {
        TAILQ_REMOVE(&self->queue, client, link);
    }
    client->is_queued = false;
    client->is_admitted = false;
}

static void requeue(arbiter *self, arbiter_client *client, access_mode mode)
{
    dequeue(self, client);
    client->mode = mode;
    client->arrival = ++self->arrivals;
    client->is_queued = true;
    TAILQ_INSERT_TAIL(&self->queue, client, link);
    admit(self);
}

void arbiter_init(arbiter *self)
{
    *self = (arbiter){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&self->queue);
}

/* Releases and queues under one lock, or users who are ahead would overtake a job between its slices. */
void arbiter_acquire(arbiter *self, arbiter_client *client, access_mode mode, const atomic_int *interrupt)
{
    pthread_mutex_lock(&self->mutex);
    requeue(self, client, mode);
    while (!client->is_admitted && atomic_load(interrupt) == 0) {
        pthread_cond_wait(&self->changed, &self->mutex);
    }
    if (!client->is_admitted) {
        dequeue(self, client); /* so that it is given no turn while it stops */
        admit(self);
    }
    pthread_mutex_unlock(&self->mutex);
}

void arbiter_release(arbiter *self, arbiter_client *client)
{
    pthread_mutex_lock(&self->mutex);
    dequeue(self, client);
    admit(self);
    pthread_mutex_unlock(&self->mutex);
}

void arbiter_suspend(arbiter *self, arbiter_client *client)
{
    pthread_mutex_lock(&self->mutex);
    requeue(self, client, ACCESS_SUSPENDED);
    pthread_mutex_unlock(&self->mutex);
}

/* Whether some client wants the device in a way that `client`, by using it, delays. */
static bool is_contested(const arbiter *self, const arbiter_client *client)
{
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        const bool fills_device = one->mode == ACCESS_TURN || one->mode == ACCESS_EXCLUSIVE;
        if (client->mode == ACCESS_EXCLUSIVE ? one->user != client->user : fills_device) {
            return true;
        }
    }
    return false;
}

/* While the device is not contested, nobody runs up a debt. */
static void charge(arbiter *self, const arbiter_client *client, double seconds)
{
    const double virtual_time = virtual_time_of(self, client->user);
    account_of(self, client->user)->virtual_time = virtual_time + seconds;
    if (!is_contested(self, client)) {
        self->virtual_time = virtual_time;
    }
}

void arbiter_charge(arbiter *self, const arbiter_client *client, double seconds)
{
    pthread_mutex_lock(&self->mutex);
    charge(self, client, seconds);
    pthread_mutex_unlock(&self->mutex);
}

void arbiter_charge_host(arbiter *self, const arbiter_client *client, double seconds)
{
    pthread_mutex_lock(&self->mutex);
    bool counts = client->mode == ACCESS_EXCLUSIVE;
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        counts |= one->mode == ACCESS_EXCLUSIVE && !one->is_admitted && one->user != client->user;
    }
    if (counts) {
        charge(self, client, seconds);
    }
    pthread_mutex_unlock(&self->mutex);
}

bool arbiter_has_other_user(arbiter *self, const arbiter_client *client)
{
    bool found = false;
    pthread_mutex_lock(&self->mutex);
    const arbiter_client *one = NULL;
    TAILQ_FOREACH (one, &self->queue, link) {
        found |= one->user != client->user && one->mode != ACCESS_SUSPENDED;
    }
    pthread_mutex_unlock(&self->mutex);
    return found;
}

void arbiter_wake(arbiter *self)
{
    /* Under the mutex, or a waiter could see no interrupt, miss this broadcast, and then sleep. */
    pthread_mutex_lock(&self->mutex);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}
