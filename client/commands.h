#pragma once

#include "client/server.h"

typedef struct {
    server *daemon;
    char *const *words; /* after the command's name, up to NULL */
    bool json;
    const char *folder;  /* -o, or NULL */
    const char *printed; /* --print, or NULL */
} invocation;

typedef struct {
    const char *name; /* NULL ends the list */
    exit_status (*run)(const invocation *asked);
    const char *operands;
    int least_words;
    int most_words;
    bool fetches_files; /* it takes -o and --print */
} command;

extern const command COMMANDS[];
