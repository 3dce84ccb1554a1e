#include "gpu/worker/gate.h"

#include <stddef.h>

static bool conflict(pass_type a, pass_type b)
{
    return a == PASS_ALONE || b == PASS_ALONE || (a == PASS_TURN && b == PASS_TURN);
}

static bool is_blocked(const gate *entrance, const gate_pass *pass)
{
    for (const gate_pass *ahead = TAILQ_FIRST(&entrance->line); ahead != pass;
         ahead = TAILQ_NEXT(ahead, link)) {
        if (conflict(ahead->type, pass->type)) {
            return true;
        }
    }
    return false;
}

void gate_init(gate *entrance)
{
    pthread_mutex_init(&entrance->mutex, NULL);
    pthread_cond_init(&entrance->changed, NULL);
    TAILQ_INIT(&entrance->line);
}

void gate_enter(gate *entrance, gate_pass *pass, const atomic_bool *cancelled)
{
    pthread_mutex_lock(&entrance->mutex);
    TAILQ_INSERT_TAIL(&entrance->line, pass, link);
    while (is_blocked(entrance, pass) && !atomic_load(cancelled)) {
        pthread_cond_wait(&entrance->changed, &entrance->mutex);
    }
    pthread_mutex_unlock(&entrance->mutex);
}

void gate_leave(gate *entrance, gate_pass *pass)
{
    pthread_mutex_lock(&entrance->mutex);
    TAILQ_REMOVE(&entrance->line, pass, link);
    pthread_cond_broadcast(&entrance->changed);
    pthread_mutex_unlock(&entrance->mutex);
}

void gate_wake(gate *entrance)
{
    /* Under the mutex, or a waiter could see no cancel, miss this, and then sleep. */
    pthread_mutex_lock(&entrance->mutex);
    pthread_cond_broadcast(&entrance->changed);
    pthread_mutex_unlock(&entrance->mutex);
}
