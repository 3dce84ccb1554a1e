#include "gpu/kinds/tree/tables/tables.h"

static bool copy_numbers(tree_forest *forest, job_run *run, const uint32_t **member, const uint32_t *numbers,
                         int64_t count)
{
    uint32_t *const table = tree_forest_add_table(forest, run, member, count, sizeof *table);
    if (table != NULL && count > 0) {
        memcpy(table, numbers, (size_t)count * sizeof *table);
    }
    return table != NULL;
}

static bool fill_tips(tree_forest *forest, job_run *run)
{
    const phylogeny *const tree = forest->read;
    const tree_plan *const plan = &forest->plan;
    tree_point *next = tree_forest_add_table(forest, run, &forest->metric.tip,
                                             plan->trees * forest->metric.tips, sizeof *next);
    for (uint32_t which = 0; next != NULL && which < plan->trees; which++) {
        for (uint32_t kept = 0; kept < tree->kept_count - plan->species; kept++) {
            const uint32_t node = phylogeny_tip_node(tree, which, tree->kept[kept]);
            *next++ = (tree_point){node, kept, forest->depths[node]};
        }
        for (uint32_t species = 0; species < plan->species; species++) {
            *next++ = (tree_point){plan->nodes + species, 0, plan->heights[which]};
        }
    }
    return next != NULL;
}

static bool fill_originals_in_order(tree_forest *forest, job_run *run)
{
    const phylogeny *const tree = forest->read;
    const uint32_t originals = tree->kept_count - tree->species_count;
    tree_point *next = tree_forest_add_table(forest, run, &forest->tours.originals,
                                             (int64_t)forest->plan.trees * originals, sizeof *next);
    uint32_t *const kept_as = run_allocate(run, tree->tip_count, sizeof *kept_as); /* from 1 */
    const bool has_memory = next != NULL && kept_as != NULL;
    for (uint32_t kept = 0; has_memory && kept < originals; kept++) {
        kept_as[tree->kept[kept]] = kept + 1;
    }
    for (uint32_t node = 0; has_memory && node < forest->plan.nodes; node++) {
        if (phylogeny_is_tip(tree, node) && kept_as[tree->nodes[node].tip] != 0) {
            *next++ = (tree_point){node, kept_as[tree->nodes[node].tip] - 1, forest->depths[node]};
        }
    }
    run_free(run, kept_as);
    return has_memory;
}

static bool fill_block_ends(tree_forest *forest, job_run *run)
{
    const tree_record *const records = forest->plan.original;
    const int64_t nodes = forest->plan.nodes;
    tree_min_tops *const tops = &forest->metric.min_tops;
    uint64_t *const to_end = tree_forest_add_table(forest, run, &tops->to_block_end, nodes, sizeof *to_end);
    uint64_t *const from_start =
        tree_forest_add_table(forest, run, &tops->from_block_start, nodes, sizeof *to_end);
    if (to_end == NULL || from_start == NULL) {
        return false;
    }
    for (int64_t node = 0; node < nodes; node++) {
        from_start[node] =
            tree_shallower(records[node].top, node % TREE_BLOCK > 0 ? from_start[node - 1] : UINT64_MAX);
    }
    for (int64_t node = nodes - 1; node >= 0; node--) {
        const bool ends_block = (node + 1) % TREE_BLOCK == 0 || node + 1 == nodes;
        to_end[node] = tree_shallower(records[node].top, ends_block ? UINT64_MAX : to_end[node + 1]);
    }
    return true;
}

static bool fill_min_tops(tree_forest *forest, job_run *run)
{
    const bool has_blocks = forest->size->all_nodes > TREE_MAX_SMALL_NODES;
    const int64_t width = has_blocks ? TREE_BLOCK : 1;
    const int64_t columns = divide_up(forest->plan.nodes, width);
    const int levels = highest_bit((uint64_t)divide_up(forest->size->most_nodes, width)) + 1;
    tree_min_tops *const tops = &forest->metric.min_tops;
    uint64_t *const sparse =
        tree_forest_add_table(forest, run, &tops->sparse, levels * columns, sizeof *sparse);
    if (sparse == NULL || (has_blocks && !fill_block_ends(forest, run))) {
        return false;
    }
    tops->columns = (uint32_t)columns;
    for (int64_t column = 0; column < columns; column++) {
        sparse[column] = has_blocks ? tops->to_block_end[column * width] : forest->plan.original[column].top;
    }
    for (int level = 1; level < levels; level++) {
        const uint64_t *const halves = sparse + (level - 1) * columns;
        const int64_t half = INT64_C(1) << (level - 1);
        for (int64_t column = 0; column + 2 * half <= columns; column++) {
            sparse[level * columns + column] = tree_shallower(halves[column], halves[column + half]);
        }
    }
    return true;
}

static bool fill_sites(tree_forest *forest, job_run *run)
{
    const tree_communities *const read = &forest->read->communities;
    forest->sites.count = read->count;
    return copy_numbers(forest, run, &forest->sites.starts, read->starts, read->count + 1) &&
           copy_numbers(forest, run, &forest->sites.tips, read->members, forest->size->members);
}

bool tree_fill_metric(tree_forest *forest, job_run *run)
{
    const tree_size *const size = forest->size;
    forest->metric.tips = size->tips;
    forest->metric.fixed_tips = size->fixed_tips;
    forest->metric.prunes = size->prunes;
    return fill_tips(forest, run) && fill_min_tops(forest, run) &&
           copy_numbers(forest, run, &forest->metric.listed, forest->read->listed, size->tips) &&
           (!tree_makes_tours(size) || fill_originals_in_order(forest, run)) &&
           (size->sites == 0 || fill_sites(forest, run));
}
