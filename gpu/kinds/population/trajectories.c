#include "gpu/kinds/population/trajectories.h"

#include "gpu/kinds/population/radix_sort.h"
#include "protocol/genetics/conditions.h"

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

bool trajectories_record(trajectories *self, gene_pool *pool, job_run *run)
{
    if (pool->generation != trajectories_next_generation(self)) {
        return true;
    }
    snapshot *const now = &self->snapshots[self->taken++];
    if (!host_pool_fetch(&now->mutations, pool, run)) {
        return false;
    }
    const population_spec *const spec = run->spec->own;
    const living_demes *const living = &now->mutations.living;
    for (int slot = 0; slot < living->count; slot++) {
        deme_conditions deme;
        if (!conditions_at(&spec->model, living->demes[slot], now->generation, &deme, &run->why)) {
            return false;
        }
        now->chromosomes[slot] = (int32_t)deme.chromosomes;
    }
    return true;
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
                checkpoint_host(saved, one->chromosomes, sizeof one->chromosomes) &&
                transfer_fixed(one, run, saved);
    }
    /* The next snapshot is already gathering those that fix. */
    return moved && (self->taken == self->count || transfer_fixed(&self->snapshots[self->taken], run, saved));
}
