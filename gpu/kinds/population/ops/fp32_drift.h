/*
 * A fast path in single precision, for one deme. It applies to a generation with at most a million
 * chromosomes, in which neither growth nor selection moves a mutation by more than some hundreds of copies.
 * The mean is then the old count, which a float holds exactly, plus a change whose rounding is far below 1e-4
 * copies, so a common mutation's draw needs no double precision at all.
 */
#pragma once

#include "gpu/kinds/population/ops/binomial.h"

typedef struct __attribute__((aligned(16))) {
    float parents; /* chromosomes */
    float per_parent;
    float growth;         /* children / parents - 1 */
    float variance_scale; /* children / parents^2 */
} fp32_size;

typedef struct __attribute__((aligned(16))) {
    float selection;
    float slope;
    float dominance_at_zero; /* selection acts on frequency x in proportion to this line */
    float dominance_slope;
} fp32_forces;

typedef struct {
    float change;
    float variance;
    float skew;
} fp32_moments;

PORTABLE bool fits_fp32(double parents, double children, double selection, double slope, double dominance)
{
    const double strength = (fabs(selection) + fabs(slope)) * (1 + 2 * fabs(dominance));
    return parents <= 0x1p20 &&
           fabs(children - parents) <= fmin(strength > 0 ? 256.0 : 1024.0, parents / 2) &&
           strength <= fmin(0.125, 512 / parents);
}

PORTABLE fp32_size fp32_size_of(double parents, double children)
{
    const fp32_size size = {(float)parents, (float)(1 / parents), (float)((children - parents) / parents),
                            (float)(children / (parents * parents))};
    return size;
}

/* What selection adds, in the parents' copies. Mean fitness is within 1/8 of 1, so a series divides by it. */
PORTABLE float fp32_gain(fp32_size size, fp32_forces forces, float copies)
{
    const float x = copies * size.per_parent;
    const float y = (size.parents - copies) * size.per_parent;
    const float s = fmaf(forces.slope, x, forces.selection);
    const float surplus = s * x * fmaf(-forces.dominance_slope, y, 1);
    const float squared = surplus * surplus;
    float gain = s * copies * y * fmaf(forces.dominance_slope, x, forces.dominance_at_zero);
    gain = fmaf(-gain, surplus, gain);
    gain = fmaf(gain, squared, gain);
    return fmaf(gain, squared * squared, gain);
}

/* `has_gain` only saves work: false gives the same bits as a `gain` of 0. */
PORTABLE fp32_moments fp32_moments_of(fp32_size size, float copies, bool has_gain, float gain)
{
    const float mutant = has_gain ? copies + gain : copies;
    const float other = has_gain ? size.parents - copies - gain : size.parents - copies;
    const fp32_moments moments = {has_gain ? fmaf(mutant, size.growth, gain) : mutant * size.growth,
                                  mutant * size.variance_scale * other,
                                  fmaf(mutant, -2 * size.per_parent, 1)};
    return moments;
}

/* For a variance of at least COMMON_VARIANCE. It may be a copy or two out of range; see fp32_clamp. */
PORTABLE float fp32_draw(fp32_moments moments, float copies, float w)
{
    const expansion terms = expand_quantile(moments.variance, moments.skew, w);
    const float noise = fmaf(w, terms.odd, fmaf(moments.skew, terms.even, moments.change));
    return (noise + 0x1.8p23F) + (copies - 0x1.8p23F);
}

PORTABLE int32_t fp32_clamp(float copies, float chromosomes)
{
    return (int32_t)(copies < 0 ? 0 : (copies > chromosomes ? chromosomes : copies));
}
