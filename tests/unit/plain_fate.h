/* What becomes of a soup, by the definitions of docs/life.md and with every generation kept. */
#pragma once

#include "tests/support/automata.h"

typedef struct {
    const char *rule;
    int width;
    int height;
    bool torus;
    int generations;
    const char *until; /* or NULL */
    int patience;      /* for steady */
} soup_job;

typedef struct {
    int generations;
    int population;
    uint64_t checksum;
    int lifespan;
    int period; /* 0 if it has not settled */
} plain_fate;

plain_fate plain_fate_of(soup_job job, uint64_t seed);

/* The members of its spec. */
char *members_of(soup_job job, uint64_t seed);

/* Conway's rule half of the time, and else one of any family. */
const char *any_rule(void);
