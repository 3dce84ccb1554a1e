/*
 * The mean spectrum over all samplings is the sum, over mutations, of the product of each deme's law.
 * Mutations of one class (number of copies) in the lead deme share that factor, so it takes two passes: each
 * mutation adds the other demes' product to its class's row, and each row is then spread over the lead deme's
 * counts. With one deme, the rows are a histogram.
 *
 * Invariant: every term is rounded to a whole number of `unit`ths, so the order of the sums changes no bit.
 */
#pragma once

#include "gpu/kinds/population/ops/sample.h"

enum {
    STRETCH_COUNTS = 16
};

typedef struct {
    mutation_list from;
    sampled_deme lead;
    sampled_deme others[MAX_LIVING];
    int other_count;
    int64_t row_cells; /* those of the others' joint spectrum */
    double unit;       /* one mutation; a power of two */

    /* The classes that have rows at present: those listed in ascending order, or all from the first on. */
    const uint64_t *classes; /* or NULL */
    int64_t first_class;
    int64_t row_count;

    uint64_t *rows;
    uint64_t *spectrum; /* [the lead's count][the others' cell] */
} expectation;

/* No two threads of the CPU add to one sum. */
PORTABLE void add_term(uint64_t *sum, double term)
{
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): no term is negative, and llround is a call on the CPU */
    const uint64_t rounded = (uint64_t)(int64_t)(term + 0.5);
#ifdef __CUDACC__
    if (rounded != 0) {
        add_atomically(sum, rounded);
    }
#else
    *sum += rounded;
#endif
}

PORTABLE int64_t class_of_row(const expectation *plan, int64_t row)
{
    return plan->classes != NULL ? (int64_t)plan->classes[row] : plan->first_class + row;
}

/* -1 if its class has none at present. */
PORTABLE int64_t row_of_mutation(const expectation *plan, int64_t place)
{
    const int64_t copies = law_of(plan->from, place, plan->lead).copies;
    int64_t last = plan->row_count - 1;
    if (copies < class_of_row(plan, 0) || copies > class_of_row(plan, last)) {
        return -1;
    }
    if (plan->classes == NULL) {
        return copies - plan->first_class;
    }
    int64_t first = 0;
    while (first < last) {
        const int64_t middle = (first + last) / 2;
        if (copies <= class_of_row(plan, middle)) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    return first;
}

PORTABLE bool is_in_a_sampled_deme(const expectation *plan, int64_t place)
{
    bool is_present = law_of(plan->from, place, plan->lead).copies > 0;
    for (int axis = 0; axis < plan->other_count; axis++) {
        is_present |= law_of(plan->from, place, plan->others[axis]).copies > 0;
    }
    return is_present;
}

/* Steps through every combination of counts like an odometer. False after the last. */
PORTABLE bool next_combination(count_iterator *axes, int count)
{
    for (int axis = count - 1; axis >= 0; axis--) {
        if (counts_advance(&axes[axis])) {
            return true;
        }
        counts_restart(&axes[axis]);
    }
    return false;
}

/* The chances of some neighbouring counts. A chance takes a division, so each serves many terms. */
typedef struct {
    int32_t first;
    int length;
    double chances[STRETCH_COUNTS];
} stretch;

/* Takes the iterator's next counts. Returns whether any are left. */
PORTABLE bool take_stretch(count_iterator *counts, stretch *taken)
{
    bool has_more = true;
    taken->first = counts->count;
    taken->length = 0;
    UNROLL_ON_GPU
    for (int i = 0; i < STRETCH_COUNTS; i++) {
        taken->chances[i] = counts->chance;
        taken->length += has_more;
        has_more = has_more && counts_advance(counts);
    }
    return has_more;
}

/* Adds a stretch of the last axis at every combination of the `outer` axes' counts. */
PORTABLE void add_stretch(const expectation *plan, count_iterator *outer, const stretch *inner,
                          uint64_t *sums)
{
    const int outer_count = plan->other_count - 1;
    do {
        double weight = plan->unit;
        int64_t cell = 0;
        for (int axis = 0; axis < outer_count; axis++) {
            weight *= outer[axis].chance;
            cell = (cell + outer[axis].count) * (plan->others[axis + 1].size + 1);
        }
        UNROLL_ON_GPU
        for (int i = 0; i < STRETCH_COUNTS; i++) {
            if (i >= inner->length || weight < 0.5) {
                break;
            }
            add_term(&sums[cell + inner->first + i], weight * inner->chances[i]);
        }
    } while (next_combination(outer, outer_count));
}

PORTABLE void add_mutation_to_row(const expectation *plan, int64_t place, int64_t row)
{
    if (!is_in_a_sampled_deme(plan, place)) {
        return;
    }
    uint64_t *const sums = plan->rows + row * plan->row_cells;
    if (plan->other_count == 0) {
        add_term(sums, plan->unit);
        return;
    }
    const int outer_count = plan->other_count - 1;
    count_iterator outer[MAX_LIVING - 2];
    for (int axis = 0; axis < outer_count; axis++) {
        outer[axis] = counts_of(law_of(plan->from, place, plan->others[axis]));
    }
    count_iterator inner = counts_of(law_of(plan->from, place, plan->others[outer_count]));
    for (bool has_more = true; has_more;) {
        stretch part;
        has_more = take_stretch(&inner, &part);
        add_stretch(plan, outer, &part, sums);
    }
}

/* Takes every `stride`th cell of a row, from `first` up to, but not including, `end`. */
PORTABLE void add_row_to_spectrum(const expectation *plan, int64_t row, int first, int end, int stride)
{
    const uint64_t *const sums = plan->rows + row * plan->row_cells;
    int last = first + (end - 1 - first) / stride * stride;
    while (last >= first && sums[last] == 0) {
        last -= stride;
    }
    if (last < first) {
        return;
    }
    const sampled_deme lead = plan->lead;
    const sample_law law = {lead.chromosomes, (int32_t)class_of_row(plan, row), lead.size, lead.replaces};
    count_iterator counts = counts_of(law);
    do {
        uint64_t *const cells = plan->spectrum + counts.count * plan->row_cells;
        for (int cell = first; cell <= last; cell += stride) {
            add_term(&cells[cell], counts.chance * (double)(int64_t)sums[cell]);
        }
    } while (counts_advance(&counts));
}
