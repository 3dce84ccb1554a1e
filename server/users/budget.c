#include "server/users/budget.h"

#include <stddef.h>

static bool has_room(const budget *self, const budget_claim *claim)
{
    const int64_t own = claim->account->held;
    const bool is_exempt = own < self->min_share && claim->bytes <= self->max_exempt;
    return own < self->share && (self->held < self->limit || is_exempt);
}

static void join_queue(budget *self, budget_claim *claim)
{
    budget_account *const account = claim->account;
    if (TAILQ_EMPTY(&self->round_robin)) {
        TAILQ_INIT(&self->round_robin);
    }
    if (TAILQ_EMPTY(&account->waiting)) {
        TAILQ_INIT(&account->waiting);
        TAILQ_INSERT_TAIL(&self->round_robin, account, link);
    }
    TAILQ_INSERT_TAIL(&account->waiting, claim, link);
    claim->state = CLAIM_WAITING;
    self->waiting_count++;
}

/* Also moves its user to the back of the round-robin. */
static void leave_queue(budget *self, budget_claim *claim)
{
    budget_account *const account = claim->account;
    TAILQ_REMOVE(&account->waiting, claim, link);
    TAILQ_REMOVE(&self->round_robin, account, link);
    if (!TAILQ_EMPTY(&account->waiting)) {
        TAILQ_INSERT_TAIL(&self->round_robin, account, link);
    }
    claim->state = CLAIM_IDLE;
    self->waiting_count--;
}

static budget_claim *next_to_decide(const budget *self)
{
    const budget_account *account = NULL;
    TAILQ_FOREACH (account, &self->round_robin, link) {
        budget_claim *const first = TAILQ_FIRST(&account->waiting);
        if (self->is_closed || has_room(self, first)) {
            return first;
        }
    }
    return NULL;
}

static void add_held(const budget_claim *claim, int64_t bytes)
{
    claim->source->held += bytes;
    claim->account->held += bytes;
}

/* A callback may re-enter this. The outer loop then does the work, so that a long queue needs no deep stack.
 */
static void serve(budget *self)
{
    if (self->is_serving) {
        return;
    }
    self->is_serving = true;
    for (budget_claim *claim = next_to_decide(self); claim != NULL; claim = next_to_decide(self)) {
        const bool is_granted = has_room(self, claim);
        leave_queue(self, claim);
        if (is_granted) {
            claim->state = CLAIM_GRANTED;
            add_held(claim, claim->bytes);
        }
        claim->on_decided(claim->context, is_granted);
    }
    self->is_serving = false;
}

void budget_acquire(budget_claim *claim)
{
    join_queue(claim->source, claim);
    serve(claim->source);
}

void budget_adjust(budget_claim *claim, int64_t bytes)
{
    if (claim->state == CLAIM_GRANTED) {
        add_held(claim, bytes - claim->bytes);
        claim->bytes = bytes;
        serve(claim->source);
    }
}

void budget_release(budget_claim *claim)
{
    if (claim->state == CLAIM_IDLE) {
        return;
    }
    if (claim->state == CLAIM_WAITING) {
        leave_queue(claim->source, claim);
    } else {
        claim->state = CLAIM_IDLE;
        add_held(claim, -claim->bytes);
    }
    serve(claim->source);
}

void budget_close(budget *self)
{
    self->is_closed = true;
    serve(self);
}
