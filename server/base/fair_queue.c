#include "server/base/fair_queue.h"

#include "protocol/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    MAX_THREADS_PER_USER = 2
};

typedef struct user_tasks {
    int64_t user_number;
    int running;
    int64_t last_started; /* by the queue's count */
    STAILQ_HEAD(, fair_task) waiting;
    LIST_ENTRY(user_tasks) link;
} user_tasks;

static user_tasks *tasks_of(fair_queue *self, int64_t user_number)
{
    user_tasks *owner = NULL;
    LIST_FOREACH (owner, &self->users, link) {
        if (owner->user_number == user_number) {
            return owner;
        }
    }
    owner = must_allocate(sizeof *owner);
    owner->user_number = user_number;
    owner->last_started = self->started++;
    STAILQ_INIT(&owner->waiting);
    LIST_INSERT_HEAD(&self->users, owner, link);
    return owner;
}

void fair_queue_add(fair_queue *self, int64_t user_number, fair_task *task)
{
    task->owner = tasks_of(self, user_number);
    STAILQ_INSERT_TAIL(&task->owner->waiting, task, link);
}

static bool may_start(const fair_queue *self, const user_tasks *owner, int threads)
{
    return !STAILQ_EMPTY(&owner->waiting) && owner->running < MAX_THREADS_PER_USER &&
           self->running < (owner->running == 0 ? threads : threads / 2);
}

static bool goes_before(const user_tasks *one, const user_tasks *other)
{
    return one->running != other->running ? one->running < other->running
                                          : one->last_started < other->last_started;
}

fair_task *fair_queue_start(fair_queue *self, int threads)
{
    user_tasks *next = NULL;
    user_tasks *owner = NULL;
    LIST_FOREACH (owner, &self->users, link) {
        if (may_start(self, owner, threads) && (next == NULL || goes_before(owner, next))) {
            next = owner;
        }
    }
    if (next == NULL) {
        return NULL;
    }
    fair_task *const task = STAILQ_FIRST(&next->waiting);
    STAILQ_REMOVE_HEAD(&next->waiting, link);
    next->running++;
    next->last_started = self->started++;
    self->running++;
    return task;
}

void fair_queue_finish(fair_queue *self, const fair_task *task)
{
    user_tasks *const owner = task->owner;
    self->running--;
    if (--owner->running == 0 && STAILQ_EMPTY(&owner->waiting)) {
        LIST_REMOVE(owner, link);
        free(owner);
    }
}
