/* How large a job of `tree` is, and so what it costs. */
#pragma once

#include "protocol/job/cost.h"
#include "protocol/kinds/tree/phylogeny.h"

/* The worker asserts that its types fit these. */
enum {
    TREE_RECORD_BYTES = 16,
    TREE_BYTES_A_GRAFT = 64,        /* in each replica of a batch, and once more */
    TREE_FAMILY_BYTES_A_GRAFT = 96, /* likewise, if there are new genera */
    TREE_TOUR_BYTES_A_GRAFT = 32,   /* in each replica whose tips are put in order */
    TREE_TOUR_BYTES_A_TIP = 24,
    TREE_BYTES_A_MEMBER = 48,       /* of a site, in each replica whose sites are being measured */
    TREE_MAX_SMALL_NODES = 1 << 13, /* in all the trees, up to which distances have a faster, larger table */
    TREE_VALUES_AT_A_TIME = 1 << 21 /* of distances, on their way to a file */
};

typedef struct {
    int64_t replicas;
    int64_t trees;
    int64_t nodes;          /* of the first tree */
    int64_t most_nodes;     /* of any */
    int64_t all_nodes;      /* of them all */
    int64_t tips;           /* of a finished replica */
    int64_t fixed_tips;     /* of those, whose distances are the same in every replica */
    int64_t species;        /* that are grafted */
    int64_t family_species; /* of those, in new genera */
    int64_t rows;
    int64_t sites;
    int64_t members; /* of all the sites */
    int64_t largest_site;
    int64_t name_bytes; /* of the labels of a finished replica; a guess if it is pruned */
    int64_t row_name_bytes;
    int64_t site_name_bytes;
    int64_t held_bytes; /* by the phylogeny */
    bool has_table;
    bool prunes;
} tree_size;

/* All but `replicas`. */
tree_size tree_size_of(const phylogeny *tree, bool prunes);

static inline int64_t tree_pairs(const tree_size *size)
{
    return size->tips * (size->tips - 1) / 2;
}

/* Those that have a sum over the replicas. */
static inline int64_t tree_varying_pairs(const tree_size *size)
{
    return tree_pairs(size) - size->fixed_tips * (size->fixed_tips - 1) / 2;
}

/* Otherwise the replicas are made and measured in batches. */
static inline bool tree_only_copies(const tree_size *size)
{
    return size->species == 0 && size->trees == 1 && size->sites == 0 && !size->prunes;
}

/* Whether each replica's tips are put in order. */
static inline bool tree_makes_tours(const tree_size *size)
{
    return size->prunes || size->sites > 0;
}

int64_t tree_replica_bytes(const tree_size *size);

/* The replicas that a device may work on at once. */
typedef struct {
    int64_t in_batch; /* all of them, if the job only copies */
    int64_t at_sites;
} tree_replica_limits;

/* One of each, and what `extra_bytes` allow. */
tree_replica_limits tree_limit_replicas(const tree_size *size, int64_t extra_bytes);

job_cost tree_cost(const tree_size *size, bool lists_means, bool lists_distances, bool writes_trees);
