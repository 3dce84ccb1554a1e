#pragma once

#include "client/server.h"

typedef struct {
    server *daemon;
    char *const *words; /* after the command's name, up to NULL */
    bool json;
    const char *folder;  /* -o, or NULL */
    const char *printed; /* --print, or NULL */
    const char *user;    /* --user, or NULL */
} invocation;

typedef enum {
    TAKES_NO_MORE,
    TAKES_FILE_OPTIONS, /* -o and --print */
    TAKES_USER
} extra_options;

typedef struct {
    const char *name; /* one word or two; NULL ends the list */
    exit_status (*run)(const invocation *asked);
    const char *operands;
    int min_words;
    int max_words;
    extra_options options;
} command;

extern const command COMMANDS[];
