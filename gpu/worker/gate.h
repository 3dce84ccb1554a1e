/*
 * Who may use the device now. Jobs line up in order of arrival, and one goes ahead as soon as nobody
 * before it in the line, waiting or at work, conflicts with it. So nobody starves.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

typedef enum {
    PASS_BESIDE, /* light work: conflicts only with PASS_ALONE */
    PASS_TURN,   /* a slice that fills the device: one at a time */
    PASS_ALONE   /* an exclusive job */
} pass_type;

typedef struct gate_pass {
    TAILQ_ENTRY(gate_pass) link;
    pass_type type;
} gate_pass;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, gate_pass) line;
} gate;

void gate_init(gate *entrance);

/* Waits for the device, or until `cancelled` is set. Either way, gate_leave must follow. */
void gate_enter(gate *entrance, gate_pass *pass, const atomic_bool *cancelled);
void gate_leave(gate *entrance, gate_pass *pass);

/* Has those that wait look at their `cancelled` again. */
void gate_wake(gate *entrance);
