/*
 * A child process that answers the messages of protocol/wire/message.h one at a time, and is killed if it
 * takes too long or too much memory. Calls block, so they are for the thread pool.
 */
#pragma once

#include "protocol/wire/message.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

/* Start with {0}. */
typedef struct {
    pid_t pid; /* 0 while none is running */
    int socket;
    message_inbox inbox;
    double measured_at; /* its memory, by clock_seconds */
} subprocess;

typedef struct {
    double seconds; /* for one reply */
    int64_t resident_bytes;
    const atomic_bool *cancelled;
} subprocess_limits;

/* The child has the socket as its standard input. `arguments` begins with its name, and ends with NULL. */
bool subprocess_start(subprocess *self, const char *path, const char *const *arguments, failure *why);

/*
 * Takes the reference to `request`. Returns the reply, or else NULL with the child stopped. A failure's
 * detail then says what the child did, such as "took over 60 s".
 */
json_t *subprocess_call(subprocess *self, json_t *request, subprocess_limits limits, failure *why);

/* Kills it if it is running. It may then be started again. */
void subprocess_stop(subprocess *self);
