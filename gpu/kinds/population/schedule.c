#include "gpu/kinds/population/schedule.h"

#include "gpu/kinds/population/ops/poisson.h"
#include "gpu/kinds/population/ops/step.h"
#include "protocol/genetics/conditions.h"
#include "protocol/kinds/population/burn_in.h"

#include <inttypes.h>

/* The generation whose parameters hold at a span's time. */
static int64_t generation_at(const schedule *self, int64_t time)
{
    return greater(time - self->burn_in, 0);
}

static bool fill_parents(schedule *self, job_run *run, const living_demes *parents)
{
    for (int slot = 0; slot < self->plan.width; slot++) {
        deme_conditions deme = {0};
        if (slot < parents->count &&
            !conditions_at(&((const population_spec *)run->spec->own)->model, parents->demes[slot],
                           generation_at(self, self->plan.start), &deme, &run->why)) {
            return false;
        }
        self->parents = slot == 0 ? deme.chromosomes : self->parents;
        self->tables.sizes[slot] =
            (deme_size){0, slot < parents->count ? frequency_of_one(deme.chromosomes) : 0};
    }
    return true;
}

/* `born` counts the generation's mutations so far, over its demes. */
static bool add_cohort(schedule *self, job_run *run, int slot, const deme_conditions *deme, int64_t *born)
{
    const population_spec *const spec = run->spec->own;
    span *const plan = &self->plan;
    const double mean = population_births(spec, deme) * self->birth_scale;
    const int64_t births = mean <= MAX_MUTATIONS
                               ? poisson_draw(mean, population_seed(spec), FOR_COHORT,
                                              (uint32_t)self->now.children.demes[slot], plan->end)
                               : MAX_MUTATIONS + 1;
    if (*born + births > MAX_MUTATIONS) {
        return fail(&run->why, FAIL_TOO_LARGE, "mutation_rate",
                    "generation %" PRId64 " would have more than %g new mutations",
                    generation_at(self, plan->end), (double)MAX_MUTATIONS);
    }
    if (births > 0) {
        self->tables.cohorts[plan->cohort_count++] = (cohort){plan->items + (uint64_t)births, plan->end,
                                                              (uint32_t)*born - (uint32_t)plan->items, slot};
    }
    plan->items += (uint64_t)births;
    *born += births;
    return true;
}

/* Each row is also copied to the next, which serves as the last row if the span ends here. */
static void add_row(schedule *self, int slot, const deme_conditions *deme)
{
    span *const plan = &self->plan;
    span_tables *const tables = &self->tables;
    const size_t row = (size_t)(plan->end - 1 - plan->start) * (size_t)plan->width + (size_t)slot;
    const size_t next = row + (size_t)plan->width;
    tables->sizes[row].chromosomes = deme->chromosomes;
    tables->sizes[next] =
        (deme_size){deme->chromosomes, deme->chromosomes > 0 ? frequency_of_one(deme->chromosomes) : 0};
    tables->forces[row] = forces_of(deme);
    tables->forces[next] = tables->forces[row];
    plan->selects = plan->selects || deme->selection != 0 || deme->selection_slope != 0;
    if (plan->uses_fp32) {
        tables->fp32_sizes[row] = fp32_size_of(self->parents, deme->chromosomes);
        tables->fp32_sizes[next] = fp32_size_of(deme->chromosomes, deme->chromosomes);
        tables->fp32_force_rows[row] = fp32_forces_of(tables->forces[row]);
        tables->fp32_force_rows[next] = tables->fp32_force_rows[row];
    }
}

/* `belongs` says whether the generation could join the span, which is in fp32 throughout or not at all. */
static bool add_generation(schedule *self, job_run *run, bool *belongs)
{
    const population_spec *const spec = run->spec->own;
    span *const plan = &self->plan;
    deme_conditions demes[MAX_LIVING] = {0};
    const int64_t generation = generation_at(self, (int64_t)plan->end + 1);
    for (int slot = 0; slot < self->now.children.count; slot++) {
        if (!conditions_at(&spec->model, self->now.children.demes[slot], generation, &demes[slot],
                           &run->why)) {
            return false;
        }
    }
    const bool fp32 = plan->width == 1 && spec->effects.count == 0 &&
                      fits_fp32(self->parents, demes->chromosomes, demes->selection, demes->selection_slope,
                                demes->dominance);
    *belongs = plan->end == plan->start || fp32 == plan->uses_fp32;
    if (!*belongs) {
        return true;
    }
    plan->uses_fp32 = fp32;
    plan->end++;
    int64_t born = 0;
    for (int slot = 0; slot < plan->width; slot++) {
        add_row(self, slot, &demes[slot]);
        if (slot < self->now.children.count && !add_cohort(self, run, slot, &demes[slot], &born)) {
            return false;
        }
    }
    self->parents = demes->chromosomes;
    return true;
}

/* 0 if each row is like the one before it. */
static uint32_t stride_of(const span *plan, const void *table, size_t entry_size)
{
    const size_t row_size = (size_t)plan->width * entry_size;
    return memcmp(table, (const char *)table + row_size, (plan->end - plan->start) * row_size) == 0
               ? 0
               : (uint32_t)plan->width;
}

/* A neutral mutation outlives n generations with a chance just under 2 / (n + 2). */
static double estimate_survivors(const schedule *self)
{
    double survivors = 0;
    uint64_t first = self->plan.carried;
    for (const cohort *born = self->tables.cohorts; born < self->tables.cohorts + self->plan.cohort_count;
         born++) {
        survivors += (double)(born->end - first) * 2 / (self->plan.end - born->birth + 2);
        first = born->end;
    }
    return survivors;
}

/* For a span of several generations, whose parents and children therefore have the same slots. */
static void link_demes(span *plan)
{
    for (int slot = 0; slot < plan->width; slot++) {
        for (int other = 0; other < plan->width; other++) {
            const bool is_linked =
                other == slot || plan->shares[slot][other] > 0 || plan->shares[other][slot] > 0;
            plan->linked[slot] |= is_linked ? 1U << other : 0;
        }
    }
    for (int via = 0; via < plan->width; via++) {
        for (int slot = 0; slot < plan->width; slot++) {
            plan->linked[slot] |= (plan->linked[slot] >> via & 1) != 0 ? plan->linked[via] : 0;
        }
    }
    plan->has_isolated_demes = plan->linked[0] != low_bits(plan->width);
}

static void find_steady_forces(span *plan, const deme_forces *first_row)
{
    plan->has_steady_weak_forces = true;
    for (int slot = 0; slot < plan->width; slot++) {
        const deme_forces forces = first_row[slot];
        /* A frequency may be a little over 1. */
        plan->has_steady_weak_forces &=
            is_weak(fabs(forces.selection) + 1.001 * fabs(forces.slope), forces.dominance);
        plan->steady_forces[slot] = weak_forces_of(forces);
    }
}

bool schedule_span(schedule *self, const gene_pool *pool, job_run *run, int64_t last)
{
    const population_spec *const spec = run->spec->own;
    era *const now = &self->now;
    self->burn_in = pool->burn_in;
    self->birth_scale = pool->is_trial ? spec->burn_in.trial_scale : 1;
    if (pool->generation < 0) {
        burn_in_era(spec, now);
    } else if (last == pool->generation) {
        const living_demes living = history_living(&spec->model, last);
        *now = (era){.last_generation = last, .parents = living, .children = living};
    } else if (pool->generation >= now->last_generation) {
        history_era(&spec->model, pool->generation + 1, now);
    }

    span *const plan = &self->plan;
    *plan = (span){
        .keys = philox_keys_of(population_seed(spec)),
        .start = (uint32_t)(pool->burn_in + pool->generation),
        .end = (uint32_t)(pool->burn_in + pool->generation),
        .width = (int)greater(now->parents.count, now->children.count),
        .mixes = now->mixes,
        .selects = spec->effects.count > 0,
        .carried = (uint64_t)pool->count,
        .items = (uint64_t)pool->count,
        .dominance = pool_dominance(pool, spec, &now->children),
    };
    memcpy(plan->shares, now->shares, sizeof plan->shares);
    if (!fill_parents(self, run, &now->parents)) {
        return false;
    }
    last = lesser(lesser(last, now->last_generation), pool->generation + MAX_SPAN_ROWS / plan->width);
    const int64_t end = pool->burn_in + last;
    const uint64_t max_births = (uint64_t)(pool->backend->births_per_slice * run->stream->processors);
    for (bool belongs = true; belongs && plan->end < end && plan->items - plan->carried < max_births;) {
        if (!add_generation(self, run, &belongs)) {
            return false;
        }
    }
    if (plan->end - plan->start > 1) {
        link_demes(plan);
    }
    plan->size_stride = stride_of(plan, self->tables.sizes, sizeof(deme_size));
    plan->force_stride = plan->selects ? stride_of(plan, self->tables.forces, sizeof(deme_forces)) : 0;
    if (plan->selects && plan->force_stride == 0 && spec->effects.count == 0 &&
        plan->dominance.piece_count == 0) {
        find_steady_forces(plan, self->tables.forces);
    }
    plan->newborn_survivors = estimate_survivors(self);
    return true;
}
