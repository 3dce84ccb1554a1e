/* What is done to each mutation before the first generation and after the last: sowing and sampling. */
#pragma once

#include "gpu/kinds/population/span.h"

/* The mutations that start in one bin of classes of one deme. */
typedef struct {
    uint32_t end; /* the index after its last */
    int slot;
    int32_t first_class;
    int32_t classes;
    int first_effect;
    int last_effect;
    double tilt;
} seed_bin;

typedef struct {
    philox_keys keys;
    const seed_bin *bins;
    int bin_count;
    const dfe_bin *effects; /* or NULL */
    mutation_list to;       /* zeroed */
} sowing;

PORTABLE void sow_mutation(const sowing *plan, uint32_t index)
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
    const seed_bin bin = plan->bins[first];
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
