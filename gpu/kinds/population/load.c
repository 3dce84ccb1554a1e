#include "gpu/kinds/population/load.h"

#include "protocol/genetics/history.h"

/* So that the scale stays finite. */
static const double MIN_BOUND = 0x1p-900;

static double strongest_effect(const dfe_table *effects)
{
    double strongest = 0;
    for (int bin = 0; bin < effects->count; bin++) {
        strongest = fmax(strongest, fabs(effects->bins[bin].far));
    }
    return strongest;
}

static bool sum_terms(load_plan *plan, const gene_pool *pool, job_run *run, load_sum *sum)
{
    plan->sum = device_allocate(run->stream, sizeof *plan->sum);
    bool ok = plan->sum != NULL;
    for (int64_t first = 0; ok && first < pool->count; first += MUTATIONS_PER_CHUNK) {
        pool->backend->add_load(run->stream, plan, first, lesser(first + MUTATIONS_PER_CHUNK, pool->count));
        ok = run_keep_going(run);
    }
    ok = ok && device_read(run->stream, sum, plan->sum, sizeof *sum);
    device_release(run->stream, plan->sum);
    return ok;
}

static bool find_load(const gene_pool *pool, job_run *run, const living_demes *living, int slot, double *load)
{
    const population_spec *const spec = run->spec->own;
    deme_conditions deme;
    if (!conditions_at(&spec->model, living->demes[slot], pool->generation, &deme, &run->why)) {
        return false;
    }
    const double strongest =
        fabs(deme.selection) + fabs(deme.selection_slope) + strongest_effect(&spec->effects);
    if (strongest == 0) {
        *load = 0;
        return true;
    }
    const double bound =
        strongest * (1 + (deme.dominance_in_s != NULL ? MAX_DOMINANCE : fabs(deme.dominance)));
    load_plan plan = {
        .from = pool->list,
        .slot = slot,
        .chromosomes = deme.chromosomes,
        .forces = forces_of(&deme),
        .dominance = pool_dominance(pool, spec, living),
        .scale = ldexp(1, LOAD_BITS - 1 - ilogb(fmax(bound, MIN_BOUND))),
    };
    load_sum sum = {0};
    if (!sum_terms(&plan, pool, run, &sum)) {
        return false;
    }
    *load = ((double)(int64_t)sum.whole + ldexp((double)(int64_t)sum.fraction, -LOAD_BITS)) / plan.scale;
    return true;
}

bool load_report(json_t *result, const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const living_demes living = history_living(&spec->model, pool->generation);
    json_t *const by_deme = json_object();
    json_object_set_new(result, "load", by_deme);
    for (int slot = 0; slot < living.count; slot++) {
        double load = 0;
        if (!find_load(pool, run, &living, slot, &load)) {
            return false;
        }
        json_object_set_new(by_deme, spec->model.graph.demes[living.demes[slot]].name, json_real(load));
    }
    return true;
}
