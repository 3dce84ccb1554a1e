/* Sampling chromosomes, one mutation at a time. */
#pragma once

#include "gpu/kinds/population/ops/sample_law.h"
#include "gpu/kinds/population/ops/span.h"

typedef struct {
    int slot;
    int32_t chromosomes;
    int32_t size;
    bool replaces; /* taking all chromosomes is sampling without replacement */
} sampled_deme;

typedef struct {
    philox_keys keys;
    mutation_list from;
    sampled_deme demes[MAX_LIVING];
    int deme_count;
    const normal_piece *normals;
    uint32_t *spectrum;
} sampling;

/* More copies than chromosomes stand for a mutation that had fixed; see join.h. */
PORTABLE sample_law law_of(mutation_list from, int64_t place, sampled_deme deme)
{
    const int32_t copies = from.copies[deme.slot * from.capacity + place];
    const sample_law law = {deme.chromosomes, copies < deme.chromosomes ? copies : deme.chromosomes,
                            deme.size, deme.replaces};
    return law;
}

PORTABLE int32_t draw_count(const sampling *plan, int64_t place, sampled_deme deme)
{
    const sample_law law = law_of(plan->from, place, deme);
    if (law.copies == 0 || (!law.replaces && law.size == law.chromosomes)) {
        return law.copies;
    }
    const uint64_t id = plan->from.ids[place];
    const uint32_t word =
        random_block(&plan->keys, FOR_SAMPLE, (uint32_t)id, (uint32_t)(id >> 32), 0, deme.slot).word[0];
    if (!law.replaces) {
        return sample_law_draw(law, word);
    }
    return binomial_draw(plan->normals, law.size, law.copies * frequency_of_one(law.chromosomes), word);
}

/* The cell of the spectrum in which a mutation falls. */
PORTABLE int32_t sample_mutation(const sampling *plan, int64_t place)
{
    int32_t cell = 0;
    for (int axis = 0; axis < plan->deme_count; axis++) {
        cell = cell * (plan->demes[axis].size + 1) + draw_count(plan, place, plan->demes[axis]);
    }
    return cell;
}
