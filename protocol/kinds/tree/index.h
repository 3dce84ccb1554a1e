/* Finds nodes and species by name. */
#pragma once

#include "protocol/kinds/tree/phylogeny.h"

/* A label, or a part of one. */
typedef struct {
    uint64_t hash;
    uint32_t label;
    uint32_t length;
    uint32_t owner; /* a node, or a species by its number after the nodes */
} tree_name;

/* Equal names are adjacent, in the order of their owners. A space, a no-break space and '_' are the same. */
typedef struct {
    tree_name *names; /* the caller frees them */
    size_t count;
    const phylogeny *tree;
} tree_index;

typedef enum {
    TREE_TIPS_AND_SPECIES,
    TREE_LABELS,      /* of the nodes */
    TREE_LABEL_PARTS, /* of those labels that have several, between ':' and ';' */
    TREE_GENERA       /* the first words of the tips */
} tree_index_keys;

/* The first and last owners of a name. */
typedef struct {
    uint32_t first;
    uint32_t last;
} tree_matches;

tree_index tree_index_of(const phylogeny *tree, tree_index_keys keys);
bool tree_index_find(const tree_index *index, const char *name, tree_matches *matches);

/* The first of two adjacent names that are the same, or NULL. */
const tree_name *tree_index_duplicate(const tree_index *index);
