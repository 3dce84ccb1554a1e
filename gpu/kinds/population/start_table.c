/*
 * A continuous DFE has a couple of hundred groups of selection coefficients, each with some hundreds of bins,
 * so the groups are shared among cores. A bin's random words depend on how many bins come before it, so all
 * are tabulated before any is drawn.
 */
#include "gpu/kinds/population/start_table.h"

#include "gpu/kinds/population/ops/poisson.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/equilibrium.h"

#include <stdlib.h>

enum {
    FIRST_ROOM = 1024
};

typedef struct {
    job_run *run;
    class_bin *bins;
    int count;
    int room;
    uint32_t first_index; /* among all the job's bins */
    int occupied;         /* the bins that have drawn any mutations, which are moved to the front */
    failure why;
} group_bins;

typedef struct {
    job_run *run;
    int slot;
    deme_conditions deme;
    effect_group *effects;
    group_bins *groups;
    int group_count;
} root_bins;

static void list_bin(void *context, const class_bin *bin)
{
    group_bins *const group = context;
    if (group->count == group->room && group->why.code == FAIL_NONE) {
        group->room = (int)greater(2 * (int64_t)group->room, FIRST_ROOM);
        class_bin *const bins =
            run_resize(group->run, group->bins, (size_t)group->room * sizeof *bins, &group->why);
        group->bins = bins != NULL ? bins : group->bins;
    }
    if (group->why.code == FAIL_NONE) {
        group->bins[group->count++] = *bin;
    }
}

/* `next_index` counts the bins so far. */
static bool tabulate_groups(const root_bins *root, uint32_t *next_index)
{
    job_run *const run = root->run;
#pragma omp parallel for schedule(dynamic) num_threads(run->stream->host_threads) if (root->group_count > 1)
    for (int i = 0; i < root->group_count; i++) {
        group_bins group = {.run = run};
        equilibrium_visit(run->spec->own, root->deme, root->effects[i], list_bin, &group);
        root->groups[i] = group;
    }
    for (group_bins *group = root->groups; group < root->groups + root->group_count; group++) {
        if (group->why.code != FAIL_NONE) {
            run->why = group->why;
            return false;
        }
        group->first_index = *next_index;
        *next_index += (uint32_t)group->count;
    }
    return true;
}

/* Replaces each bin's mean by a draw. One that is too large to draw stays, and fails the job later. */
static void draw_group(group_bins *group, uint64_t seed)
{
    int occupied = 0;
    for (int i = 0; i < group->count; i++) {
        class_bin bin = group->bins[i];
        if (bin.mean <= MAX_MUTATIONS) {
            bin.mean = (double)poisson_draw(bin.mean, seed, FOR_CLASS, group->first_index + (uint32_t)i, 0);
        }
        group->bins[occupied] = bin;
        occupied += bin.mean > 0;
    }
    group->occupied = occupied;
}

static bool draw_groups(const root_bins *root, start_table *table)
{
    job_run *const run = root->run;
    const uint64_t seed = population_seed(run->spec->own);
    size_t room = (size_t)table->count + 1;
#pragma omp parallel for schedule(dynamic) num_threads(run->stream->host_threads) reduction(+ : room) if (root->group_count > 1)
    for (int i = 0; i < root->group_count; i++) {
        draw_group(&root->groups[i], seed);
        room += (size_t)root->groups[i].occupied;
    }
    start_bin *const bins = run_resize(run, table->bins, room * sizeof *bins, &run->why);
    table->bins = bins != NULL ? bins : table->bins;
    return bins != NULL;
}

static bool append_groups(const root_bins *root, start_table *table)
{
    for (const group_bins *group = root->groups; group < root->groups + root->group_count; group++) {
        for (const class_bin *bin = group->bins; bin < group->bins + group->occupied; bin++) {
            if ((double)table->mutations + bin->mean > MAX_MUTATIONS) {
                return fail(&root->run->why, FAIL_TOO_LARGE, "start",
                            "the equilibrium has too many mutations to hold");
            }
            table->mutations += (int64_t)bin->mean;
            table->bins[table->count++] =
                (start_bin){(uint32_t)table->mutations, root->slot,       bin->first_class, bin->classes,
                            bin->first_effect,          bin->last_effect, bin->tilt};
        }
    }
    return true;
}

static bool draw_root(root_bins *root, start_table *table, uint32_t *next_index)
{
    job_run *const run = root->run;
    root->group_count = equilibrium_groups(run->spec->own, &root->deme, &root->effects);
    root->groups = run_allocate(run, root->group_count, sizeof *root->groups);
    run_begin_host_work(run);
    const bool is_drawn = root->groups != NULL && tabulate_groups(root, next_index) &&
                          draw_groups(root, table) && append_groups(root, table);
    for (int i = 0; root->groups != NULL && i < root->group_count; i++) {
        run_free(run, root->groups[i].bins);
    }
    run_free(run, root->groups);
    free(root->effects);
    return run_end_host_work(run) && is_drawn;
}

bool start_table_draw(start_table *table, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const living_demes roots = history_living(&spec->model, 0);
    uint32_t next_index = 0;
    for (int slot = 0; slot < roots.count; slot++) {
        root_bins root = {run, .slot = slot};
        if (history_slot(&spec->burn_in.roots, roots.demes[slot]) < 0 &&
            !(conditions_at(&spec->model, roots.demes[slot], 0, &root.deme, &run->why) &&
              draw_root(&root, table, &next_index))) {
            return false;
        }
    }
    return true;
}
