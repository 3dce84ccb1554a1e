/* Sorted, where a hash table could be made slow by a choice of labels. The hash only saves comparing them. */
#include "protocol/memory.h"
#include "protocol/tree/readers.h"

#include <stdlib.h>

static int folded(char letter)
{
    return letter == ' ' ? '_' : (unsigned char)letter;
}

/* FNV-1a. */
static uint64_t hash_of(const char *label)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *label != '\0'; label++) {
        hash = (hash ^ (uint64_t)folded(*label)) * UINT64_C(0x100000001B3);
    }
    return hash;
}

static int compare_with(const tree_index *index, const struct tree_name *name, uint64_t hash,
                        const char *label)
{
    if (name->hash != hash) {
        return name->hash < hash ? -1 : 1;
    }
    const char *own = index->labels + name->label;
    for (; *own != '\0' && folded(*own) == folded(*label); own++) {
        label++;
    }
    return folded(*own) - folded(*label);
}

static int compare_names(const void *one, const void *other, void *context)
{
    const tree_index *const index = context;
    const struct tree_name *const first = one;
    const struct tree_name *const second = other;
    const int order = compare_with(index, first, second->hash, index->labels + second->label);
    return order != 0 ? order : (int)first->owner - (int)second->owner;
}

static tree_index index_of(const phylogeny *tree, bool only_tips)
{
    const uint32_t owners = tree->node_count + (only_tips ? tree->species_count : 0);
    tree_index index = {must_allocate(owners * sizeof *index.names), 0, tree->labels};
    for (uint32_t owner = 0; owner < owners; owner++) {
        const bool is_node = owner < tree->node_count;
        const uint32_t label =
            is_node ? tree->nodes[owner].label : tree->species[owner - tree->node_count].label;
        if (label != 0 && (!only_tips || !is_node || phylogeny_is_tip(tree, owner))) {
            index.names[index.count++] = (struct tree_name){hash_of(tree->labels + label), label, owner};
        }
    }
    qsort_r(index.names, index.count, sizeof *index.names, compare_names, &index);
    return index;
}

tree_index tree_index_nodes(const phylogeny *tree)
{
    return index_of(tree, false);
}

tree_index tree_index_tips(const phylogeny *tree)
{
    return index_of(tree, true);
}

int tree_index_find(const tree_index *index, const char *label, uint32_t *owner)
{
    const uint64_t hash = hash_of(label);
    size_t first = 0;
    for (size_t end = index->count; first < end;) {
        const size_t middle = (first + end) / 2;
        if (compare_with(index, &index->names[middle], hash, label) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    int found = 0;
    for (size_t i = first;
         i < index->count && found < 2 && compare_with(index, &index->names[i], hash, label) == 0; i++) {
        *owner = index->names[first].owner;
        found++;
    }
    return found;
}

const struct tree_name *tree_index_repeat(const tree_index *index)
{
    for (size_t i = 1; i < index->count; i++) {
        const struct tree_name *const name = &index->names[i];
        if (compare_with(index, name - 1, name->hash, index->labels + name->label) == 0) {
            return name - 1;
        }
    }
    return NULL;
}
