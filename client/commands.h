#pragma once

#include "client/server.h"

typedef struct {
    server *daemon;
    char *const *words; /* after the command's name, up to NULL */
    bool json;
    const char *folder;  /* -o, or NULL */
    const char *printed; /* --print, or NULL */
    const char *user;    /* --user, or NULL */
} command_line;

typedef enum {
    TAKES_NO_OPTIONS,
    TAKES_FILE_OPTIONS, /* -o and --print */
    TAKES_USER
} extra_options;

typedef struct {
    const char *name; /* one word or two; NULL ends the list */
    exit_status (*run)(const command_line *args);
    const char *operands;
    int min_words;
    int max_words;
    extra_options options;
} command;

extern const command COMMANDS[];
