#include "gpu/kinds/population/start.h"

#include "gpu/kinds/population/ops/poisson.h"
#include "gpu/runtime/parallel_chunks.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/equilibrium.h"
#include "protocol/kinds/population/start.h"

#include <stdlib.h>

/* The bins that have any mutations, as they are drawn. */
typedef struct {
    job_run *run;
    uint64_t seed;
    int slot;
    uint32_t drawn; /* of all bins, the empty ones too */
    double total;
    start_bin *bins;
    int count;
    int room;
    bool has_failed;
} start_table;

static bool make_room(start_table *table)
{
    if (table->count == table->room && !table->has_failed) {
        table->room = 2 * table->room + 1;
        start_bin *const bins =
            run_resize(table->run, table->bins, (size_t)table->room * sizeof *bins, &table->run->why);
        table->has_failed = bins == NULL;
        table->bins = bins != NULL ? bins : table->bins;
    }
    return !table->has_failed;
}

static void add_bin(start_table *table, const class_bin *bin, double mutations)
{
    table->total += mutations;
    if (mutations == 0 || table->total > MAX_MUTATIONS || !make_room(table)) {
        return;
    }
    table->bins[table->count++] =
        (start_bin){(uint32_t)table->total, table->slot,      bin->first_class, bin->classes,
                    bin->first_effect,      bin->last_effect, bin->tilt};
}

/* One deme's equilibrium. Its groups of selection coefficients are tabulated on several cores. */
typedef struct {
    const population_spec *spec;
    deme_conditions deme;
    effect_group *groups;
    start_table *table;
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
    start_table *const table = ((equilibrium_draw *)context)->table;
    const class_bin *const bins = list;
    for (const class_bin *bin = bins; bin < bins + bytes / sizeof *bins; bin++) {
        const uint32_t index = table->drawn++;
        add_bin(table, bin,
                bin->mean <= MAX_MUTATIONS ? (double)poisson_draw(bin->mean, table->seed, FOR_CLASS, index, 0)
                                           : bin->mean);
    }
}

static bool draw_equilibrium(start_table *table, job_run *run)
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

static bool fill_pool(gene_pool *pool, job_run *run, const start_table *table, int64_t more)
{
    pool->count = (int64_t)table->total;
    list_release(&pool->list, run); /* the kernel needs a zeroed one */
    if (table->has_failed || !list_reserve(&pool->list, run, table->total + (double)more)) {
        return false;
    }
    if (table->count == 0) {
        return true;
    }
    start_bin *const bins = device_copy_of(run->stream, table->bins, (size_t)table->count * sizeof *bins);
    const start_plan plan = {philox_keys_of(table->seed), bins, table->count, pool->effects, pool->list};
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
    start_table table = {.run = run, .seed = population_seed(run->spec->own)};
    const bool ok = draw_equilibrium(&table, run) && fill_pool(pool, run, &table, more);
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
    start_table table = {.run = run, .seed = population_seed(spec)};
    const class_bin alike = {
        .first_class = (int32_t)spec->start_copies, .classes = 1, .last_effect = spec->effects.count - 1};
    add_bin(&table, &alike, spec->start_mutations);
    const bool created =
        fill_pool(pool, run, &table, 0) && (spec->start_type != START_COUNTS || load_counts(pool, run));
    run_free(run, table.bins);
    return created;
}
