#include "gpu/kinds/tree/tables/tables.h"

typedef struct {
    tree_genus *new_genera;
    uint32_t *genus_of;
    uint32_t *genus_starts;
    tree_point *genus_tips;
    tree_region_node *nodes;
    uint32_t *branch_at;
    uint64_t *starts;
} family_tables;

/* For one tree at a time. The first three go by node, from its root. */
typedef struct {
    bool *is_crown;
    uint32_t *region_size; /* the branches below it and above any lower crown */
    uint32_t *next_place;  /* for its next child */
    uint32_t *latest_tip;  /* by genus */
    uint32_t *tips_seen;   /* likewise */
} region_scratch;

static tree_point point_of_tip(const tree_forest *forest, uint32_t node)
{
    return (tree_point){node, 0, forest->depths[node]};
}

/* Any two tips of a genus meet where two that are next to each other in preorder do. */
static void find_crowns(const tree_forest *forest, const family_tables *tables, const region_scratch *scratch,
                        uint32_t which)
{
    const phylogeny *const tree = forest->read;
    const uint32_t root = tree->roots[which];
    tree_point *const genus_tips = tables->genus_tips + (size_t)which * forest->families.tips_a_tree;
    memset(scratch->is_crown, 0, (tree->roots[which + 1] - root) * sizeof *scratch->is_crown);
    memset(scratch->tips_seen, 0, tree->genus_count * sizeof *scratch->tips_seen);
    for (uint32_t node = root; node < tree->roots[which + 1]; node++) {
        if (!phylogeny_is_tip(tree, node)) {
            continue;
        }
        const uint32_t genus = tree->tip_genera[tree->nodes[node].tip];
        if (scratch->tips_seen[genus] > 0) {
            const uint32_t crown =
                phylogeny_common_ancestor(tree, forest->plan.jumps, scratch->latest_tip[genus], node);
            scratch->is_crown[crown - root] = true;
        }
        if (genus < tree->grafted_genus_count) {
            genus_tips[tables->genus_starts[genus] + scratch->tips_seen[genus]] = point_of_tip(forest, node);
        }
        scratch->tips_seen[genus]++;
        scratch->latest_tip[genus] = node;
    }
}

/* The root's region is first, and each crown's takes the next free places. Within one, the order is preorder.
 */
static void list_regions(const tree_forest *forest, const family_tables *tables,
                         const region_scratch *scratch, uint32_t which)
{
    const phylogeny *const tree = forest->read;
    const uint32_t root = tree->roots[which];
    const uint32_t end = tree->roots[which + 1];
    memset(scratch->region_size, 0, (end - root) * sizeof *scratch->region_size);
    for (uint32_t node = end - 1; node > root; node--) {
        scratch->region_size[tree->nodes[node].parent - root] +=
            1 + (scratch->is_crown[node - root] ? 0 : scratch->region_size[node - root]);
    }
    uint32_t free_place = root + 1 + (scratch->is_crown[0] ? 0 : scratch->region_size[0]);
    for (uint32_t node = root; node < end; node++) {
        const bool is_crown = scratch->is_crown[node - root];
        uint32_t *const after_siblings = &scratch->next_place[tree->nodes[node].parent - root];
        const uint32_t place = node > root ? *after_siblings : root;
        const uint32_t end_place = place + 1 + (is_crown ? 0 : scratch->region_size[node - root]);
        *after_siblings = end_place;
        scratch->next_place[node - root] = is_crown ? free_place : place + 1;
        free_place += is_crown ? scratch->region_size[node - root] : 0;
        tables->nodes[node] = (tree_region_node){tree->nodes[node].end, place, end_place};
        tables->branch_at[place] = node;
    }
    for (uint32_t place = root + 1; place < end; place++) {
        const uint32_t node = tables->branch_at[place];
        tables->starts[place + 1] =
            tables->starts[place] + forest->depths[node] - forest->plan.original[node].top;
    }
}

static bool fill_trees(const tree_forest *forest, job_run *run, const family_tables *tables)
{
    const int64_t nodes = forest->size->most_nodes;
    const region_scratch scratch = {
        run_allocate(run, nodes, sizeof *scratch.is_crown),
        run_allocate(run, nodes, sizeof *scratch.region_size),
        run_allocate(run, nodes, sizeof *scratch.next_place),
        run_allocate(run, forest->read->genus_count, sizeof *scratch.latest_tip),
        run_allocate(run, forest->read->genus_count, sizeof *scratch.tips_seen),
    };
    const bool has_scratch = scratch.is_crown != NULL && scratch.region_size != NULL &&
                             scratch.next_place != NULL && scratch.latest_tip != NULL &&
                             scratch.tips_seen != NULL;
    for (uint32_t which = 0; has_scratch && which < forest->plan.trees; which++) {
        find_crowns(forest, tables, &scratch, which);
        list_regions(forest, tables, &scratch, which);
    }
    run_free(run, scratch.is_crown);
    run_free(run, scratch.region_size);
    run_free(run, scratch.next_place);
    run_free(run, scratch.latest_tip);
    run_free(run, scratch.tips_seen);
    return has_scratch;
}

static void fill_genera(const phylogeny *tree, const family_tables *tables)
{
    for (uint32_t genus = 0; genus < tree->new_genus_count; genus++) {
        const tree_new_genus read = tree->new_genera[genus];
        tables->new_genera[genus] =
            (tree_genus){read.species.first, read.species.end, read.family.first, read.family.end};
    }
    for (uint32_t species = 0; species < tree->species_count; species++) {
        tables->genus_of[species] = tree->species[species].genus;
    }
    for (uint32_t tip = 0; tip < tree->tip_count; tip++) {
        if (tree->tip_genera[tip] < tree->grafted_genus_count) {
            tables->genus_starts[tree->tip_genera[tip] + 1]++;
        }
    }
    for (uint32_t genus = 0; genus < tree->grafted_genus_count; genus++) {
        tables->genus_starts[genus + 1] += tables->genus_starts[genus];
    }
}

bool tree_fill_families(tree_forest *forest, job_run *run)
{
    const phylogeny *const tree = forest->read;
    tree_families *const shared = &forest->families;
    const int64_t nodes = forest->plan.nodes;
    family_tables tables = {
        .new_genera = tree_forest_add_table(forest, run, &shared->new_genera, tree->new_genus_count,
                                            sizeof(tree_genus)),
        .genus_of =
            tree_forest_add_table(forest, run, &shared->genus_of, tree->species_count, sizeof(uint32_t)),
        .genus_starts = tree_forest_add_table(forest, run, &shared->genus_starts,
                                              tree->grafted_genus_count + 1, sizeof(uint32_t)),
        .nodes = tree_forest_add_table(forest, run, &shared->nodes, nodes, sizeof(tree_region_node)),
        .branch_at = tree_forest_add_table(forest, run, &shared->branch_at, nodes, sizeof(uint32_t)),
        .starts = tree_forest_add_table(forest, run, &shared->starts, nodes + 1, sizeof(uint64_t)),
    };
    if (tables.new_genera == NULL || tables.genus_of == NULL || tables.genus_starts == NULL ||
        tables.nodes == NULL || tables.branch_at == NULL || tables.starts == NULL) {
        return false;
    }
    fill_genera(tree, &tables);
    shared->tips_a_tree = tables.genus_starts[tree->grafted_genus_count];
    tables.genus_tips =
        tree_forest_add_table(forest, run, &shared->genus_tips,
                              (int64_t)forest->plan.trees * shared->tips_a_tree, sizeof(tree_point));
    return tables.genus_tips != NULL && fill_trees(forest, run, &tables);
}
