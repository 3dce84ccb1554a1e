/* Advances one mutation through the generations of a span: migration, selection and drift. */
#pragma once

#include "gpu/kinds/population/ops/span.h"

/* fmax would be a library call on the CPU. */
PORTABLE double at_least(double value, double minimum)
{
    return value > minimum ? value : minimum;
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

/* An s of 0 changes nothing, not even by rounding, since a neutral span skips this altogether. */
PORTABLE double after_selection(double x, deme_forces forces, double own_selection)
{
    const double s = fma(forces.slope, x, forces.selection + own_selection);
    if (fabs(s) * fma(2.0, fabs(forces.dominance), 1.0) > 0x1p-7) {
        return after_strong_selection(x, at_least(s, -1), forces);
    }
    /* Mean fitness is 1 + surplus, so near to 1 that a series divides by it to 4e-9 of the change. */
    const double y = 1 - x;
    const double outbred = 1 - forces.inbreeding;
    const double recessiveness = outbred * fma(-2.0, forces.dominance, 1.0);
    const double surplus = s * x * fma(-recessiveness, y, 1.0);
    const double gain = s * x * y * fma(recessiveness, x, fma(outbred, forces.dominance, forces.inbreeding));
    return fma(fma(-gain, surplus, gain), fma(surplus, surplus, 1.0), x);
}

/* One random block lasts a mutation this many generations, counted from its birth. */
PORTABLE uint32_t generations_per_block(int width)
{
    return width <= 2 ? 4 / (uint32_t)width : 1;
}

PORTABLE philox_block drift_block(const span *plan, int width, const mutation *one, int first_slot)
{
    const random_purpose purpose = width > 2 ? FOR_MORE_DEMES : (random_purpose)(FOR_ONE_DEME + width - 1);
    const uint32_t serial = (one->time - one->birth) / generations_per_block(width);
    return random_block(&plan->keys, purpose, one->index, one->birth, serial, first_slot);
}

/* The parameters of a mutation's next binomial draw, in a span of one deme. */
typedef struct {
    double frequency; /* before selection */
    double chromosomes;
    double chance;
    float variance;
} drift_binomial;

PORTABLE drift_binomial drift_binomial_of(const span *plan, bool selects, uint32_t row, int32_t copies,
                                          double own_selection)
{
    const deme_size size = plan->sizes[row * plan->size_stride];
    drift_binomial draw;
    draw.frequency = copies * size.per_parent;
    draw.chromosomes = size.chromosomes;
    draw.chance = selects
                      ? after_selection(draw.frequency, plan->forces[row * plan->force_stride], own_selection)
                      : draw.frequency;
    draw.variance = binomial_variance(draw.chromosomes, draw.chance);
    return draw;
}

PORTABLE fp32_moments fp32_moments_at(const span *plan, bool selects, uint32_t row, float copies)
{
    const fp32_size size = plan->fp32_sizes[row * plan->size_stride];
    const float gain = selects ? fp32_gain(size, plan->fp32_force_rows[row * plan->force_stride], copies) : 0;
    return fp32_moments_of(size, copies, selects, gain);
}

PORTABLE void step_in_fp32(const span *plan, const normal_piece *normals, uint32_t word, mutation *one)
{
    const uint32_t row = one->time++ - plan->start;
    const float copies = (float)one->copies[0];
    const fp32_moments draw = fp32_moments_at(plan, plan->selects, row, copies);
    if (draw.variance >= COMMON_VARIANCE) {
        one->copies[0] = fp32_clamp(fp32_draw(normals, draw, copies, word),
                                    plan->fp32_sizes[(row + 1) * plan->size_stride].parents);
    } else {
        const drift_binomial exact = drift_binomial_of(plan, plan->selects, row, one->copies[0], 0);
        one->copies[0] = binomial_rare(exact.chromosomes, exact.chance, word);
    }
}

/* Migration, selection and drift, with the words of `block` from `first_word` on. */
PORTABLE void step_generation(const span *plan, int width, const normal_piece *normals, philox_block block,
                              int first_word, mutation *one)
{
    const deme_size *const sizes = sizes_at(plan, one->time);
    const deme_forces *const forces = plan->forces + (one->time - plan->start) * plan->force_stride;
    const int slots = slots_of(plan, width);
    double parents[MAX_LIVING];
    for (int slot = 0; slot < slots; slot++) {
        parents[slot] = one->copies[slot] * sizes[slot].per_parent;
    }
    UNROLL_ON_GPU
    for (int slot = 0; slot < slots; slot++) {
        double x = parents[slot];
        if (width > 1 && plan->mixes) {
            x = 0;
            for (int from = 0; from < slots; from++) {
                x = fma(plan->shares[slot][from], parents[from], x);
            }
        }
        if (slot > 0 && slot % 4 == 0) {
            block = drift_block(plan, width, one, slot);
        }
        if (x > 0) {
            x = plan->selects ? after_selection(x, forces[slot], one->selection) : x;
            one->copies[slot] =
                binomial_draw(normals, sizes[slot].chromosomes, x, block.word[first_word + slot % 4]);
        } else {
            one->copies[slot] = 0;
        }
    }
    one->time++;
}

/* Advances a segregating mutation until its current random block is used up. */
PORTABLE fate advance(const span *plan, int width, const normal_piece *normals, mutation *one)
{
    const philox_block block = drift_block(plan, width, one, 0);
    const uint32_t first_time = one->time - (one->time - one->birth) % generations_per_block(width);
    fate state = SEGREGATING;
    UNROLL_ON_GPU
    for (uint32_t word_index = 0; word_index < generations_per_block(width); word_index++) {
        if (state == SEGREGATING && one->time == first_time + word_index && one->time < plan->end) {
            if (width == 1 && plan->uses_fp32) {
                step_in_fp32(plan, normals, block.word[word_index], one);
            } else {
                step_generation(plan, width, normals, block, (int)word_index * width, one);
            }
            state = fate_of(plan, width, sizes_at(plan, one->time), one);
        }
    }
    return state;
}
