#include "gpu/kinds/population/host_pool.h"

#include "protocol/genetics/history.h"

/* All but the selections. */
static bool allocate(host_pool *self, int64_t count, int64_t generation, job_run *run)
{
    *self =
        (host_pool){.count = count,
                    .living = history_living(&((const population_spec *)run->spec->own)->model, generation)};
    self->ids = run_allocate(run, count, sizeof *self->ids);
    self->copies = run_allocate(run, count * self->living.count, sizeof *self->copies);
    return self->ids != NULL && self->copies != NULL;
}

bool host_pool_fetch(host_pool *self, gene_pool *pool, job_run *run)
{
    const mutation_list *const list = &pool->list;
    if (!allocate(self, pool->count, pool->generation, run) || !pool_sort_by_birth(pool, run)) {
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
    return device_wait(run->stream);
}

void host_pool_free(host_pool *self, job_run *run)
{
    run_free(run, self->ids);
    run_free(run, self->copies);
    run_free(run, self->selections);
    *self = (host_pool){0};
}

bool host_pool_transfer(host_pool *self, int64_t generation, job_run *run, checkpoint *saved)
{
    int64_t count = self->count;
    if (!checkpoint_host(saved, &count, sizeof count)) {
        return false;
    }
    if (checkpoint_is_restoring(saved)) {
        host_pool_free(self, run);
        if (!allocate(self, count, generation, run)) {
            return false;
        }
    }
    return checkpoint_host(saved, self->ids, (size_t)count * sizeof *self->ids) &&
           checkpoint_host(saved, self->copies, (size_t)(count * self->living.count) * sizeof *self->copies);
}
