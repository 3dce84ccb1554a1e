/* Runs one of Slurm's programs without a shell, and gathers what it prints. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

typedef struct command command;

typedef struct {
    bool succeeded;
    bool was_interrupted; /* it could not start, or was killed, so `error_text` is not from Slurm */
    char *output;
    const char *error_text; /* its standard error on one line, in UTF-8; never empty after a failure */
} command_result;

/* Nothing in the result outlives the call. */
typedef void command_callback(void *context, const command_result *result);

/* Takes the reference to `args`, a list of the program and its arguments. Calls back from the loop. */
command *command_start(uv_loop_t *loop, json_t *args, command_callback *callback, void *context);

/* Kills it, and frees it with no callback. Does nothing with NULL. */
void command_abandon(command *self);
