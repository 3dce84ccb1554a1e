#include "gpu/kinds/population/roster.h"

#include "protocol/genetics/history.h"

#include <stdlib.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

/* All but the selections. */
static bool allocate(roster *self, int64_t count, int64_t generation, job_run *run)
{
    *self = (roster){.count = count,
                     .living = history_living(&((const population_spec *)run->spec->own)->model, generation)};
    self->ids = run_allocate(run, count, sizeof *self->ids);
    self->copies = run_allocate(run, count * self->living.count, sizeof *self->copies);
    self->order = run_allocate(run, count, sizeof *self->order);
    return self->ids != NULL && self->copies != NULL && self->order != NULL;
}

bool roster_fetch(roster *self, const gene_pool *pool, job_run *run)
{
    const mutation_list *const list = &pool->list;
    if (!allocate(self, pool->count, pool->generation, run)) {
        return false;
    }
    device_read(run->stream, self->ids, list->ids, (size_t)self->count * sizeof *self->ids);
    if (list->selections != NULL) {
        self->selections = run_allocate(run, self->count, sizeof *self->selections);
        if (self->selections == NULL) {
            return false;
        }
        device_read(run->stream, self->selections, list->selections,
                    (size_t)self->count * sizeof *self->selections);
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

void roster_free(roster *self, job_run *run)
{
    run_free(run, self->ids);
    run_free(run, self->copies);
    run_free(run, self->selections);
    run_free(run, self->order);
    *self = (roster){0};
}

bool roster_transfer(roster *self, int64_t generation, job_run *run, checkpoint *saved)
{
    int64_t count = self->count;
    if (!checkpoint_host(saved, &count, sizeof count)) {
        return false;
    }
    if (checkpoint_is_restoring(saved)) {
        roster_free(self, run);
        if (!allocate(self, count, generation, run)) {
            return false;
        }
    }
    return checkpoint_host(saved, self->ids, (size_t)count * sizeof *self->ids) &&
           checkpoint_host(saved, self->order, (size_t)count * sizeof *self->order) &&
           checkpoint_host(saved, self->copies, (size_t)(count * self->living.count) * sizeof *self->copies);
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
    run_free(run, spare.keys);
    run_free(run, spare.values);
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
    run_free(run, keys);
    return sorted;
}
