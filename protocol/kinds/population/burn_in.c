#include "protocol/kinds/population/burn_in.h"

#include "protocol/base/reproducible.h"
#include "protocol/kinds/population/coalescence.h"

#include <float.h>

enum {
    QUADRATURE_POINTS = 64
};

/* The logarithm of a time that no run reaches. */
static const double LOG_UNREACHABLE_TIME = 30;

/* The share that may be missing from any cell of the spectrum: half of the 1% that is promised. */
static const double TOLERANCE = 0.005;

/* From this M s on, a deleterious mutation never becomes common in a deme. */
static const double STRONG_SELECTION = 20;

/* The ages of mutations can be measured once each lineage has accumulated so many mutations in the burn-in.
 */
static const double MUTATIONS_TO_MEASURE = 3000;
static const double MAX_TRIAL_BIRTHS = 5000; /* a generation */

/* Some hours on the fastest card. */
static const double MAX_DRAWS = 1e16;

#define OTHER_STARTS "give the demes a common ancestor, or take another start, such as \"empty\""

static living_demes migrating_roots(const era *roots)
{
    living_demes found = {0};
    for (int one = 0; one < roots->children.count; one++) {
        bool migrates = false;
        for (int other = 0; other < roots->children.count; other++) {
            migrates |= one != other && (roots->shares[one][other] > 0 || roots->shares[other][one] > 0);
        }
        if (migrates) {
            found.demes[found.count++] = roots->children.demes[one];
        }
    }
    return found;
}

void burn_in_era(const population_spec *spec, era *found)
{
    const living_demes *const roots = &spec->burn_in.roots;
    era all;
    history_era(&spec->model, 0, &all);
    *found = (era){.parents = *roots, .children = *roots, .mixes = true};
    for (int child = 0; child < roots->count; child++) {
        const double *const shares = all.shares[history_slot(&all.children, roots->demes[child])];
        for (int parent = 0; parent < roots->count; parent++) {
            found->shares[child][parent] = shares[history_slot(&all.parents, roots->demes[parent])];
        }
    }
}

/* The share of its copies that a mutation loses in a generation, if selection keeps it rare; else 0. */
static double purifying_rate_in(deme_conditions deme)
{
    const double s = deme.selection + fmax(deme.selection_slope, 0);
    const double h = fmin(deme.dominance, 1 - deme.dominance);
    const double rate = -s * (deme.inbreeding + (1 - deme.inbreeding) * h);
    return s < 0 && rate * deme.chromosomes >= STRONG_SELECTION ? rate : 0;
}

/* The least, of any mutation in any root. */
static double purifying_rate(const population_spec *spec, const deme_conditions *demes)
{
    const dfe_table *const dfe = &spec->effects;
    double rate = 1;
    for (const deme_conditions *deme = demes; deme < demes + spec->burn_in.roots.count; deme++) {
        if (dfe->count == 0) {
            rate = fmin(rate, purifying_rate_in(*deme));
        }
        for (int bin = 0; bin < dfe->count && rate > 0; bin++) {
            rate = fmin(rate, purifying_rate_in(conditions_with_effect(*deme, dfe->bins[bin].near)));
            rate = fmin(rate, purifying_rate_in(conditions_with_effect(*deme, dfe->bins[bin].far)));
        }
    }
    return rate;
}

/*
 * A mutation that is nearly fixed is as old as the common ancestor of all. That is older than t up to three
 * times as often as a pair's is; or, where each deme waits for a migrant of its own, once for each deme.
 */
static bool plan_generations(population_spec *spec, const era *stationary, const deme_conditions *demes,
                             failure *why)
{
    burn_in_plan *const plan = &spec->burn_in;
    const double chance = TOLERANCE / fmax(3, plan->roots.count);
    const coalescence_time neutral = coalescence_within(stationary, demes, chance);

    /* Twice what the mean needs, since the mutations with most copies are the oldest. */
    const double rate = purifying_rate(spec, demes);
    const double purified = rate > 0 ? -2 * REPRODUCIBLE(log)(chance) / rate : INFINITY;

    plan->is_measured &= rate == 0;

    const double generations = ceil(fmin(neutral.generations, purified));
    if (generations + (double)spec->generations.value <= MAX_GENERATIONS) {
        plan->generations = (int64_t)generations;
        return true;
    }
    return fail(why, FAIL_TOO_LARGE, NULL,
                "lineages in demes %.40s and %.40s meet so late that the burn-in to their joint "
                "equilibrium would take the run past %g generations; " OTHER_STARTS,
                spec->model.graph.demes[plan->roots.demes[neutral.slowest[0]]].name,
                spec->model.graph.demes[plan->roots.demes[neutral.slowest[1]]].name, (double)MAX_GENERATIONS);
}

/*
 * The logarithm of the time for which selection keeps a rare allele in a deme, even if every immigrant lacks
 * it. `kept` is the share of the deme's parents that are its own.
 */
static double log_persistence_time(const deme_conditions *deme, double kept, bool is_mutant)
{
    const double step = 1.0 / QUADRATURE_POINTS;
    double barrier = 0;
    for (int point = 0; point < QUADRATURE_POINTS; point++) {
        const double rare = kept * step * (point + 0.5);
        const double s = fmax(deme->selection + deme->selection_slope * (is_mutant ? rare : 1 - rare), -1);
        const double own = is_mutant ? 1 + s : 1;
        const double other = is_mutant ? 1 : 1 + s;
        const double hybrid = fmax(1 + deme->dominance * s, 0);
        const double outbred = 1 - deme->inbreeding;
        const double of_rare = own + outbred * (1 - rare) * (hybrid - own);
        const double of_common = other + outbred * rare * (hybrid - other);
        const double growth = kept * of_rare / (rare * of_rare + (1 - rare) * of_common) - 1;
        if (!(growth > 0)) {
            break;
        }
        barrier += 2 * deme->chromosomes * growth / (1 + growth) * step;
    }
    return barrier;
}

/* Finds the plainest cases, in which one deme always keeps a mutation and one always keeps the wild type. */
static bool check_equilibrium_exists(const population_spec *spec, const era *stationary,
                                     const deme_conditions *demes, failure *why)
{
    const burn_in_plan *const plan = &spec->burn_in;
    bool keeps_mutant[MAX_LIVING] = {0};
    bool keeps_wild_type[MAX_LIVING] = {0};
    for (int slot = 0; slot < plan->roots.count; slot++) {
        const double kept = stationary->shares[slot][slot];
        keeps_mutant[slot] = demes[slot].mutation_rate > 0 &&
                             log_persistence_time(&demes[slot], kept, true) > LOG_UNREACHABLE_TIME;
        keeps_wild_type[slot] = log_persistence_time(&demes[slot], kept, false) > LOG_UNREACHABLE_TIME;
    }
    for (int one = 0; one < plan->roots.count; one++) {
        for (int other = 0; other < plan->roots.count; other++) {
            if (keeps_mutant[one] && keeps_wild_type[other] && plan->groups[one] == plan->groups[other]) {
                return fail(why, FAIL_TOO_LARGE, NULL,
                            "selection keeps mutations from being lost in deme %.40s and from being fixed in "
                            "deme %.40s, so they pile up and never reach an equilibrium; " OTHER_STARTS,
                            spec->model.graph.demes[plan->roots.demes[one]].name,
                            spec->model.graph.demes[plan->roots.demes[other]].name);
            }
        }
    }
    return true;
}

static void estimate_mutations(population_spec *spec, const deme_conditions *demes)
{
    burn_in_plan *const plan = &spec->burn_in;
    const double generations = (double)plan->generations;
    double per_lineage = 0;
    double births = 0;
    for (int slot = 0; slot < plan->roots.count; slot++) {
        per_lineage += demes[slot].mutation_rate * spec->sites.value * generations / plan->roots.count;
        births += population_births(spec, &demes[slot]);
    }
    /* The branches that join d demes are about 2 log(d) coalescence times long, and the burn-in about 6. */
    spec->start_mutations += per_lineage * log(plan->roots.count) / 2;

    /* Until the burn-in ends, each group also keeps those that have fixed in it. */
    for (int slot = 1; slot < plan->roots.count; slot++) {
        spec->start_mutations += plan->groups[slot] == slot ? 2 * per_lineage : 0;
    }

    if (plan->is_measured && per_lineage > 0) {
        const double scale = fmin(MUTATIONS_TO_MEASURE / per_lineage, MAX_TRIAL_BIRTHS / births);
        plan->trial_scale = fmin(scale, DBL_MAX);
        plan->trial_mutations =
            scale > 1 ? plan->trial_scale * (per_lineage + 2 * births * (1 + log(generations))) : 0;
    }
}

bool burn_in_resolve(population_spec *spec, failure *why)
{
    burn_in_plan *const plan = &spec->burn_in;
    era roots;
    history_era(&spec->model, 0, &roots);
    *plan = (burn_in_plan){.roots = migrating_roots(&roots), .is_measured = spec->effects.count > 0};
    if (plan->roots.count == 0) {
        return true;
    }
    deme_conditions demes[MAX_LIVING] = {0};
    for (int slot = 0; slot < plan->roots.count; slot++) {
        if (!conditions_at(&spec->model, plan->roots.demes[slot], 0, &demes[slot], why)) {
            return false;
        }
        plan->is_measured |= demes[slot].selection != 0 || demes[slot].selection_slope != 0;
    }
    era stationary;
    burn_in_era(spec, &stationary);
    coalescence_groups(&stationary, plan->groups);
    plan->is_one_group = plan->roots.count == roots.children.count;
    for (int slot = 0; slot < plan->roots.count; slot++) {
        plan->is_one_group &= plan->groups[slot] == 0;
    }
    if ((spec->effects.count == 0 && !check_equilibrium_exists(spec, &stationary, demes, why)) ||
        !plan_generations(spec, &stationary, demes, why)) {
        return false;
    }
    estimate_mutations(spec, demes);
    return spec->start_mutations * plan->roots.count * (double)plan->generations <= MAX_DRAWS ||
           fail(why, FAIL_TOO_LARGE, NULL,
                "the burn-in to the roots' joint equilibrium would follow %.2g mutations for %.2g "
                "generations, "
                "which is over %g draws; take fewer sites, " OTHER_STARTS,
                spec->start_mutations, (double)plan->generations, MAX_DRAWS);
}
