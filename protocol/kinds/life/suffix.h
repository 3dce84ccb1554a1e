/* The `:T40,30` or `:P40,30` that may follow a rule, and gives its grid. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

enum {
    LIFE_MAX_SIDE = 2000000000
};

typedef struct {
    bool present;
    bool torus;
    int64_t width;
    int64_t height;
} life_suffix;

/* Takes the whole text of a rule. */
bool life_suffix_read(const char *text, life_suffix *suffix, failure *why);
