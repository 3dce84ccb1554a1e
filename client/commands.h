#pragma once

#include "client/command_line.h"

typedef enum {
    TAKES_NO_OPTIONS,
    TAKES_FILE_OPTIONS, /* -o and --print */
    TAKES_TOKEN_OPTIONS /* --user, --label and --days */
} extra_options;

typedef struct {
    const char *name; /* one word or two; NULL ends the list */
    command_function *run;
    const char *operands;
    int min_words;
    int max_words;
    extra_options options;
} command;

extern const command COMMANDS[];
