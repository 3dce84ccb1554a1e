#pragma once

#include "protocol/job/spec.h"
#include "protocol/kinds/tree/size.h"

enum {
    TREE_KEEP_ALL,
    TREE_KEEP_SPECIES
};

typedef struct {
    integer_field replicas;
    file_field tree;
    integer_field nodes;
    file_field species;
    file_field taxonomy;
    choice_field keep;
    file_field communities;
    seed_field seed;

    /* Set by resolving. */
    tree_size size;
    phylogeny read; /* empty without `tree`, or where a sweep's memo gave the size */
} tree_spec;

enum {
    TREE_TIPS_TXT,
    TREE_TREES_NWK,
    TREE_MEAN_DISTANCES_NPY,
    TREE_DISTANCES_NPY,
    TREE_SPECIES_CSV,
    TREE_COMMUNITIES_CSV
};

extern const job_kind TREE_KIND;
