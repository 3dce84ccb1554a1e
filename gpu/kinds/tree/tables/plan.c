#include "gpu/kinds/tree/tables/tables.h"

#include <float.h>

enum {
    MIN_UNITS_PER_BRANCH = 1000,
    LENGTH_BITS = 61 /* for the greatest length that a replica can reach, with room for rounding up */
};

static const double MAX_ULTRAMETRIC_SPREAD = 0.01; /* of the tips' depths, as a share of the greatest */

typedef struct {
    uint64_t *heights;
    tree_record *records;
    uint64_t *starts;
    tree_clade *clades;
} plan_tables;

/*
 * A power of two, so that most lengths are whole multiples of it as they are. It suits all the file's trees,
 * so that a replica does not depend on how many there are.
 */
static bool choose_unit(tree_forest *forest, job_run *run)
{
    const phylogeny *const tree = forest->read;
    double *const depths = run_allocate(run, forest->size->most_nodes, sizeof *depths);
    if (depths == NULL) {
        return false;
    }
    double greatest = 0;
    for (uint32_t root = 0; root < tree->node_count; root = tree->nodes[root].end) {
        double length = 0;
        double height = 0;
        for (uint32_t node = root + 1; node < tree->nodes[root].end; node++) {
            depths[node - root] = depths[tree->nodes[node].parent - root] + tree->nodes[node].length;
            length += tree->nodes[node].length;
            height = fmax(height, depths[node - root]);
        }
        greatest = fmax(greatest, length + tree->species_count * height);
    }
    run_free(run, depths);
    int exponent = 0;
    frexp(greatest, &exponent);
    forest->metric.unit = fmax(ldexp(1, exponent - LENGTH_BITS), DBL_TRUE_MIN);
    return true;
}

/* A root has no branch, so its entry in `starts` is free to end the tree before. */
static void fill_lengths(tree_forest *forest, const plan_tables *tables, uint32_t which)
{
    const phylogeny *const tree = forest->read;
    const uint32_t root = tree->roots[which];
    const uint32_t end = tree->roots[which + 1];
    tables->records[root].parent = root;
    for (uint32_t node = root + 1; node < end; node++) {
        const double length = tree->nodes[node].length;
        const uint64_t units = (uint64_t)fmax(round(length / forest->metric.unit), length > 0);
        tables->records[node].parent = tree->nodes[node].parent;
        tables->records[node].top = forest->depths[tree->nodes[node].parent];
        forest->depths[node] = tables->records[node].top + units;
        tables->starts[node + 1] = tables->starts[node] + units;
        if (forest->depths[node] > forest->heights[which]) {
            forest->heights[which] = forest->depths[node];
        }
    }
    tables->heights[which] = forest->heights[which];
    const int64_t replicas = divide_up(forest->size->replicas - which, forest->plan.trees);
    forest->original_length += (__uint128_t)tables->starts[end] * (uint64_t)replicas;
}

static void fill_clades(tree_forest *forest, const plan_tables *tables, uint32_t which)
{
    const phylogeny *const tree = forest->read;
    tree_record *const records = tables->records;
    const uint32_t end = tree->roots[which + 1];
    for (uint32_t species = 0; species < tree->species_count; species++) {
        const tree_range clade = phylogeny_clade(tree, which, species);
        records[clade.first].zone = 1;
        if (clade.end < end) {
            records[clade.end].zone = 1;
        }
    }
    for (uint32_t node = tree->roots[which] + 1; node < end; node++) {
        records[node].zone += records[node - 1].zone;
    }
    for (uint32_t species = 0; species < tree->species_count; species++) {
        const tree_range clade = phylogeny_clade(tree, which, species);
        tables->clades[(size_t)which * tree->species_count + species] = (tree_clade){
            .first = clade.first,
            .end = clade.end,
            .first_zone = records[clade.first].zone,
            .end_zone = records[clade.end - 1].zone + 1,
            .start = tables->starts[clade.first],
            .length = tables->starts[clade.end] - tables->starts[clade.first],
        };
    }
    forest->plan.zones = (uint32_t)greater(forest->plan.zones, records[end - 1].zone + 1);
}

static void warn_of_lengths(const tree_forest *forest, job_run *run)
{
    const phylogeny *const tree = forest->read;
    if (tree->negative_count > 0) {
        run_warn(run, "negative_length", "lengths just below 0 were taken as 0: %u of them, down to %g",
                 tree->negative_count, tree->most_negative);
    }
    double shortest = INFINITY;
    for (uint32_t node = 0; node < forest->plan.nodes; node++) {
        const double length = tree->nodes[node].length;
        shortest = length > 0 && length < shortest ? length : shortest;
    }
    if (shortest < MIN_UNITS_PER_BRANCH * forest->metric.unit) {
        run_warn(run, "coarse_lengths",
                 "beside the tree's whole length, a branch of %g is held only to the nearest %.2g", shortest,
                 forest->metric.unit);
    }
}

static void warn_unless_ultrametric(const tree_forest *forest, job_run *run)
{
    for (uint32_t which = 0; which < forest->plan.trees; which++) {
        const uint64_t height = forest->heights[which];
        uint64_t least = height;
        for (uint32_t tip = 0; tip < forest->read->tip_count; tip++) {
            least = tree_shallower(least, forest->depths[phylogeny_tip_node(forest->read, which, tip)]);
        }
        if ((double)(height - least) > MAX_ULTRAMETRIC_SPREAD * (double)height) {
            run_warn(run, "not_ultrametric",
                     "the tips of tree %u are from %g to %g from its root; every graft reaches the greatest",
                     which + 1, (double)least * forest->metric.unit, (double)height * forest->metric.unit);
            return;
        }
    }
}

static bool fill_jumps(tree_forest *forest, job_run *run)
{
    uint32_t *const jumps =
        tree_forest_add_table(forest, run, &forest->plan.jumps, forest->plan.nodes, sizeof *jumps);
    if (jumps != NULL) {
        phylogeny_fill_jumps(forest->read, forest->plan.nodes, jumps);
    }
    return jumps != NULL;
}

bool tree_fill_plan(tree_forest *forest, job_run *run)
{
    const phylogeny *const tree = forest->read;
    tree_plan *const plan = &forest->plan;
    plan->nodes = tree->roots[plan->trees];
    plan->species = tree->species_count;
    plan->free_species = tree->species_count - (uint32_t)forest->size->family_species;
    plan->shuffled = tree->species_count + tree->new_genus_count;

    forest->depths = run_allocate(run, plan->nodes, sizeof *forest->depths);
    forest->heights = run_allocate(run, plan->trees, sizeof *forest->heights);
    const plan_tables tables = {
        tree_forest_add_table(forest, run, &plan->heights, plan->trees, sizeof *tables.heights),
        tree_forest_add_table(forest, run, &plan->original, plan->nodes, sizeof *tables.records),
        tree_forest_add_table(forest, run, &plan->starts, plan->nodes + 1, sizeof *tables.starts),
        tree_forest_add_table(forest, run, &plan->clades, (int64_t)plan->trees * plan->species,
                              sizeof(tree_clade)),
    };
    if (forest->depths == NULL || forest->heights == NULL || tables.heights == NULL ||
        tables.records == NULL || tables.starts == NULL || tables.clades == NULL ||
        !choose_unit(forest, run)) {
        return false;
    }
    for (uint32_t which = 0; which < plan->trees; which++) {
        fill_lengths(forest, &tables, which);
        if (plan->species > 0) {
            fill_clades(forest, &tables, which);
        }
    }
    warn_of_lengths(forest, run);
    if (plan->species > 0) {
        warn_unless_ultrametric(forest, run);
    }
    return (!forest->size->prunes && tree->new_genus_count == 0) || fill_jumps(forest, run);
}
