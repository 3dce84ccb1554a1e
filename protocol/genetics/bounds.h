#pragma once

#include <stdint.h>

enum {
    MAX_LIVING = 16,
    MAX_CHROMOSOMES = INT32_MAX,
    MAX_CELLS = 1 << 24,
    MAX_SELECTION = 1000000,
    MAX_DOMINANCE = 1000,
    MAX_FORMULA_CHARACTERS = 1 << 20 /* see formula_characters in model.h */
};

/* Generations, and mutations alive or born at once, are counted in 32 bits. */
#define MAX_GENERATIONS INT64_C(4000000000)
#define MAX_MUTATIONS INT64_C(4000000000)
