#include "gpu/kinds/population/trajectories.h"

#include "gpu/kinds/population/radix_sort.h"
#include "protocol/formats/npy.h"
#include "protocol/genetics/conditions.h"

#include <stdlib.h>

enum {
    ROWS_PER_CANCEL_CHECK = 1 << 16
};

bool trajectories_plan(trajectories *self, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const int64_t given = run_wants(run, POPULATION_TRAJECTORIES_NPY) ? (int64_t)spec->record_count : 0;
    uint64_t *const generations = run_allocate(run, given, sizeof *generations);
    self->snapshots = run_allocate(run, given, sizeof *self->snapshots);
    bool planned = generations != NULL && self->snapshots != NULL;
    for (int64_t i = 0; planned && i < given; i++) {
        generations[i] = (uint64_t)spec->records[i];
    }
    planned = planned && radix_sort(run, generations, NULL, given);
    self->count = planned ? drop_repeats(generations, given) : 0;
    for (int64_t i = 0; i < self->count; i++) {
        self->snapshots[i].generation = (int64_t)generations[i];
    }
    run_free(run, generations);
    return planned;
}

void trajectories_free(trajectories *self, job_run *run)
{
    for (int64_t i = 0; i < self->count; i++) {
        host_pool_free(&self->snapshots[i].mutations, run);
        run_free(run, self->snapshots[i].fixed_ids);
    }
    run_free(run, self->snapshots);
}

int64_t trajectories_next_generation(const trajectories *self)
{
    return self->taken < self->count ? self->snapshots[self->taken].generation : INT64_MAX;
}

bool trajectories_need_fixations(const trajectories *self)
{
    return self->taken > 0 && self->taken < self->count;
}

bool trajectories_add_fixed(trajectories *self, job_run *run, const uint64_t *ids, int64_t count)
{
    snapshot *const next = &self->snapshots[self->taken];
    uint64_t *const longer =
        run_resize(run, next->fixed_ids, (size_t)(next->fixed_count + count) * sizeof *ids, &run->why);
    if (longer == NULL) {
        return false;
    }
    next->fixed_ids = longer;
    next->fixed_count += count;
    return device_read(run->stream, longer + next->fixed_count - count, ids, (size_t)count * sizeof *ids);
}

bool trajectories_record(trajectories *self, const gene_pool *pool, job_run *run)
{
    if (pool->generation != trajectories_next_generation(self)) {
        return true;
    }
    snapshot *const now = &self->snapshots[self->taken++];
    return host_pool_fetch(&now->mutations, pool, run) && host_pool_sort_by_birth(&now->mutations, run) &&
           radix_sort(run, now->fixed_ids, NULL, now->fixed_count);
}

static bool transfer_fixed(snapshot *one, job_run *run, checkpoint *saved)
{
    if (!checkpoint_host(saved, &one->fixed_count, sizeof one->fixed_count)) {
        return false;
    }
    if (checkpoint_is_restoring(saved)) {
        run_free(run, one->fixed_ids);
        one->fixed_ids = run_allocate(run, one->fixed_count, sizeof *one->fixed_ids);
        if (one->fixed_ids == NULL) {
            return false;
        }
    }
    return checkpoint_host(saved, one->fixed_ids, (size_t)one->fixed_count * sizeof *one->fixed_ids);
}

bool trajectories_transfer(trajectories *self, job_run *run, checkpoint *saved)
{
    bool moved = checkpoint_host(saved, &self->taken, sizeof self->taken);
    for (int64_t i = 0; moved && i < self->taken; i++) {
        snapshot *const one = &self->snapshots[i];
        moved = host_pool_transfer(&one->mutations, one->generation, run, saved) &&
                transfer_fixed(one, run, saved);
    }
    /* The next snapshot is already gathering those that fix. */
    return moved && (self->taken == self->count || transfer_fixed(&self->snapshots[self->taken], run, saved));
}

/* Every mutation that segregates at any record, in order of birth. */
typedef struct {
    uint64_t *ids;
    int64_t *fixed_by; /* the first recorded generation at which each is fixed, or 0 */
    int64_t count;
} mutation_index;

static bool build_index(mutation_index *all, const trajectories *self, job_run *run)
{
    const snapshot *const end = self->snapshots + self->count;
    int64_t total = 0;
    for (const snapshot *one = self->snapshots; one < end; one++) {
        total += one->mutations.count;
    }
    all->ids = run_allocate(run, total, sizeof *all->ids);
    for (const snapshot *one = self->snapshots; one < end && all->ids != NULL; one++) {
        memcpy(all->ids + all->count, one->mutations.ids, (size_t)one->mutations.count * sizeof *all->ids);
        all->count += one->mutations.count;
    }
    if (all->ids == NULL || !radix_sort(run, all->ids, NULL, total)) {
        return false;
    }
    all->count = drop_repeats(all->ids, total);
    all->fixed_by = run_allocate(run, all->count, sizeof *all->fixed_by);
    for (const snapshot *one = self->snapshots; one < end && all->fixed_by != NULL; one++) {
        for (int64_t row = 0, next = 0; row < all->count && next < one->fixed_count;) {
            if (all->ids[row] == one->fixed_ids[next]) {
                all->fixed_by[row] = one->generation;
            }
            if (all->ids[row] < one->fixed_ids[next]) {
                row++;
            } else {
                next++;
            }
        }
    }
    return all->fixed_by != NULL;
}

/* `row` has a place for each deme of the model. */
static bool write_record(const snapshot *one, const mutation_index *all, int32_t *row, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const host_pool *const present = &one->mutations;
    const living_demes *const living = &present->living;
    FILE *const file = run_output(run, POPULATION_TRAJECTORIES_NPY);
    deme_conditions demes[MAX_LIVING];
    for (int slot = 0; slot < living->count; slot++) {
        if (!conditions_at(&spec->model, living->demes[slot], one->generation, &demes[slot], &run->why)) {
            return false;
        }
    }
    memset(row, 0, (size_t)spec->model.graph.deme_count * sizeof *row);
    for (int64_t i = 0, rank = 0; i < all->count; i++) {
        if (i % ROWS_PER_CANCEL_CHECK == 0 && !run_keep_going(run)) {
            return false;
        }
        const bool segregates = rank < present->count && present->ids[rank] == all->ids[i];
        const bool is_fixed = all->fixed_by[i] != 0 && all->fixed_by[i] <= one->generation;
        for (int slot = 0; slot < living->count; slot++) {
            const int32_t settled = is_fixed ? (int32_t)demes[slot].chromosomes : 0;
            row[living->demes[slot]] = segregates ? host_pool_copies(present, rank, slot) : settled;
        }
        rank += segregates;
        fwrite_unlocked(row, sizeof *row, (size_t)spec->model.graph.deme_count, file);
    }
    return true;
}

static int compare_generations(const void *generation, const void *one)
{
    const int64_t difference = *(const int64_t *)generation - ((const snapshot *)one)->generation;
    return (difference > 0) - (difference < 0);
}

bool trajectories_write(const trajectories *self, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, POPULATION_TRAJECTORIES_NPY);
    int32_t *const row = run_allocate(run, spec->model.graph.deme_count, sizeof *row);
    mutation_index all = {0};
    bool written = file != NULL && row != NULL && build_index(&all, self, run);
    if (written) {
        npy_write_header(
            file, "<i4",
            (const int64_t[]){(int64_t)spec->record_count, all.count, spec->model.graph.deme_count}, 3);
    }
    for (size_t i = 0; written && i < spec->record_count; i++) {
        const snapshot *const one = bsearch(&spec->records[i], self->snapshots, (size_t)self->count,
                                            sizeof *one, compare_generations);
        written = write_record(one, &all, row, run);
    }
    run_free(run, all.ids);
    run_free(run, all.fixed_by);
    run_free(run, row);
    return written;
}
