/* All that a job's files say: the trees, the species to be grafted onto them, and the sites to measure. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

enum {
    TREE_MAX_TIPS = 1000000, /* in a tree; and as many species, and as many sites */
    TREE_MAX_NODES = 4000000,
    TREE_MAX_NODES_IN_ALL = 32000000,
    TREE_MAX_OCCURRENCES = 32000000, /* of species at sites */
    TREE_MAX_LABEL_LENGTH = 4000,
    TREE_MAX_LABEL_BYTES = 128 << 20
};

#define TREE_NONE UINT32_MAX

/*
 * The nodes of all the trees are numbered in the order in which the text opens them, so a node's descendants
 * follow it. Tips also have numbers of their own: the first tree's in that order, and then the species.
 */
typedef struct {
    double length;   /* of the branch above it; 0 for a root */
    uint32_t parent; /* a root is its own */
    uint32_t end;    /* past its last descendant */
    uint32_t label;  /* an offset in `labels`; 0 for none */
    uint32_t tip;    /* its number, if it is one */
} tree_node;

typedef struct {
    uint32_t first;
    uint32_t end;
} tree_range;

typedef enum {
    TREE_DUPLICATE,
    TREE_PRESENT,
    TREE_BY_CLADE,
    TREE_BY_GENUS,
    TREE_BY_FAMILY,
    TREE_UNPLACED,
    TREE_STATUSES
} tree_status;

extern const char *const TREE_STATUS_NAMES[TREE_STATUSES];

/* A row of the species file. */
typedef struct {
    uint32_t name; /* this and the next three are labels */
    uint32_t genus;
    uint32_t family;
    uint32_t clade;
    tree_status status;
    uint32_t tip; /* TREE_NONE for a duplicate, and where unplaced */
} tree_row;

/* A species to be grafted. */
typedef struct {
    uint32_t label;
    uint32_t clade;
    uint32_t genus; /* only from a table */
} tree_species;

/* A genus that the trees lack, and whose species are grafted into its family. */
typedef struct {
    tree_range species;
    tree_range family; /* the new genera that go there, this one among them */
} tree_new_genus;

typedef struct {
    uint32_t count;
    uint32_t *names;        /* labels */
    uint32_t *starts;       /* of each site in `members`, and the end of the last */
    uint32_t *members;      /* places in `kept` */
    uint32_t unknown_count; /* of species that are present, but are no kept tip */
    uint32_t first_unknown; /* a label */
} tree_communities;

typedef struct {
    tree_node *nodes;
    uint32_t node_count;
    uint32_t *roots; /* of each tree, and then `node_count` */
    uint32_t tree_count;
    uint32_t tip_count;  /* of each tree */
    uint32_t *tip_nodes; /* [tree][tip] */
    char *labels;        /* each ended by '\0' */
    uint32_t label_bytes;
    uint32_t negative_count; /* of lengths that were just below 0 in the file, and are 0 here */
    double most_negative;

    bool has_table; /* of species, and not a list */
    tree_row *rows;
    uint32_t row_count;
    uint32_t near_tip_count; /* of grafted rows whose first two words are a tip */
    uint32_t first_near_tip; /* a label */
    tree_species *species;   /* those of new genera are last, by family and genus */
    uint32_t species_count;
    tree_range *clades; /* [clade][tree]: the branches to graft onto, by the nodes below them */
    uint32_t clade_count;

    tree_new_genus *new_genera;
    uint32_t new_genus_count;
    uint32_t *tip_genera;         /* by tip of the trees */
    uint32_t genus_count;         /* the numbers that tips and species have */
    uint32_t grafted_genus_count; /* the first of those, which species have */

    uint32_t *kept; /* the tips that a finished replica has, in ascending order */
    uint32_t kept_count;
    uint32_t *listed; /* places in `kept`, in the order of the output files */
    tree_communities communities;
} phylogeny;

void phylogeny_free(phylogeny *tree);

static inline bool phylogeny_is_tip(const phylogeny *tree, uint32_t node)
{
    return tree->nodes[node].end == node + 1;
}

static inline uint32_t phylogeny_tip_node(const phylogeny *tree, uint32_t which, uint32_t tip)
{
    return tree->tip_nodes[(size_t)which * tree->tip_count + tip];
}

static inline uint32_t phylogeny_tip_label(const phylogeny *tree, uint32_t tip)
{
    return tip < tree->tip_count ? tree->nodes[tree->tip_nodes[tip]].label
                                 : tree->species[tip - tree->tip_count].label;
}

static inline tree_range phylogeny_clade(const phylogeny *tree, uint32_t which, uint32_t species)
{
    return tree->clades[(size_t)tree->species[species].clade * tree->tree_count + which];
}

/* The host memory that it holds. */
int64_t phylogeny_bytes(const phylogeny *tree);

/*
 * Myers's jump pointers for the first `count` nodes: one ancestor of each, by which any other is reached in
 * O(log n) steps.
 */
void phylogeny_fill_jumps(const phylogeny *tree, uint32_t count, uint32_t *jumps);

/* Of two nodes of one tree, the earlier first. */
uint32_t phylogeny_common_ancestor(const phylogeny *tree, const uint32_t *jumps, uint32_t earlier,
                                   uint32_t later);
