#include "gpu/kinds/population/pool.h"

#include "gpu/kinds/population/poisson.h"
#include "gpu/runtime/parallel_chunks.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/equilibrium.h"
#include "protocol/kinds/population/start.h"

#include <stdlib.h>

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

/* The bins that have any mutations. */
typedef struct {
    job_run *run;
    uint64_t seed;
    int slot;
    uint32_t drawn; /* of all bins, the empty ones too */
    double total;
    seed_bin *bins;
    int count;
    int room;
    bool has_failed;
} seed_table;

static bool make_room(seed_table *table)
{
    if (table->count == table->room && !table->has_failed) {
        table->room = 2 * table->room + 1;
        seed_bin *const bins =
            run_resize(table->run, table->bins, (size_t)table->room * sizeof *bins, &table->run->why);
        table->has_failed = bins == NULL;
        table->bins = bins != NULL ? bins : table->bins;
    }
    return !table->has_failed;
}

static void add_bin(seed_table *table, const class_bin *bin, double mutations)
{
    table->total += mutations;
    if (mutations == 0 || table->total > MAX_MUTATIONS || !make_room(table)) {
        return;
    }
    table->bins[table->count++] =
        (seed_bin){(uint32_t)table->total, table->slot,      bin->first_class, bin->classes,
                   bin->first_effect,      bin->last_effect, bin->tilt};
}

/* One deme's, whose groups are tabulated on several cores. */
typedef struct {
    const population_spec *spec;
    deme_conditions deme;
    effect_group *groups;
    seed_table *table;
} equilibrium_draw;

static void list_bin(void *list, const class_bin *bin)
{
    fwrite_unlocked(bin, sizeof *bin, 1, list);
}

static void list_bins(void *context, int64_t group, FILE *list)
{
    const equilibrium_draw *const draw = context;
    equilibrium_visit(draw->spec, draw->deme, draw->groups[group], list_bin, list);
}

static void draw_bins(void *context, int64_t group, const void *list, size_t bytes)
{
    (void)group;
    seed_table *const table = ((equilibrium_draw *)context)->table;
    const class_bin *const bins = list;
    for (const class_bin *bin = bins; bin < bins + bytes / sizeof *bins; bin++) {
        const uint32_t index = table->drawn++;
        add_bin(table, bin,
                bin->mean <= MAX_MUTATIONS ? (double)poisson_draw(bin->mean, table->seed, FOR_CLASS, index, 0)
                                           : bin->mean);
    }
}

static bool draw_equilibrium(seed_table *table, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const living_demes roots = history_living(&spec->model, 0);
    for (table->slot = 0; table->slot < roots.count; table->slot++) {
        if (history_slot(&spec->burn_in.roots, roots.demes[table->slot]) >= 0) {
            continue;
        }
        equilibrium_draw draw = {spec, .table = table};
        const bool is_drawn =
            conditions_at(&spec->model, roots.demes[table->slot], 0, &draw.deme, &run->why) &&
            run_parallel_chunks(run, equilibrium_groups(spec, &draw.deme, &draw.groups), list_bins, draw_bins,
                                &draw);
        free(draw.groups);
        if (!is_drawn) {
            return false;
        }
    }
    return table->total <= MAX_MUTATIONS ||
           fail(&run->why, FAIL_TOO_LARGE, "start", "the equilibrium has too many mutations to hold");
}

static bool sow(gene_pool *pool, job_run *run, const seed_table *table, int64_t more)
{
    pool->count = (int64_t)table->total;
    list_release(&pool->list, run); /* sowing needs a zeroed one */
    if (table->has_failed || !list_reserve(&pool->list, run, table->total + (double)more)) {
        return false;
    }
    if (table->count == 0) {
        return true;
    }
    seed_bin *const bins = device_copy_of(run->stream, table->bins, (size_t)table->count * sizeof *bins);
    const sowing plan = {philox_keys_of(table->seed), bins, table->count, pool->effects, pool->list};
    int64_t first = 0;
    for (; bins != NULL && first < pool->count && run_keep_going(run); first += MUTATIONS_AT_A_TIME) {
        pool->backend->sow(run->stream, &plan, first, lesser(first + MUTATIONS_AT_A_TIME, pool->count));
    }
    device_release(run->stream, bins);
    return first >= pool->count;
}

bool pool_sow_equilibrium(gene_pool *pool, job_run *run, int64_t more)
{
    seed_table table = {.run = run, .seed = population_seed(run->spec->own)};
    const bool sown = draw_equilibrium(&table, run) && sow(pool, run, &table, more);
    run_free(run, table.bins);
    return sown;
}

/* Over mutations that have been sown with their ids. */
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

bool pool_create(gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const dfe_table *const dfe = &spec->effects;
    pool->backend = BACKENDS[run->stream->owner->type];
    pool->normals = device_copy_of(run->stream, normal_table(), NORMAL_PIECES * sizeof *pool->normals);
    pool->effects = dfe->count > 0
                        ? device_copy_of(run->stream, dfe->bins, (size_t)dfe->count * sizeof *dfe->bins)
                        : NULL;
    if (pool->normals == NULL || (dfe->count > 0 && pool->effects == NULL)) {
        return false;
    }
    pool->burn_in = spec->burn_in.generations;
    pool->generation = -pool->burn_in;
    pool->is_trial = spec->burn_in.trial_scale > 1;
    if (pool->burn_in > 0) {
        return list_reserve(&pool->list, run, 0);
    }
    if (spec->start_type == START_EQUILIBRIUM) {
        return pool_sow_equilibrium(pool, run, 0);
    }
    seed_table table = {.run = run, .seed = population_seed(spec)};
    const class_bin alike = {
        .first_class = (int32_t)spec->start_copies, .classes = 1, .last_effect = dfe->count - 1};
    add_bin(&table, &alike, spec->start_mutations);
    const bool created =
        sow(pool, run, &table, 0) && (spec->start_type != START_COUNTS || load_counts(pool, run));
    run_free(run, table.bins);
    return created;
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
    device_release(run->stream, pool->normals);
    device_release(run->stream, pool->effects);
}
