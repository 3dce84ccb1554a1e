/* The random words of a population. Each depends on what it is for, never on the thread or the slice. */
#pragma once

#include "gpu/device/philox.h"

/* The fewest with which Philox4x32 passes all of BigCrush (Salmon et al., 2011). */
enum {
    POPULATION_ROUNDS = 7
};

typedef enum {
    FOR_ONE_DEME, /* drift, where a block lasts four generations */
    FOR_TWO_DEMES,
    FOR_MORE_DEMES,
    FOR_BIRTH, /* a mutation's class at the start, and its coefficient */
    FOR_SAMPLE,
    FOR_COHORT, /* how many are born in a deme in a generation */
    FOR_CLASS   /* how many start in a bin of classes */
} random_purpose;

/* The last word of a counter. */
PORTABLE uint32_t random_tag(random_purpose purpose, int first_slot)
{
    return (uint32_t)purpose << 8 | (uint32_t)first_slot;
}

/* A mutation is known by its generation of birth and its index among those born then. */
PORTABLE philox_block random_block(const philox_keys *keys, random_purpose purpose, uint32_t index,
                                   uint32_t birth, uint32_t serial, int first_slot)
{
    return philox_of_words(index, birth, serial, random_tag(purpose, first_slot), keys, POPULATION_ROUNDS);
}
