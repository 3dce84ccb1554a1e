/* A gpusim-worker process, and the messages of protocol/wire/message.h to and from it. */
#pragma once

#include "protocol/base/failure.h"

#include <uv.h>

typedef struct child child;

typedef struct {
    void (*on_message)(void *context, json_t *message);

    /* It has died or been killed, and every message from it has been delivered. */
    void (*on_disconnect)(void *context);

    /* Comes after on_disconnect, once the process, and so its memory, is gone. The child is then freed. */
    void (*on_exited)(void *context, const char *how);
    void *context;
} child_listener;

/* `arguments` begins with the program's path and ends with NULL. Returns NULL on failure. */
child *child_start(uv_loop_t *loop, const char *const *arguments, child_listener listener, failure *why);

int child_pid(const child *self);

/* Takes the reference to `message`. */
void child_send(child *self, json_t *message);

/* Calls on_disconnect at once, unless that has been done. */
void child_kill(child *self);

/* Kills it, and frees it with no further callback. */
void child_abandon(child *self);
