#include "protocol/kinds/tree/size.h"

#include "protocol/base/portable.h"

#include <math.h>

static const int64_t MAX_BATCH_BYTES = INT64_C(5) << 29;
static const int64_t MAX_SITE_BYTES = INT64_C(1) << 30;
static const int64_t MAX_SITES_AT_ONCE = 1 << 18; /* a thread takes each, so this fills any card */

static int64_t bytes_of_label(const phylogeny *tree, uint32_t label)
{
    return label != 0 ? (int64_t)strlen(tree->labels + label) + 1 : 0;
}

static void count_names(const phylogeny *tree, tree_size *size)
{
    for (uint32_t node = 0; node < tree->roots[1]; node++) {
        size->name_bytes += phylogeny_is_tip(tree, node) ? 0 : bytes_of_label(tree, tree->nodes[node].label);
    }
    if (size->prunes) {
        size->name_bytes = lesser(size->name_bytes, 16 * size->tips);
    }
    for (uint32_t kept = 0; kept < tree->kept_count; kept++) {
        size->name_bytes += bytes_of_label(tree, phylogeny_tip_label(tree, tree->kept[kept]));
    }
    for (uint32_t row = 0; row < tree->row_count; row++) {
        size->row_name_bytes += bytes_of_label(tree, tree->rows[row].name);
    }
    for (uint32_t site = 0; site < tree->communities.count; site++) {
        size->site_name_bytes += bytes_of_label(tree, tree->communities.names[site]);
    }
}

tree_size tree_size_of(const phylogeny *tree, bool prunes)
{
    const tree_communities *const sites = &tree->communities;
    tree_size size = {
        .trees = tree->tree_count,
        .nodes = tree->roots[1],
        .all_nodes = tree->node_count,
        .tips = tree->kept_count,
        .fixed_tips = tree->tree_count == 1 ? tree->kept_count - tree->species_count : 0,
        .species = tree->species_count,
        .family_species =
            tree->new_genus_count > 0 ? tree->species_count - tree->new_genera->species.first : 0,
        .rows = tree->row_count,
        .sites = sites->count,
        .members = sites->count > 0 ? sites->starts[sites->count] : 0,
        .held_bytes = phylogeny_bytes(tree),
        .has_table = tree->has_table,
        .prunes = prunes,
    };
    for (uint32_t which = 0; which < tree->tree_count; which++) {
        size.most_nodes = greater(size.most_nodes, tree->roots[which + 1] - tree->roots[which]);
    }
    for (uint32_t site = 0; site < sites->count; site++) {
        size.largest_site = greater(size.largest_site, sites->starts[site + 1] - sites->starts[site]);
    }
    count_names(tree, &size);
    return size;
}

int64_t tree_replica_bytes(const tree_size *size)
{
    const int64_t a_graft = TREE_BYTES_A_GRAFT + (size->family_species > 0 ? TREE_FAMILY_BYTES_A_GRAFT : 0);
    const int64_t tour = TREE_TOUR_BYTES_A_GRAFT * size->species + TREE_TOUR_BYTES_A_TIP * size->tips;
    return (size->prunes ? 0 : TREE_RECORD_BYTES * size->most_nodes) +
           (size->species > 0 ? a_graft * (size->species + 1) : 0) + (tree_makes_tours(size) ? tour : 0);
}

static int64_t site_bytes(const tree_size *size)
{
    return TREE_BYTES_A_MEMBER * size->members;
}

static tree_replica_limits best_limits(const tree_size *size)
{
    if (tree_only_copies(size)) {
        return (tree_replica_limits){size->replicas, 1};
    }
    const int64_t in_batch = lesser(size->replicas, greater(MAX_BATCH_BYTES / tree_replica_bytes(size), 1));
    const int64_t at_sites =
        lesser(MAX_SITE_BYTES / greater(site_bytes(size), 1), MAX_SITES_AT_ONCE / greater(size->sites, 1));
    return (tree_replica_limits){in_batch, greater(lesser(at_sites, in_batch), 1)};
}

static int64_t extra_bytes_for(const tree_size *size, tree_replica_limits limits)
{
    return tree_only_copies(size)
               ? 0
               : (limits.in_batch - 1) * tree_replica_bytes(size) + (limits.at_sites - 1) * site_bytes(size);
}

tree_replica_limits tree_limit_replicas(const tree_size *size, int64_t extra_bytes)
{
    const tree_replica_limits best = best_limits(size);
    const int64_t wanted = extra_bytes_for(size, best);
    if (extra_bytes >= wanted) {
        return best;
    }
    const int64_t at_sites = 1 + (best.at_sites - 1) * extra_bytes / wanted;
    const int64_t in_batch = 1 + (extra_bytes - (at_sites - 1) * site_bytes(size)) / tree_replica_bytes(size);
    return (tree_replica_limits){lesser(in_batch, best.in_batch), lesser(at_sites, in_batch)};
}

/* Of the tables that the replicas share. Only the trees that a replica starts from have any. */
static double table_bytes(const tree_size *size, bool measures)
{
    const double trees = (double)lesser(size->trees, size->replicas);
    const double nodes = fmin((double)size->all_nodes, trees * (double)size->most_nodes);
    const double min_tops =
        size->all_nodes > TREE_MAX_SMALL_NODES ? 28 : 8 * (log2((double)size->most_nodes) + 1);
    const double a_node = 28 + (measures ? min_tops : 0) + (size->family_species > 0 ? 36 : 0);
    const double a_tree = 32 * (double)size->species + (measures ? 20 * (double)size->tips : 0) + 24;
    return nodes * a_node + trees * a_tree + 32 * (double)size->species + 4 * (double)size->members +
           144 * (double)size->sites + 4 * (double)size->tips;
}

static void estimate_seconds(const tree_size *size, double distances, job_cost *cost)
{
    const double replicas = (double)size->replicas;
    const double species = (double)size->species;
    const double copying = size->prunes ? 0 : replicas * (double)size->most_nodes * TREE_RECORD_BYTES;
    const double grafts = species * (size->family_species > 0 ? 3 : 1);
    const double touring = tree_makes_tours(size) ? (double)size->tips + species * log2(species + 1) / 2 : 0;
    const double members = (double)(size->members + size->sites);

    /* On a GPU, one thread takes a replica through its grafts, and another through a site's members. */
    const double longest_site =
        (double)size->largest_site * 3e-6 * replicas / (double)best_limits(size).at_sites;
    cost->seconds[BACKEND_CUDA] = copying / 3e12 + grafts * fmax(2e-6, replicas * 2e-10) + distances * 1e-11 +
                                  replicas * touring * 1e-10 + fmax(longest_site, replicas * members * 3e-10);
    cost->seconds[BACKEND_CPU] =
        copying / 1e10 + (grafts + touring / 2 + members) * replicas * 2e-8 + distances * 2e-9;
}

job_cost tree_cost(const tree_size *size, bool lists_means, bool lists_distances, bool writes_trees)
{
    const double replicas = (double)size->replicas;
    const double sums = lists_means ? (double)tree_varying_pairs(size) : 0;
    const double values = (double)tree_pairs(size) * (lists_distances ? replicas : lists_means);
    const double tables = table_bytes(size, lists_means || lists_distances || tree_makes_tours(size));
    const double buffer = 8 * fmin(values, TREE_VALUES_AT_A_TIME);
    const double written_nodes =
        (double)(size->prunes ? 2 * size->tips : size->most_nodes + 2 * size->species);
    const tree_replica_limits least = tree_limit_replicas(size, 0);
    job_cost cost = {
        .memory_bytes = (double)(least.in_batch * tree_replica_bytes(size) + site_bytes(size)) + tables +
                        buffer + 16 * sums,
        .extra_bytes = (double)extra_bytes_for(size, best_limits(size)),
        .host_bytes =
            (double)size->held_bytes + 1.5 * tables + buffer + (writes_trees ? 128 * written_nodes : 0),
    };
    estimate_seconds(size, replicas * sums + values, &cost);
    return cost;
}
