#pragma once

#include "protocol/job/spec.h"
#include "protocol/kinds/tree/phylogeny.h"

enum {
    TREE_RECORD_BYTES = 16,
    TREE_BYTES_A_GRAFT = 64,        /* at most, in each replica of a batch, and once more */
    TREE_VALUES_AT_A_TIME = 1 << 21 /* of distances, on their way to a file */
};

typedef struct {
    int64_t nodes;
    int64_t tips; /* after grafting */
    int64_t species;
    int64_t label_bytes;
} tree_size;

typedef struct {
    integer_field replicas;
    file_field tree;
    integer_field nodes;
    file_field species;
    seed_field seed;

    /* Set by resolving. */
    tree_size size;
    phylogeny read; /* empty without `tree`, or where a sweep's memo gave the size */
} tree_spec;

enum {
    TREE_TIPS_TXT,
    TREE_TREES_NWK,
    TREE_MEAN_DISTANCES_NPY,
    TREE_DISTANCES_NPY
};

extern const job_kind TREE_KIND;

static inline int64_t tree_pairs(const tree_size *size)
{
    return size->tips * (size->tips - 1) / 2;
}

int64_t tree_replica_bytes(const tree_size *size);

/* The replicas that a device holds at once: one, and what `extra_bytes` allow. Without species, all of them.
 */
int64_t tree_batch_limit(const tree_spec *spec, int64_t extra_bytes);
