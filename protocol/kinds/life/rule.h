/* Rules of cellular automata, as Golly writes them. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

enum {
    LIFE_MAX_STATES = 256,
    LIFE_MAX_RANGE = 50,
    LIFE_COUNTS = 9 /* of live cells among the nearest eight */
};

typedef enum {
    LIFE_LIKE,
    LIFE_GENERATIONS,
    LIFE_LARGER
} life_family;

typedef enum {
    LIFE_MOORE,
    LIFE_VON_NEUMANN,
    LIFE_HEXAGONAL
} life_neighbourhood;

/* When a dead cell is born, or a live one survives. */
typedef struct {
    /* For each count of neighbours, a bit for each of its arrangements: see hensel.h. */
    uint16_t arrangements[LIFE_COUNTS];

    /* In Larger than Life, the range of counts instead. */
    int min;
    int max;
} life_condition;

/* Only state 1 is alive. A cell that does not survive passes through the higher states, and then to 0. */
typedef struct {
    life_family family;
    life_neighbourhood neighbourhood;
    int range;
    int states;
    bool counts_self;
    bool has_history; /* its name ends in "History", which changes only how a pattern's states are read */
    life_condition birth;
    life_condition survival;
} life_rule;

typedef struct {
    char text[96];
} life_rule_name;

/* Reads up to a ':', where the suffix for a grid begins. */
bool life_rule_read(const char *text, life_rule *rule, failure *why);

/* As Golly 3.3 spells it, without "History". */
life_rule_name life_rule_write(const life_rule *rule);

/* Whether a cell is born with no live neighbour. */
bool life_rule_fills_the_plane(const life_rule *rule);

/* Whether only the number of live neighbours matters, and not their arrangement. */
bool life_rule_is_totalistic(const life_rule *rule);

/* The bits that hold a cell's state. */
int life_rule_planes(const life_rule *rule);
