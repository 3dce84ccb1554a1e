/*
 * The law of a mutation's count in a sample: binomial with replacement, and hypergeometric without. Both
 * follow from the ratio of neighbouring chances, which needs no factorial, exp or log, and so gives the same
 * bits on every device.
 */
#pragma once

#include "protocol/genetics/ramp.h"

#define NEGLIGIBLE_CHANCE 1e-15 /* of the likeliest count's */

typedef struct {
    int32_t chromosomes; /* of the deme */
    int32_t copies;
    int32_t size;
    bool replaces;
} sample_law;

/* The chances of count + 1 and of count are as `above` to `below`. */
typedef struct {
    double above;
    double below;
} chance_ratio;

PORTABLE chance_ratio ratio_at(sample_law law, int32_t count)
{
    const int32_t mutants = law.copies - (law.replaces ? 0 : count);
    const int32_t others = law.chromosomes - law.copies - (law.replaces ? 0 : law.size - count - 1);
    const chance_ratio ratio = {(double)mutants * (law.size - count), (double)others * (count + 1)};
    return ratio;
}

PORTABLE int32_t likeliest_count(sample_law law)
{
    const int64_t extra = law.replaces ? 0 : 1;
    return (int32_t)lesser((law.size + 1) * (law.copies + extra) / (law.chromosomes + 2 * extra), law.size);
}

/* Goes through the counts whose chances are not negligible, in ascending order. */
typedef struct {
    sample_law law;
    int32_t first;
    int32_t last;
    int32_t count;
    double first_chance;
    double chance;
} count_iterator;

PORTABLE void counts_restart(count_iterator *counts)
{
    counts->count = counts->first;
    counts->chance = counts->first_chance;
}

/* Works outwards from the likeliest count, and then normalises. */
PORTABLE count_iterator counts_of(sample_law law)
{
    count_iterator counts;
    counts.law = law;
    counts.first = counts.last = likeliest_count(law);
    double sum = 1;
    for (double weight = 1; counts.last < law.size; counts.last++) {
        const chance_ratio ratio = ratio_at(law, counts.last);
        weight *= ratio.above / ratio.below;
        if (weight < NEGLIGIBLE_CHANCE) {
            break;
        }
        sum += weight;
    }
    double first_weight = 1;
    for (; counts.first > 0; counts.first--) {
        const chance_ratio ratio = ratio_at(law, counts.first - 1);
        const double weight = first_weight * (ratio.below / ratio.above);
        if (weight < NEGLIGIBLE_CHANCE) {
            break;
        }
        sum += first_weight = weight;
    }
    counts.first_chance = first_weight / sum;
    counts_restart(&counts);
    return counts;
}

/* False at the last count. */
PORTABLE bool counts_advance(count_iterator *counts)
{
    if (counts->count == counts->last) {
        return false;
    }
    const chance_ratio ratio = ratio_at(counts->law, counts->count++);
    counts->chance *= ratio.above / ratio.below;
    return true;
}

/* By inversion, in steps that number about twenty standard deviations. */
PORTABLE int32_t sample_law_draw(sample_law law, uint32_t word)
{
    count_iterator counts = counts_of(law);
    double left = uniform_of(word) - counts.chance;
    while (left > 0 && counts_advance(&counts)) {
        left -= counts.chance;
    }
    return counts.count;
}

/* A bound on how many counts are not negligible: nine standard deviations each way. */
PORTABLE int64_t likely_counts(int32_t size)
{
    return lesser(size + 1, 32 + 9 * (int64_t)sqrt((double)size));
}
