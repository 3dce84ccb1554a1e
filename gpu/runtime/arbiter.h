/*
 * Decides which running job may use the device now: fair queueing by user.
 *
 * Each user has a virtual time, which advances by the device time that they use. The next turn goes to the
 * user whose time is lowest, and among that user's jobs to the highest priority, round-robin. Light work
 * goes ahead at once, unless its user is well ahead of one who waits for a turn.
 *
 * An exclusive job waits for users who are behind its own, and for its user's earlier requests, and holds up
 * all others. Its user pays for the whole time that it has the device, so the others catch up before the
 * next one starts.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef enum {
    ACCESS_SHARED,    /* light work, beside any other */
    ACCESS_TURN,      /* a slice that fills the device: one at a time */
    ACCESS_EXCLUSIVE, /* a job that has the device to itself */
    ACCESS_SUSPENDED  /* host work, or a wait for the disk; see arbiter_suspend */
} access_mode;

/* One running job. Set `user` and `priority`, and zero the rest. */
typedef struct arbiter_client {
    int64_t user;
    int priority;

    access_mode mode;
    uint64_t arrival; /* its number among the arbiter's `arrivals` */
    bool is_queued;
    bool is_admitted;
    TAILQ_ENTRY(arbiter_client) link;
} arbiter_client;

enum {
    ARBITER_ACCOUNTS = 128 /* well above the streams: the account that is furthest behind is evicted */
};

typedef struct {
    int64_t user;
    double virtual_time;
} arbiter_account;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, arbiter_client) queue;
    uint64_t arrivals;

    /* Of the user who last took a turn. Nobody's counts as lower, so idling earns no credit. */
    double virtual_time;
    arbiter_account accounts[ARBITER_ACCOUNTS];
} arbiter;

void arbiter_init(arbiter *self);

/*
 * Gives up any access that the client has, and goes to the back of the queue. Then waits for the device, or
 * until `interrupt` is not 0. Either way, arbiter_release must follow in the end.
 */
void arbiter_acquire(arbiter *self, arbiter_client *client, access_mode mode, const atomic_int *interrupt);
void arbiter_release(arbiter *self, arbiter_client *client);

/*
 * Gives up the device, but stays in the queue. Only an exclusive job of a user who is ahead still waits for
 * this client; otherwise one such job would run between every two blocks of a checkpoint.
 */
void arbiter_suspend(arbiter *self, arbiter_client *client);

/* Adds device time to the virtual time of the client's user. */
void arbiter_charge(arbiter *self, const arbiter_client *client, double seconds);

/* The same for time on the host, which counts only where it keeps another user off the device. */
void arbiter_charge_host(arbiter *self, const arbiter_client *client, double seconds);

/* Whether another user has or wants the device. */
bool arbiter_has_other_user(arbiter *self, const arbiter_client *client);

/* Makes the clients that wait read their `interrupt` again. */
void arbiter_wake(arbiter *self);
