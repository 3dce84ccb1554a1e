/* Draws the copies and the selection coefficient of each mutation in the first generation. */
#pragma once

#include "gpu/kinds/population/ops/span.h"

/* The mutations that start in one bin of frequency classes (numbers of copies) in one deme. */
typedef struct {
    uint32_t end; /* the index after its last */
    int slot;
    int32_t first_class;
    int32_t classes;
    int first_effect;
    int last_effect;
    double tilt;
} start_bin;

typedef struct {
    philox_keys keys;
    const start_bin *bins;
    int bin_count;
    const dfe_bin *effects; /* or NULL */
    mutation_list to;       /* zeroed */
} start_plan;

PORTABLE void initialise_mutation(const start_plan *plan, uint32_t index)
{
    int first = 0;
    for (int last = plan->bin_count - 1; first < last;) {
        const int middle = (first + last) / 2;
        if (index < plan->bins[middle].end) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    const start_bin bin = plan->bins[first];
    const philox_block block = random_block(&plan->keys, FOR_BIRTH, index, 0, 0, 0);
    const int64_t within = (int64_t)(ramp_draw(bin.tilt, block.word[2]) * bin.classes);
    plan->to.ids[index] = index;
    plan->to.copies[bin.slot * plan->to.capacity + index] =
        bin.first_class + (int32_t)lesser(within, bin.classes - 1);
    if (plan->effects != NULL) {
        plan->to.selections[index] =
            dfe_draw(plan->effects, bin.first_effect, bin.last_effect, block.word[0], block.word[1]);
    }
}
