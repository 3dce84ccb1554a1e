/* One mutation at a time and one draw after another: what the back ends of `population` must equal. */
#pragma once

#include <stdint.h>

/* Of constant size, with h = 1/2. */
typedef struct {
    uint64_t seed;
    double chromosomes;
    double selection;
    uint32_t generations;
    uint64_t draws; /* made so far */
} plain_deme;

/* The copies of a mutation after the last generation. */
int32_t plain_follow(plain_deme *deme, uint32_t birth, uint32_t index, int32_t copies);
