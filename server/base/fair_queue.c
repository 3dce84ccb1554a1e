#include "server/base/fair_queue.h"

#include "protocol/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    MAX_THREADS_PER_USER = 2
};

typedef struct fair_line {
    int64_t user_number;
    int running;
    int64_t last_started; /* by the queue's count */
    STAILQ_HEAD(, fair_task) waiting;
    LIST_ENTRY(fair_line) link;
} fair_line;

static fair_line *line_of(fair_queue *self, int64_t user_number)
{
    fair_line *line = NULL;
    LIST_FOREACH (line, &self->lines, link) {
        if (line->user_number == user_number) {
            return line;
        }
    }
    line = must_allocate(sizeof *line);
    line->user_number = user_number;
    line->last_started = self->started++;
    STAILQ_INIT(&line->waiting);
    LIST_INSERT_HEAD(&self->lines, line, link);
    return line;
}

void fair_queue_add(fair_queue *self, int64_t user_number, fair_task *task)
{
    task->line = line_of(self, user_number);
    STAILQ_INSERT_TAIL(&task->line->waiting, task, link);
}

static bool may_start(const fair_queue *self, const fair_line *line, int threads)
{
    return !STAILQ_EMPTY(&line->waiting) && line->running < MAX_THREADS_PER_USER &&
           self->running < (line->running == 0 ? threads : threads / 2);
}

static bool goes_before(const fair_line *one, const fair_line *other)
{
    return one->running != other->running ? one->running < other->running
                                          : one->last_started < other->last_started;
}

fair_task *fair_queue_start(fair_queue *self, int threads)
{
    fair_line *next = NULL;
    fair_line *line = NULL;
    LIST_FOREACH (line, &self->lines, link) {
        if (may_start(self, line, threads) && (next == NULL || goes_before(line, next))) {
            next = line;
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
    fair_line *const line = task->line;
    self->running--;
    if (--line->running == 0 && STAILQ_EMPTY(&line->waiting)) {
        LIST_REMOVE(line, link);
        free(line);
    }
}
