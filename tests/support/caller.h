/*
 * Clients for heavy load. Unlike `ask`, each has its own connection, suits a thread, and keeps no old reply.
 */
#pragma once

#include "tests/support/daemon.h"

typedef struct caller caller;

/* `token` may be NULL. */
caller *caller_open(const char *token);
void caller_close(caller *self);

/*
 * Ends the process unless the daemon does as asked. `body` may be NULL, and may have ' for ". Returns the
 * reply's JSON, or NULL if it is something else; it lasts until this caller's next request.
 */
const json_t *caller_ask(caller *self, const char *method, const char *body, const char *path, ...)
    __attribute__((format(printf, 4, 5)));

/* Returns false, having done nothing, if there is no such task. */
typedef bool parallel_task(caller *client, int64_t number, void *context);

/* Threads, each with a caller, share out the tasks 0, 1, 2 and so on. Returns how many were done. */
int64_t run_in_parallel(int callers, parallel_task *task, void *context);
int64_t run_in_parallel_as(const char *token, int callers, parallel_task *task, void *context);
