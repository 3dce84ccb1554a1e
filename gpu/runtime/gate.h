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
    PASS_BESIDE, /* light work */
    PASS_TURN,   /* a slice that fills the device: one at a time */
    PASS_ALONE,  /* an exclusive job */
    PASS_ASIDE   /* a wait for the disk; see gate_step_aside */
} pass_type;

/* Start with {user, priority}. */
typedef struct gate_pass {
    int64_t user;
    int priority;

    pass_type type;
    uint64_t arrival; /* of the gate's `arrivals` */
    bool is_in_line;
    bool is_admitted;
    TAILQ_ENTRY(gate_pass) link;
} gate_pass;

enum {
    GATE_ACCOUNTS = 128 /* well above the streams: the account that is furthest behind is forgotten */
};

typedef struct {
    int64_t user;
    double clock;
} gate_account;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, gate_pass) line;
    uint64_t arrivals;
    double clock; /* of the user who last took a turn. No other is behind it, so idling earns no credit */
    gate_account accounts[GATE_ACCOUNTS];
} gate;

void gate_init(gate *entrance);

/*
 * Gives up the pass's place, if it has one, and goes to the back of the line. Then waits for the device, or
 * until `summoned` is not 0. Either way, gate_leave must follow in the end.
 */
void gate_enter(gate *entrance, gate_pass *pass, pass_type type, const atomic_int *summoned);
void gate_leave(gate *entrance, gate_pass *pass);

/*
 * Gives up the device without waiting. Only an exclusive job of a user who is ahead still waits for this
 * pass, or one would come between every two blocks of a checkpoint.
 */
void gate_step_aside(gate *entrance, gate_pass *pass);

/* Adds device time to the clock of the pass's user. */
void gate_charge(gate *entrance, const gate_pass *pass, double seconds);

/* The same for time on the host, which counts only where it keeps another user off the device. */
void gate_charge_host(gate *entrance, const gate_pass *pass, double seconds);

bool gate_has_other_user(gate *entrance, const gate_pass *pass);

/* Has those that wait look at their `summoned` again. */
void gate_wake(gate *entrance);
