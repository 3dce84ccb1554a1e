/*
 * Tasks that wait for one of a few threads, shared by user. The user with the fewest running goes next, and
 * among those the one served longest ago. Half of the threads are kept for users who have none.
 */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

/* The first member of whatever is queued. */
typedef struct fair_task {
    struct user_tasks *owner;
    STAILQ_ENTRY(fair_task) link;
} fair_task;

/* Start with {0}. It holds no memory while it has no task. */
typedef struct {
    LIST_HEAD(, user_tasks) users; /* one for each user with a task */
    int running;
    int64_t started;
} fair_queue;

void fair_queue_add(fair_queue *self, int64_t user_number, fair_task *task);

/* The next task, which then counts as running; or NULL if none may start. */
fair_task *fair_queue_start(fair_queue *self, int threads);

void fair_queue_finish(fair_queue *self, const fair_task *task);
