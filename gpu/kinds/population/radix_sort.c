#include "gpu/kinds/population/radix_sort.h"

#include "protocol/base/portable.h"

#include <string.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

typedef struct {
    uint64_t *keys;
    uint32_t *values;
} columns;

static void sort_by_digit(columns from, columns to, int64_t count, int shift)
{
    int64_t next[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
        next[(from.keys[i] >> shift) % DIGITS + 1]++;
    }
    for (int digit = 1; digit < DIGITS; digit++) {
        next[digit] += next[digit - 1];
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = next[(from.keys[i] >> shift) % DIGITS]++;
        to.keys[place] = from.keys[i];
        if (from.values != NULL) {
            to.values[place] = from.values[i];
        }
    }
    memcpy(from.keys, to.keys, (size_t)count * sizeof *to.keys);
    if (from.values != NULL) {
        memcpy(from.values, to.values, (size_t)count * sizeof *to.values);
    }
}

/* A radix sort, since qsort could be neither stable nor cancelled. */
bool radix_sort(job_run *run, uint64_t *keys, uint32_t *values, int64_t count)
{
    uint64_t unsorted_bits = 0;
    for (int64_t i = 0; i < count; i++) {
        unsorted_bits |= keys[i] ^ keys[0];
    }
    const columns spare = {run_allocate(run, count, sizeof *keys), run_allocate(run, count, sizeof *values)};
    while (unsorted_bits != 0 && spare.keys != NULL && spare.values != NULL && run_keep_going(run)) {
        const int shift = lowest_bit(unsorted_bits);
        sort_by_digit((columns){keys, values}, spare, count, shift);
        unsorted_bits &= ~low_bits(shift + DIGIT_BITS);
    }
    run_free(run, spare.keys);
    run_free(run, spare.values);
    return unsorted_bits == 0;
}

int64_t drop_repeats(uint64_t *keys, int64_t count)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (kept == 0 || keys[i] != keys[kept - 1]) {
            keys[kept++] = keys[i];
        }
    }
    return kept;
}
