#include "gpu/kinds/population/start.h"

#include "gpu/kinds/population/start_table.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/start.h"

static bool fill_pool(gene_pool *pool, job_run *run, const start_table *table, int64_t more)
{
    pool->count = table->mutations;
    list_release(&pool->list, run); /* the kernel needs a zeroed one */
    if (!list_reserve(&pool->list, run, (double)(pool->count + more))) {
        return false;
    }
    if (pool->count == 0) {
        return true;
    }
    start_bin *const bins = device_copy_of(run->stream, table->bins, (size_t)table->count * sizeof *bins);
    const start_plan plan = {philox_keys_of(population_seed(run->spec->own)), bins, table->count,
                             pool->effects, pool->list};
    int64_t first = 0;
    for (; bins != NULL && first < pool->count && run_keep_going(run); first += MUTATIONS_PER_CHUNK) {
        pool->backend->initialise(run->stream, &plan, first,
                                  lesser(first + MUTATIONS_PER_CHUNK, pool->count));
    }
    device_release(run->stream, bins);
    return first >= pool->count;
}

bool start_at_equilibrium(gene_pool *pool, job_run *run, int64_t more)
{
    start_table table = {0};
    const bool ok = start_table_draw(&table, run) && fill_pool(pool, run, &table, more);
    run_free(run, table.bins);
    return ok;
}

/* Overwrites the copies of mutations that already have their ids. */
static bool load_counts(gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const int roots = history_living(&spec->model, 0).count;
    int32_t *const copies = run_allocate(run, pool->count * roots, sizeof *copies);
    const bool read = copies != NULL && start_read_counts(spec, run->inputs, copies, &run->why);
    for (int slot = 0; read && slot < roots; slot++) {
        device_write(run->stream, pool->list.copies + slot * pool->list.capacity, copies + slot * pool->count,
                     (size_t)pool->count * sizeof *copies);
    }
    run_free(run, copies);
    return read;
}

bool start_first_generation(gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    if (pool->burn_in > 0) {
        return list_reserve(&pool->list, run, 0);
    }
    if (spec->start_type == START_EQUILIBRIUM) {
        return start_at_equilibrium(pool, run, 0);
    }
    start_bin alike = {.end = (uint32_t)spec->start_mutations,
                       .first_class = (int32_t)spec->start_copies,
                       .classes = 1,
                       .last_effect = spec->effects.count - 1};
    const start_table table = {&alike, 1, (int64_t)spec->start_mutations};
    return fill_pool(pool, run, &table, 0) && (spec->start_type != START_COUNTS || load_counts(pool, run));
}
