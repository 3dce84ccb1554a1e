/* What the benchmark's parts for `life` on a GPU share. */
#pragma once

#include "tests/support/plain.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t checksum;
    uint64_t population;
} life_totals;

/* Of a soup of density 0.5, by life_reference.cu. */
life_totals reference_life(plain_world world, uint64_t seed, uint64_t generations);

/* Starts a job that is long enough to have its rule compiled, and cancels it. Later jobs get its kernel. */
void compile_rule_of(const char *spec_members);

#ifdef __cplusplus
}
#endif
