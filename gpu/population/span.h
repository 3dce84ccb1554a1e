/*
 * A span of generations within one era, and one mutation's way through it.
 *
 * Sites are independent, so each mutation is taken from the span's start, or from its birth, to the span's
 * end or its own, without regard to the others. A span's items are the mutations carried over from the span
 * before, and then the cohorts born in it. Only those still segregating at the end are ever stored.
 */
#pragma once

#include "gpu/population/mild.h"
#include "gpu/population/random.h"
#include "protocol/population/ramp.h"

enum {
    MOST_UNROLLED = 4 /* a span with more demes is run by loops, with a `width` of MOST_LIVING */
};

/* Mutations in device memory, in no particular order. */
typedef struct {
    uint64_t *ids;      /* birth << 32 | index */
    int32_t *copies;    /* [slot * capacity + place] */
    double *selections; /* NULL without a DFE */
    int64_t capacity;
} mutation_list;

typedef struct __attribute__((aligned(16))) {
    double chromosomes; /* of the children in this slot */
    double per_parent;  /* the frequency of one copy among the parents in this slot; see frequency_of_one */
} deme_size;

typedef struct __attribute__((aligned(16))) {
    double selection;
    double slope;
    double dominance;
    double inbreeding;
} deme_forces;

/* The mutations born in one deme in one generation. */
typedef struct {
    uint64_t end; /* the item after its last */
    uint32_t birth;
    uint32_t index_offset; /* a mutation's index less its item, modulo 2^32 */
    int slot;
} cohort;

typedef struct {
    uint64_t dealt; /* the back end's own count of items */
    uint64_t survivors;
    uint64_t fixed;
    uint64_t fixed_listed;
    uint64_t steps; /* generations, summed over mutations */
} span_tally;

typedef struct {
    philox_keys keys;
    uint32_t start; /* generations done before it, and after it */
    uint32_t end;
    int width; /* the slots of parents or of children, whichever are more; the others hold zeros */
    bool mixes;
    bool selects;
    bool is_mild; /* as each of its generations is, in mild.h's sense; only with one deme and no DFE */

    /* [row * stride + slot], where row r leads from generation start + r to the next, and the last leads on
     * from `end`. A stride is 0 where all rows are alike. */
    const deme_size *sizes;
    const deme_forces *forces;
    const mild_size *mild_sizes;
    const mild_forces *mild_pulls;
    uint32_t size_stride;
    uint32_t force_stride;

    const cohort *cohorts;
    int cohort_count;
    uint64_t carried;
    uint64_t items;
    mutation_list from;
    mutation_list to; /* survivors past its capacity are only counted */

    uint64_t *fixed_ids; /* those of the carried mutations that fix; or NULL */
    const normal_piece *normals;
    const dfe_bin *effects;
    int effect_count;
    span_tally *tally;
    double shares[MOST_LIVING][MOST_LIVING];
} span;

typedef struct {
    uint32_t index;
    uint32_t birth;
    uint32_t time; /* generations done */
    int32_t copies[MOST_LIVING];
    double selection; /* from the DFE, or 0 */
} mutation;

typedef enum {
    SEGREGATING,
    LOST,
    FIXED
} fate;

/* A shade over 1 / M, so that M copies come to at least 1 whatever the rounding, and stay fixed. */
PORTABLE double frequency_of_one(double chromosomes)
{
    return (1 + 0x1p-48) / chromosomes;
}

/* Each function's `width` is a constant, for which it is compiled anew. */
PORTABLE int slots_of(const span *plan, int width)
{
    return width <= MOST_UNROLLED ? width : plan->width;
}

/* `cohort_hint` starts at 0, and saves a search while items come in order. */
PORTABLE void take_item(const span *plan, int width, uint64_t item, int *cohort_hint, mutation *taken)
{
    if (item < plan->carried) {
        taken->index = (uint32_t)plan->from.ids[item];
        taken->birth = (uint32_t)(plan->from.ids[item] >> 32);
        taken->time = plan->start;
        taken->selection = plan->effect_count > 0 ? plan->from.selections[item] : 0;
        for (int slot = 0; slot < slots_of(plan, width); slot++) {
            const bool is_parent = width == 1 || plan->sizes[slot].per_parent > 0;
            taken->copies[slot] =
                is_parent ? plan->from.copies[slot * plan->from.capacity + (int64_t)item] : 0;
        }
        return;
    }
    for (int last = plan->cohort_count - 1; item >= plan->cohorts[*cohort_hint].end;) {
        const int middle = (*cohort_hint + 1 + last) / 2;
        if (item >= plan->cohorts[middle].end) {
            *cohort_hint = middle;
        } else {
            last = middle;
            ++*cohort_hint;
        }
    }
    const cohort born = plan->cohorts[*cohort_hint];
    taken->index = (uint32_t)item + born.index_offset;
    taken->birth = born.birth;
    taken->time = born.birth;
    taken->selection = 0;
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        taken->copies[slot] = slot == born.slot;
    }
    if (plan->effect_count > 0) {
        const philox_block block = random_block(&plan->keys, FOR_BIRTH, taken->index, taken->birth, 0, 0);
        taken->selection = dfe_draw(plan->effects, 0, plan->effect_count - 1, block.word[0], block.word[1]);
    }
}

/* `sizes` is the row for the mutation's time. */
PORTABLE fate fate_of(const span *plan, int width, const deme_size *sizes, const mutation *one)
{
    bool absent = true;
    bool everywhere = true;
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        const double per_parent = sizes[slot].per_parent;
        absent = absent && one->copies[slot] == 0;
        everywhere = everywhere && (one->copies[slot] * per_parent >= 1 || (width > 1 && per_parent == 0));
    }
    if (absent) {
        return LOST;
    }
    return everywhere ? FIXED : SEGREGATING;
}

/* On a CPU, fmax is a call. */
PORTABLE double at_least(double value, double least)
{
    return value > least ? value : least;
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
PORTABLE uint32_t generations_a_block(int width)
{
    return width <= 2 ? 4 / (uint32_t)width : 1;
}

PORTABLE philox_block drift_block(const span *plan, int width, const mutation *one, int first_slot)
{
    const random_purpose purpose = width > 2 ? FOR_MORE_DEMES : (random_purpose)(FOR_ONE_DEME + width - 1);
    const uint32_t serial = (one->time - one->birth) / generations_a_block(width);
    return random_block(&plan->keys, purpose, one->index, one->birth, serial, first_slot);
}

PORTABLE const deme_size *sizes_at(const span *plan, uint32_t time)
{
    return plan->sizes + (time - plan->start) * plan->size_stride;
}

/* The next draw of a mutation in a span of one deme. */
typedef struct {
    double frequency; /* before selection */
    double chromosomes;
    double chance;
    float variance;
} lone_law;

PORTABLE lone_law lone_law_of(const span *plan, bool selects, uint32_t row, int32_t copies,
                              double own_selection)
{
    const deme_size size = plan->sizes[row * plan->size_stride];
    lone_law law;
    law.frequency = copies * size.per_parent;
    law.chromosomes = size.chromosomes;
    law.chance = selects
                     ? after_selection(law.frequency, plan->forces[row * plan->force_stride], own_selection)
                     : law.frequency;
    law.variance = binomial_variance(law.chromosomes, law.chance);
    return law;
}

PORTABLE mild_law mild_law_at(const span *plan, bool selects, uint32_t row, float copies)
{
    const mild_size size = plan->mild_sizes[row * plan->size_stride];
    const float gain = selects ? mild_gain(size, plan->mild_pulls[row * plan->force_stride], copies) : 0;
    return mild_law_of(size, copies, selects, gain);
}

PORTABLE void step_mildly(const span *plan, const normal_piece *normals, uint32_t word, mutation *one)
{
    const uint32_t row = one->time++ - plan->start;
    const float copies = (float)one->copies[0];
    const mild_law law = mild_law_at(plan, plan->selects, row, copies);
    if (law.variance >= COMMON_VARIANCE) {
        one->copies[0] = mild_clamp(mild_draw(normals, law, copies, word),
                                    plan->mild_sizes[(row + 1) * plan->size_stride].parents);
    } else {
        const lone_law exact = lone_law_of(plan, plan->selects, row, one->copies[0], 0);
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
    double parents[MOST_LIVING];
    for (int slot = 0; slot < slots; slot++) {
        parents[slot] = one->copies[slot] * sizes[slot].per_parent;
    }
    UNROLL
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

/* Takes a segregating mutation on as far as its current random block lasts. */
PORTABLE fate advance(const span *plan, int width, const normal_piece *normals, mutation *one)
{
    const philox_block block = drift_block(plan, width, one, 0);
    const uint32_t first_time = one->time - (one->time - one->birth) % generations_a_block(width);
    fate state = SEGREGATING;
    UNROLL
    for (uint32_t turn = 0; turn < generations_a_block(width); turn++) {
        if (state == SEGREGATING && one->time == first_time + turn && one->time < plan->end) {
            if (width == 1 && plan->is_mild) {
                step_mildly(plan, normals, block.word[turn], one);
            } else {
                step_generation(plan, width, normals, block, (int)turn * width, one);
            }
            state = fate_of(plan, width, sizes_at(plan, one->time), one);
        }
    }
    return state;
}

PORTABLE uint64_t id_of(const mutation *one)
{
    return (uint64_t)one->birth << 32 | one->index;
}

PORTABLE void store_survivor(const span *plan, int width, uint64_t place, const mutation *one)
{
    if (place >= (uint64_t)plan->to.capacity) {
        return;
    }
    plan->to.ids[place] = id_of(one);
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        plan->to.copies[slot * plan->to.capacity + (int64_t)place] = one->copies[slot];
    }
    if (plan->effect_count > 0) {
        plan->to.selections[place] = one->selection;
    }
}

PORTABLE bool lists_as_fixed(const span *plan, const mutation *one)
{
    return plan->fixed_ids != NULL && one->birth <= plan->start;
}
