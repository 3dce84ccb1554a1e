/* Seeded random rules of every family, and the plain loop's form of a rule. */
#pragma once

#include "tests/support/plain.h"

typedef enum {
    MOORE_RULES,
    VON_NEUMANN_RULES,
    HEXAGONAL_RULES,
    ISOTROPIC_RULES,
    SQUARE_RULES,
    DIAMOND_RULES,
    RULE_FAMILIES
} rule_family;

/* With no B0. Larger than Life gets limits near the counts of a soup of density 0.5. */
char *random_rule(rule_family family, int states, int range);

/* 2 and 3, which have gates of their own, half of the time. */
int random_states(void);

plain_automaton plain_automaton_of(const char *rule, int width, int height, bool torus);
