/* Takes a job or a sweep that has passed its checks into the store, and from there into the queue. */
#pragma once

#include "server/intake/vetting.h"

/* `id` is 0 on failure, after which nothing of the job is left. */
typedef struct {
    void (*callback)(void *context, int64_t id, const failure *why);
    void *context;
} acceptance_listener;

/*
 * `checked` must last until the callback. Its jobs count as their user's waiting ones from now on. It fails
 * with FAIL_CONFLICT if the idempotency key has been taken, or an input has gone since it was found.
 */
void accepting_start(const vetting *checked, acceptance_listener listener);
