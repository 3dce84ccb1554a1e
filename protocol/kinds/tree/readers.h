/* What the readers of a phylogeny's two files share. */
#pragma once

#include "protocol/kinds/tree/phylogeny.h"

/* A label, or a stretch of one. */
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
} tree_naming;

/* The first and last owners of a name. */
typedef struct {
    uint32_t first;
    uint32_t last;
} tree_owners;

/* Finds the node that a list means by a clade. Start with {tree}; each table is made when first needed. */
typedef struct {
    const phylogeny *tree;
    tree_index labels;
    tree_index parts;
    tree_index genera;
    uint32_t *jumps;
} clade_finder;

bool newick_read(source *in, phylogeny *tree, failure *why);
bool species_read(source *in, phylogeny *tree, failure *why);

/* Gives its offset in `labels`. */
bool tree_add_label(phylogeny *tree, const char *label, uint32_t *offset, failure *why);

/* Fails, naming the character, if a label is not plain UTF-8, or a word processor has curled its quotes. */
bool tree_validate_label(const char *label, bool was_quoted, failure *why);

tree_index tree_index_of(const phylogeny *tree, tree_naming naming);
bool tree_index_find(const tree_index *index, const char *name, tree_owners *owners);

/* The first of two adjacent names that are the same, or NULL. */
const tree_name *tree_index_repeat(const tree_index *index);

bool clade_find(clade_finder *finder, const char *name, uint32_t *node, failure *why);
void clade_finder_free(clade_finder *finder);
