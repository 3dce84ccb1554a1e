/*
 * A span is the run of generations that one launch simulates. It lies within one era, so its demes and
 * migration rates are fixed.
 *
 * Sites are independent, so each mutation is simulated on its own, from the span's start or its birth until
 * the span's end or its loss or fixation. A span's work items are the mutations carried over from the span
 * before, and then the cohorts born in it. Only those still segregating at the end are ever stored.
 */
#pragma once

#include "gpu/kinds/population/ops/fp32_drift.h"
#include "gpu/kinds/population/ops/random.h"
#include "protocol/genetics/ramp.h"

enum {
    MAX_UNROLLED = 4 /* a span with more demes is run by loops, and `width` is then only an upper bound */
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

typedef struct {
    double selection;
    double slope;
    double dominance_at_zero; /* selection acts on frequency x in proportion to this line */
    double dominance_slope;
} weak_forces;

/* Dominance that is a formula in s; see protocol/kinds/population/dominance.h. */
typedef struct {
    const double *starts;
    const dominance_line *lines;
    int piece_count; /* 0 without such a formula */
    int column_count;
    int columns[MAX_LIVING]; /* by slot; -1 where the deme's forces have h */
} dominance_lookup;

/* The mutations born in one deme in one generation. */
typedef struct {
    uint64_t end; /* the item after its last */
    uint32_t birth;
    uint32_t index_offset; /* a mutation's index less its item, modulo 2^32 */
    int slot;
} cohort;

typedef struct {
    uint64_t next_item; /* the head of the GPU's work queue */
    uint64_t survivors;
    uint64_t fixed;
    uint64_t fixed_listed;
    uint64_t steps; /* generations, summed over mutations */
} span_counters;

typedef struct {
    philox_keys keys;
    uint32_t start; /* generations done before it, and after it */
    uint32_t end;
    int width; /* the slots of parents or of children, whichever are more; the others hold zeros */
    bool mixes;
    bool selects;
    bool uses_fp32; /* all its generations pass fits_fp32; only with one deme and no DFE */

    /*
     * [row * stride + slot], where row r leads from generation start + r to the next, and the last leads on
     * from `end`. A stride is 0 where all rows are alike.
     */
    const deme_size *sizes;
    const deme_forces *forces;
    const fp32_size *fp32_sizes;
    const fp32_forces *fp32_force_rows;
    uint32_t size_stride;
    uint32_t force_stride;

    const cohort *cohorts;
    int cohort_count;
    uint64_t carried;
    uint64_t items;
    double newborn_survivors; /* an overestimate */
    mutation_list from;
    mutation_list to; /* survivors past its capacity are only counted */

    uint64_t *fixed_ids; /* those of the carried mutations that fix; or NULL */
    const normal_piece *normals;
    const dfe_bin *effects;
    int effect_count;
    span_counters *counters;
    double shares[MAX_LIVING][MAX_LIVING];
    dominance_lookup dominance;

    /* A short cut where each deme's selection is weak, and the same for every mutation and generation. */
    bool has_steady_weak_forces;
    weak_forces steady_forces[MAX_LIVING];

    /* Whether some demes exchange no migrants with the rest; and for each slot, those linked to it, as bits.
     */
    bool has_isolated_demes;
    uint32_t linked[MAX_LIVING];
} span;

typedef struct {
    uint32_t index;
    uint32_t birth;
    uint32_t time; /* generations done */
    int32_t copies[MAX_LIVING];
    double selection;    /* from the DFE, or 0 */
    int dominance_piece; /* set only where it is used */
} mutation;

typedef enum {
    SEGREGATING,
    LOST,
    FIXED
} fate;

/* Slightly over 1 / M, so that M copies come to at least 1 whatever the rounding, and stay fixed. */
PORTABLE double frequency_of_one(double chromosomes)
{
    return (1 + 0x1p-48) / chromosomes;
}

/* `width` is a compile-time constant here and below, so that the loops over demes unroll. */
PORTABLE int slots_of(const span *plan, int width)
{
    return width <= MAX_UNROLLED ? width : plan->width;
}

/* `cohort_hint` starts at 0, and saves a search while items come in order. */
PORTABLE void load_item(const span *plan, int width, uint64_t item, int *cohort_hint, mutation *taken)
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

PORTABLE const deme_size *sizes_at(const span *plan, uint32_t time)
{
    return plan->sizes + (time - plan->start) * plan->size_stride;
}

/*
 * A carried mutation that is absent or fixed in each group of linked demes stays so, and such differences
 * between the groups pile up without end. Takes one to the span's end at once, and returns whether it did.
 */
PORTABLE bool skip_if_settled(const span *plan, int width, mutation *one)
{
    if (!plan->has_isolated_demes || one->time != plan->start) {
        return false;
    }
    uint32_t reachable = 0;
    uint32_t fixed = 0;
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        reachable |= one->copies[slot] > 0 ? plan->linked[slot] : 0;
        fixed |= one->copies[slot] * plan->sizes[slot].per_parent >= 1 ? 1U << slot : 0;
    }
    if (fixed == 0 || reachable != fixed || fixed == low_bits(plan->width)) {
        return false;
    }
    one->time = plan->end;
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        one->copies[slot] = one->copies[slot] > 0 ? (int32_t)sizes_at(plan, plan->end)[slot].chromosomes : 0;
    }
    return true;
}

PORTABLE int dominance_piece_of(const dominance_lookup *table, double selection)
{
    int first = 0;
    for (int last = table->piece_count - 1; first < last;) {
        const int middle = (first + last + 1) / 2;
        if (selection >= table->starts[middle]) {
            first = middle;
        } else {
            last = middle - 1;
        }
    }
    return first;
}

/* A mutation's h in a deme, which is `shared` unless that deme has a formula in s. */
PORTABLE double own_dominance(const dominance_lookup *table, int slot, int piece, double selection,
                              double shared)
{
    if (table->columns[slot] < 0) {
        return shared;
    }
    const dominance_line line = table->lines[piece * table->column_count + table->columns[slot]];
    return fma(line.slope, selection, line.intercept);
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
