/* Finds things by name. A space, a no-break space and '_' are the same. */
#pragma once

#include "protocol/kinds/tree/phylogeny.h"

/* A label, or a part of one. */
typedef struct {
    uint32_t offset; /* in `labels` */
    uint32_t length;
} tree_text;

tree_text tree_whole_label(const phylogeny *tree, uint32_t label);

/* The sign of a hybrid is no word. */
tree_text tree_first_word(const phylogeny *tree, uint32_t label);

typedef struct {
    uint64_t hash;
    tree_text text;
    uint32_t owner; /* whatever has the name: a node, a tip or a row */
} tree_name;

/* Start with {tree}, add the names, and sort them. */
typedef struct {
    const phylogeny *tree;
    tree_name *names;
    uint32_t count;
    uint32_t *buckets; /* where the names begin, by the top bits of their hashes; NULL until sorted */
    int bucket_bits;
} tree_index;

/* An empty name is left out. */
void tree_index_add(tree_index *index, tree_text text, uint32_t owner);
void tree_index_sort(tree_index *index);

/* Leaves it empty, for use again. */
void tree_index_free(tree_index *index);

/* The first tree's tips, by what `part` takes of their labels. */
tree_index tree_index_of_tips(const phylogeny *tree, tree_text (*part)(const phylogeny *, uint32_t));

/* The places in `names` that have this name, in the order of their owners. */
tree_range tree_index_find(const tree_index *index, const char *name, size_t length);

/* The first owner of a name, or TREE_NONE. */
uint32_t tree_index_owner(const tree_index *index, const char *name);

/* For each of `owners` owners, the first that has the same name: itself, if it has none. Free it. */
uint32_t *tree_index_firsts(const tree_index *index, uint32_t owners);

/* The first of two adjacent names that are the same, or NULL. */
const tree_name *tree_index_duplicate(const tree_index *index);

/* Replaces each space and no-break space of a label by '_'. */
void tree_join_words(char *label);
