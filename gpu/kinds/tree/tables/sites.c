/*
 * Shares the memory for measuring sites among them. A slice lasts as long as its largest site takes on one
 * replica, and in that time a layer of a smaller site gets through several. So the largest has the most
 * layers, and one site with all the species does not hold back the rest.
 */
#include "gpu/kinds/tree/tables/tables.h"

#include <assert.h>

enum {
    OVERHEAD_MEMBERS = 8 /* as many take as long as beginning and ending a site */
};

static int64_t members_of(const tree_forest *forest, int64_t site)
{
    const uint32_t *const starts = forest->read->communities.starts;
    return starts[site + 1] - starts[site];
}

static int64_t replicas_a_layer(const tree_forest *forest, int64_t site)
{
    return (forest->size->largest_site + OVERHEAD_MEMBERS) / (members_of(forest, site) + OVERHEAD_MEMBERS);
}

/* Of the largest site. Rounding each site's layers up may take one layer of them all. */
static int64_t most_layers(const tree_forest *forest, int64_t even_layers)
{
    double members_a_layer = 1;
    for (int64_t site = 0; site < forest->sites.count; site++) {
        members_a_layer += (double)members_of(forest, site) / (double)replicas_a_layer(forest, site);
    }
    const double fitting = (double)((even_layers - 1) * forest->size->members) / members_a_layer;
    return lesser(greater((int64_t)fitting, even_layers), forest->workspace.count);
}

static_assert(sizeof(tree_member_arrays) == 7 * sizeof(void *) &&
                  5 * sizeof(uint64_t) + 2 * sizeof(uint32_t) == TREE_BYTES_A_MEMBER,
              "the spec counts on these arrays");

static tree_member_arrays allocate_members(tree_forest *forest, job_run *run, int64_t count)
{
    return (tree_member_arrays){
        .depth = tree_forest_allocate(forest, run, count, sizeof(uint64_t)),
        .nearest = tree_forest_allocate(forest, run, count, sizeof(uint64_t)),
        .gap = tree_forest_allocate(forest, run, count, sizeof(uint64_t)),
        .shallowest = tree_forest_allocate(forest, run, count, sizeof(uint64_t)),
        .closest = tree_forest_allocate(forest, run, count, sizeof(int64_t)),
        .below = tree_forest_allocate(forest, run, count, sizeof(uint32_t)),
        .rank = tree_forest_allocate(forest, run, count, sizeof(uint32_t)),
    };
}

bool tree_lay_out_sites(tree_forest *forest, job_run *run, int64_t even_layers)
{
    tree_sites *const sites = &forest->sites;
    uint64_t *const first_items =
        tree_forest_add_table(forest, run, &sites->first_items, sites->count + 1, sizeof *first_items);
    uint32_t *const first_members =
        tree_forest_add_table(forest, run, &sites->first_members, sites->count + 1, sizeof *first_members);
    if (first_items == NULL || first_members == NULL) {
        return false;
    }
    sites->most_layers = most_layers(forest, even_layers);
    for (int64_t site = 0; site < sites->count; site++) {
        const int64_t layers = divide_up(sites->most_layers, replicas_a_layer(forest, site));
        first_items[site + 1] = first_items[site] + (uint64_t)layers;
        first_members[site + 1] = first_members[site] + (uint32_t)(layers * members_of(forest, site));
    }
    sites->items = (int64_t)first_items[sites->count];
    sites->members = allocate_members(forest, run, first_members[sites->count]);
    sites->moments = tree_forest_allocate(forest, run, sites->count * TREE_MEASURES, sizeof(tree_moments));
    return true;
}
