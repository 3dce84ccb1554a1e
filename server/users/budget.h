/*
 * A number of bytes that users share. A claim is granted while its user holds less than their share and all
 * users together hold less than the limit. One claim may therefore overshoot either, and none is too large
 * ever to be granted. Other claims wait: first in, first out for each user, and round-robin among users.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef struct budget_claim budget_claim;

/* One user's part in one budget. Start with {0}. */
typedef struct budget_account {
    int64_t held;
    TAILQ_HEAD(, budget_claim) waiting;
    TAILQ_ENTRY(budget_account) link;
} budget_account;

typedef struct {
    int64_t limit;
    int64_t share;

    /* A user who holds less than this is granted a claim of up to `max_exempt` even beyond the limit. */
    int64_t min_share;
    int64_t max_exempt;

    /* Start with 0. */
    int64_t held;
    int64_t waiting_count;
    TAILQ_HEAD(, budget_account) round_robin; /* the accounts with claims waiting */
    bool is_serving;
    bool is_closed;
} budget;

struct budget_claim {
    /* Given. `on_decided` may be called before budget_acquire returns, and may use any of these functions. */
    budget *source;
    budget_account *account;
    int64_t bytes;
    void (*on_decided)(void *context, bool is_granted);
    void *context;

    enum {
        CLAIM_IDLE,
        CLAIM_WAITING,
        CLAIM_GRANTED
    } state;
    TAILQ_ENTRY(budget_claim) link;
};

/* The claim must be idle. */
void budget_acquire(budget_claim *claim);

/* Adjusts a granted claim to what is really held, without waiting. Any other is left as it is. */
void budget_adjust(budget_claim *claim, int64_t bytes);

/* Makes any claim idle. One that was waiting is not called back. */
void budget_release(budget_claim *claim);

/* From now on, a claim that would wait is refused. */
void budget_close(budget *self);
