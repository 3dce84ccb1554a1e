/* Rules of cellular automata, as Golly writes them. */
#pragma once

#include "protocol/failure.h"

#include <stdint.h>

enum {
    LIFE_LONGEST_SIDE = 2000000000
};

/* A two-state rule on the Moore neighbourhood. Bit n is the outcome with n live neighbours. */
typedef struct {
    unsigned born;
    unsigned survives;
} life_rule;

/* The `:T40,30` or `:P40,30` that may follow a rule. */
typedef struct {
    bool present;
    bool torus;
    int64_t width;
    int64_t height;
} life_suffix;

typedef struct {
    char text[32];
} life_rule_name;

/* Both take the whole text, and read their own part of it. */
bool life_rule_read(const char *text, life_rule *rule, failure *why);
bool life_suffix_read(const char *text, life_suffix *suffix, failure *why);

life_rule_name life_rule_write(life_rule rule);
