/* Sampling chromosomes from the last generation, one mutation at a time. */
#pragma once

#include "gpu/kinds/population/ops/span.h"

typedef struct {
    int slot;
    bool takes_all;
    int32_t size;
    double per_copy;
} sampled_deme;

typedef struct {
    philox_keys keys;
    mutation_list from;
    sampled_deme demes[MAX_LIVING];
    int deme_count;
    const normal_piece *normals;
    uint32_t *spectrum;
} sampling;

/* The cell of the spectrum in which a mutation falls. */
PORTABLE int32_t sample_mutation(const sampling *plan, int64_t place)
{
    const uint64_t id = plan->from.ids[place];
    int32_t cell = 0;
    for (int axis = 0; axis < plan->deme_count; axis++) {
        const sampled_deme deme = plan->demes[axis];
        int32_t copies = plan->from.copies[deme.slot * plan->from.capacity + place];
        if (!deme.takes_all) {
            const philox_block block =
                random_block(&plan->keys, FOR_SAMPLE, (uint32_t)id, (uint32_t)(id >> 32), 0, deme.slot);
            copies = binomial_draw(plan->normals, deme.size, copies * deme.per_copy, block.word[0]);
        }
        cell = cell * (deme.size + 1) + copies;
    }
    return cell;
}
