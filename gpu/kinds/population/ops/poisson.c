#include "gpu/kinds/population/ops/poisson.h"

#include "protocol/base/reproducible.h"

static const double MIN_FOR_REJECTION = 10;

static double uniform_of_pair(const uint32_t *words)
{
    return ((double)((uint64_t)words[0] << 20 | words[1] >> 12) + 0.5) * 0x1p-52;
}

static int64_t invert(double mean, double uniform)
{
    if (uniform < 1 - mean) { /* which is less than exp(-mean) */
        return 0;
    }
    int64_t count = 0;
    for (double mass = REPRODUCIBLE(exp)(-mean); uniform > mass && mass > 0; count++) {
        uniform -= mass;
        mass *= mean / (double)(count + 1);
    }
    return count;
}

/* For large counts, Stirling's series avoids the cancellation between the huge terms. */
static double log_mass(double mean, double count)
{
    if (count < 100) {
        return count * REPRODUCIBLE(log)(mean) - mean - REPRODUCIBLE(lgamma)(count + 1);
    }
    const double excess = count - mean;
    return excess - count * REPRODUCIBLE(log1p)(excess / mean) - REPRODUCIBLE(log)(2 * M_PI * count) / 2 -
           1 / (12 * count) + 1 / (360 * count * count * count);
}

/* One try of the transformed rejection of Hörmann (1993), with its constants. Negative if it is rejected. */
static double propose(double mean, double uniform, double height)
{
    const double b = 0.931 + 2.53 * sqrt(mean);
    const double a = -0.059 + 0.02483 * b;
    const double centred = uniform - 0.5;
    const double margin = 0.5 - fabs(centred);
    const double count = floor((2 * a / margin + b) * centred + mean + 0.43);
    if (margin >= 0.07 && height <= 0.9277 - 3.6224 / (b - 2)) {
        return count;
    }
    if (count < 0 || (margin < 0.013 && height > margin)) {
        return -1;
    }
    const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    return REPRODUCIBLE(log)(height * hat) <= log_mass(mean, count) ? count : -1;
}

int64_t poisson_draw(double mean, uint64_t seed, random_purpose purpose, uint32_t index, uint32_t generation)
{
    const philox_keys keys = philox_keys_of(seed);
    for (uint32_t attempt = 0;; attempt++) {
        const philox_block block = random_block(&keys, purpose, index, generation, attempt, 0);
        const double uniform = uniform_of_pair(block.word);
        if (mean < MIN_FOR_REJECTION) {
            return invert(mean, uniform);
        }
        const double count = propose(mean, uniform, uniform_of_pair(block.word + 2));
        if (count >= 0) {
            return (int64_t)count;
        }
    }
}
