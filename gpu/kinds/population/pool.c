#include "gpu/kinds/population/pool.h"

#include "gpu/kinds/population/radix_sort.h"
#include "protocol/genetics/history.h"

/* So that a slowly growing population does not need a new list for every span. */
static const double HEADROOM = 1.125;

static const population_backend *const BACKENDS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = &POPULATION_ON_CUDA,
#endif
    [BACKEND_CPU] = &POPULATION_ON_CPU,
};

void list_release(mutation_list *list, job_run *run)
{
    device_release(run->stream, list->ids);
    *list = (mutation_list){0};
}

bool list_reserve(mutation_list *list, job_run *run, double mutations)
{
    if (list->ids != NULL && (double)list->capacity >= mutations) {
        return true;
    }
    const population_spec *const spec = run->spec->own;
    const int64_t capacity = 64 * (1 + (int64_t)(mutations * HEADROOM / 64));
    const int64_t wide_columns = spec->effects.count > 0 ? 2 : 1;
    list_release(list, run);
    uint64_t *const memory =
        device_allocate(run->stream, (size_t)(capacity * (8 * wide_columns + 4 * spec->model.max_living)));
    if (memory == NULL) {
        return false;
    }
    *list = (mutation_list){.ids = memory,
                            .selections = wide_columns > 1 ? (double *)(memory + capacity) : NULL,
                            .copies = (int32_t *)(memory + wide_columns * capacity),
                            .capacity = capacity};
    return true;
}

static bool send_dominance(gene_pool *pool, job_run *run)
{
    const dominance_table *const table = &((const population_spec *)run->spec->own)->dominance;
    const size_t pieces = (size_t)table->piece_count;
    if (pieces == 0) {
        return true;
    }
    pool->dominance_starts = device_copy_of(run->stream, table->starts, pieces * sizeof *table->starts);
    pool->dominance_lines = device_copy_of(run->stream, table->lines,
                                           pieces * (size_t)table->column_count * sizeof *table->lines);
    return pool->dominance_starts != NULL && pool->dominance_lines != NULL;
}

dominance_lookup pool_dominance(const gene_pool *pool, const population_spec *spec,
                                const living_demes *living)
{
    const dominance_table *const table = &spec->dominance;
    dominance_lookup lookup = {pool->dominance_starts, pool->dominance_lines, table->piece_count,
                               .column_count = table->column_count};
    for (int slot = 0; slot < MAX_LIVING; slot++) {
        const formula *const given =
            slot < living->count ? conditions_dominance_in_s(&spec->model, living->demes[slot]) : NULL;
        lookup.columns[slot] = dominance_column(table, given);
    }
    return lookup;
}

bool pool_create(gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const dfe_table *const dfe = &spec->effects;
    pool->backend = BACKENDS[run->stream->owner->type];
    pool->normals = device_copy_of(run->stream, normal_table(), NORMAL_PIECES * sizeof *pool->normals);
    pool->effects = dfe->count > 0
                        ? device_copy_of(run->stream, dfe->bins, (size_t)dfe->count * sizeof *dfe->bins)
                        : NULL;
    if (pool->normals == NULL || (dfe->count > 0 && pool->effects == NULL) || !send_dominance(pool, run)) {
        return false;
    }
    pool->burn_in = spec->burn_in.generations;
    pool->generation = -pool->burn_in;
    pool->is_trial = spec->burn_in.trial_scale > 1;
    return true;
}

void pool_swap_lists(gene_pool *pool, int64_t count)
{
    const mutation_list filled = pool->spare;
    pool->spare = pool->list;
    pool->list = filled;
    pool->count = count;
}

static bool sort_on_host(const sort_plan *plan, job_run *run)
{
    uint32_t *const places = run_allocate(run, plan->count, sizeof *places);
    for (int64_t place = 0; places != NULL && place < plan->count; place++) {
        plan->to.ids[place] = plan->from.ids[place];
        places[place] = (uint32_t)place;
    }
    const bool is_sorted = places != NULL && radix_sort(run, plan->to.ids, places, plan->count);
    for (int64_t rank = 0; is_sorted && rank < plan->count; rank++) {
        gather_mutation(plan, places[rank], rank);
    }
    run_free(run, places);
    return is_sorted;
}

bool pool_sort_by_birth(gene_pool *pool, job_run *run)
{
    if (pool->count == 0) {
        return true;
    }
    if (!list_reserve(&pool->spare, run, (double)pool->count)) {
        return false;
    }
    const population_spec *const spec = run->spec->own;
    const sort_plan plan = {pool->list, pool->spare, pool->count,
                            history_living(&spec->model, pool->generation).count};
    pool_swap_lists(pool, pool->count);
    if (pool->backend->sort_by_birth == NULL) {
        return sort_on_host(&plan, run);
    }
    pool->backend->sort_by_birth(run->stream, &plan);
    return device_wait(run->stream);
}

bool pool_transfer(gene_pool *pool, job_run *run, checkpoint *saved)
{
    mutation_list *const list = &pool->list;
    if (!checkpoint_host(saved, &pool->generation, sizeof pool->generation) ||
        !checkpoint_host(saved, &pool->burn_in, sizeof pool->burn_in) ||
        !checkpoint_host(saved, &pool->is_trial, sizeof pool->is_trial) ||
        !checkpoint_host(saved, &pool->count, sizeof pool->count) ||
        (checkpoint_is_restoring(saved) && !list_reserve(list, run, (double)pool->count))) {
        return false;
    }
    const size_t count = (size_t)pool->count;
    const int slots =
        history_living(&((const population_spec *)run->spec->own)->model, pool->generation).count;
    for (int slot = 0; slot < slots; slot++) {
        if (!checkpoint_device(saved, list->copies + slot * list->capacity, count * sizeof *list->copies)) {
            return false;
        }
    }
    return checkpoint_device(saved, list->ids, count * sizeof *list->ids) &&
           (list->selections == NULL ||
            checkpoint_device(saved, list->selections, count * sizeof *list->selections));
}

void pool_destroy(gene_pool *pool, job_run *run)
{
    list_release(&pool->list, run);
    list_release(&pool->spare, run);
    device_release(run->stream, pool->normals);
    device_release(run->stream, pool->effects);
    device_release(run->stream, pool->dominance_starts);
    device_release(run->stream, pool->dominance_lines);
}
