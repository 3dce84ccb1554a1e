#include "gpu/population/roster.h"

#include "protocol/population/history.h"

#include <stdlib.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

static void *fetch(job_run *run, const void *from, int64_t count, size_t size)
{
    void *const copy = run_allocate(run, count, size);
    if (copy != NULL) {
        device_read(run->stream, copy, from, (size_t)count * size);
    }
    return copy;
}

bool roster_fetch(roster *self, const gene_pool *pool, job_run *run)
{
    const mutation_list *const list = &pool->list;
    *self = (roster){.count = pool->count, .living = history_living(run->spec->own, pool->generation)};
    self->ids = fetch(run, list->ids, self->count, sizeof *self->ids);
    self->selections =
        list->selections != NULL ? fetch(run, list->selections, self->count, sizeof(double)) : NULL;
    self->copies = run_allocate(run, self->count * self->living.count, sizeof *self->copies);
    self->order = run_allocate(run, self->count, sizeof *self->order);
    if (run->why.code != FAIL_NONE) {
        return false;
    }
    for (int slot = 0; slot < self->living.count; slot++) {
        device_read(run->stream, self->copies + slot * self->count, list->copies + slot * list->capacity,
                    (size_t)self->count * sizeof *self->copies);
    }
    for (int64_t place = 0; place < self->count; place++) {
        self->order[place] = (uint32_t)place;
    }
    return device_wait(run->stream);
}

void roster_free(roster *self)
{
    free(self->ids);
    free(self->copies);
    free(self->selections);
    free(self->order);
    *self = (roster){0};
}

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
bool sort_keys(job_run *run, uint64_t *keys, uint32_t *values, int64_t count)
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
    free(spare.keys);
    free(spare.values);
    return unsorted_bits == 0;
}

bool roster_sort_by_birth(roster *self, job_run *run)
{
    return sort_keys(run, self->ids, self->order, self->count);
}

bool roster_sort_by_copies(roster *self, job_run *run, int slot)
{
    uint64_t *const keys = run_allocate(run, self->count, sizeof *keys);
    for (int64_t rank = 0; keys != NULL && rank < self->count; rank++) {
        keys[rank] = (uint64_t)roster_copies(self, rank, slot);
    }
    const bool sorted = keys != NULL && sort_keys(run, keys, self->order, self->count);
    free(keys);
    return sorted;
}
