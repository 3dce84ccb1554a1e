/*
 * Who may use the device now.
 *
 * Each user has a clock of the device time that they have had. The next turn goes to the user whose clock is
 * furthest behind, and among that user's jobs to the highest priority, round and round. Light work goes
 * ahead at once, unless its user is well ahead of one who wants a turn.
 *
 * An exclusive job waits for users who are behind its own, and for its user's earlier passes, and holds up
 * all others. Its user pays for the whole time that it has the device, so the others catch up before the
 * next.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef enum {
    ACCESS_SHARED,    /* light work */
    ACCESS_TURN,      /* a slice that fills the device: one at a time */
    ACCESS_EXCLUSIVE, /* an exclusive job */
    ACCESS_DISK_WAIT  /* a wait for the disk; see arbiter_wait_for_disk */
} access_mode;

/* Start with {user, priority}. */
typedef struct arbiter_client {
    int64_t user;
    int priority;

    access_mode type;
    uint64_t arrival; /* of the arbiter's `arrivals` */
    bool is_in_line;
    bool is_admitted;
    TAILQ_ENTRY(arbiter_client) link;
} arbiter_client;

enum {
    ARBITER_ACCOUNTS = 128 /* well above the streams: the account that is furthest behind is forgotten */
};

typedef struct {
    int64_t user;
    double clock;
} arbiter_account;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, arbiter_client) line;
    uint64_t arrivals;
    double clock; /* of the user who last took a turn. No other is behind it, so idling earns no credit */
    arbiter_account accounts[ARBITER_ACCOUNTS];
} arbiter;

void arbiter_init(arbiter *turns);

/*
 * Gives up the pass's place, if it has one, and goes to the back of the line. Then waits for the device, or
 * until `summoned` is not 0. Either way, arbiter_release must follow in the end.
 */
void arbiter_acquire(arbiter *turns, arbiter_client *pass, access_mode type, const atomic_int *summoned);
void arbiter_release(arbiter *turns, arbiter_client *pass);

/*
 * Gives up the device without waiting. Only an exclusive job of a user who is ahead still waits for this
 * pass, or one would come between every two blocks of a checkpoint.
 */
void arbiter_wait_for_disk(arbiter *turns, arbiter_client *pass);

/* Adds device time to the clock of the pass's user. */
void arbiter_charge(arbiter *turns, const arbiter_client *pass, double seconds);

/* The same for time on the host, which counts only where it keeps another user off the device. */
void arbiter_charge_host(arbiter *turns, const arbiter_client *pass, double seconds);

bool arbiter_has_other_user(arbiter *turns, const arbiter_client *pass);

/* Has those that wait look at their `summoned` again. */
void arbiter_wake(arbiter *turns);
