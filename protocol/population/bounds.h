#pragma once

#include <stdint.h>

enum {
    MOST_LIVING = 16,
    MOST_CHROMOSOMES = INT32_MAX,
    MOST_CELLS = 1 << 24,
    MOST_SELECTION = 1000000,
    MOST_DOMINANCE = 1000,
    MOST_FORMULA_CHARACTERS = 1 << 20 /* see formula_characters in spec.h */
};

/* Generations, and mutations alive or born at once, are counted in 32 bits. */
#define MOST_GENERATIONS INT64_C(4000000000)
#define MOST_MUTATIONS INT64_C(4000000000)
