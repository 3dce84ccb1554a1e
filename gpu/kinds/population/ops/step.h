/* The arithmetic of a mutation's generation: its selection, its random words, and the law of its drift. */
#pragma once

#include "gpu/kinds/population/ops/span.h"

/* fmax would be a library call on the CPU, and on a GPU spend six instructions on NaNs. */
PORTABLE double at_least(double value, double minimum)
{
    return value < minimum ? minimum : value;
}

/* As a ratio of sums of positive terms, which stays accurate for a lethal allele that is nearly fixed. */
PORTABLE double after_strong_selection(double x, double s, deme_forces forces)
{
    const double y = at_least(1 - x, 0);
    const double carriers = x * fma(forces.inbreeding, y, x) * (1 + s);
    const double hybrids = x * y * (1 - forces.inbreeding) * at_least(fma(forces.dominance, s, 1.0), 0);
    const double others = y * fma(forces.inbreeding, x, y);
    const double mutant = carriers + hybrids;
    const double total = mutant + (hybrids + others);
    return total == 0 ? x : mutant / total;
}

PORTABLE bool is_weak(double s, double dominance)
{
    return fabs(s) * (fabs(dominance) + fabs(dominance) + 1) <= 0x1p-7;
}

PORTABLE weak_forces weak_forces_of(deme_forces forces)
{
    const double outbred = 1 - forces.inbreeding;
    const weak_forces weak = {forces.selection, forces.slope,
                              fma(outbred, forces.dominance, forces.inbreeding),
                              outbred * (1 - (forces.dominance + forces.dominance))};
    return weak;
}

PORTABLE fp32_forces fp32_forces_of(deme_forces forces)
{
    const weak_forces weak = weak_forces_of(forces);
    const fp32_forces rounded = {(float)weak.selection, (float)weak.slope, (float)weak.dominance_at_zero,
                                 (float)weak.dominance_slope};
    return rounded;
}

/* Mean fitness is 1 + surplus, so near to 1 that a series divides by it to 4e-9 of the change. */
PORTABLE double after_weak_selection(double x, weak_forces forces)
{
    const double s = fma(forces.slope, x, forces.selection);
    const double y = 1 - x;
    const double surplus = s * x * fma(-forces.dominance_slope, y, 1.0);
    const double gain = s * x * y * fma(forces.dominance_slope, x, forces.dominance_at_zero);
    return fma(fma(-gain, surplus, gain), fma(surplus, surplus, 1.0), x);
}

/* An s of 0 changes nothing, not even by rounding, since a neutral span skips this altogether. */
PORTABLE double after_selection(double x, deme_forces forces, double own_selection)
{
    forces.selection += own_selection;
    const double s = fma(forces.slope, x, forces.selection);
    return is_weak(s, forces.dominance) ? after_weak_selection(x, weak_forces_of(forces))
                                        : after_strong_selection(x, at_least(s, -1), forces);
}

/* One random block lasts a mutation this many generations, counted from its birth. */
PORTABLE uint32_t generations_per_block(int width)
{
    return width <= 2 ? 4 / (uint32_t)width : 1;
}

PORTABLE random_purpose drift_purpose(int width)
{
    return width > 2 ? FOR_MORE_DEMES : (random_purpose)(FOR_ONE_DEME + width - 1);
}

PORTABLE philox_block drift_block(const span *plan, int width, const mutation *one, int first_slot)
{
    const uint32_t serial = (one->time - one->birth) / generations_per_block(width);
    return random_block(&plan->keys, drift_purpose(width), one->index, one->birth, serial, first_slot);
}

/* `own` is the mutation if its dominance may be its own, and else NULL. */
PORTABLE deme_forces forces_on(const span *plan, uint32_t row, int slot, const mutation *own)
{
    deme_forces forces = (plan->forces + row * plan->force_stride)[slot];
    if (own != NULL) {
        forces.dominance =
            own_dominance(&plan->dominance, slot, own->dominance_piece, own->selection, forces.dominance);
    }
    return forces;
}

/* The parameters of a mutation's next binomial draw, in a span of one deme. */
typedef struct {
    double chromosomes;
    double chance;
    float variance;
} drift_binomial;

/* `own` is the mutation if it may have an s from a DFE, and else NULL. */
PORTABLE drift_binomial drift_binomial_of(const span *plan, bool selects, uint32_t row, int32_t copies,
                                          const mutation *own)
{
    const deme_size size = plan->sizes[row * plan->size_stride];
    const double frequency = copies * size.per_parent;
    drift_binomial draw;
    draw.chromosomes = size.chromosomes;
    draw.chance = frequency;
    if (selects && plan->has_steady_weak_forces) {
        draw.chance = after_weak_selection(frequency, plan->steady_forces[0]);
    } else if (selects) {
        draw.chance =
            after_selection(frequency, forces_on(plan, row, 0, own), own != NULL ? own->selection : 0);
    }
    draw.variance = binomial_variance(draw.chromosomes, draw.chance);
    return draw;
}

PORTABLE fp32_moments fp32_moments_at(const span *plan, bool selects, uint32_t row, float copies)
{
    const fp32_size size = plan->fp32_sizes[row * plan->size_stride];
    const float gain = selects ? fp32_gain(size, plan->fp32_force_rows[row * plan->force_stride], copies) : 0;
    return fp32_moments_of(size, copies, selects, gain);
}
