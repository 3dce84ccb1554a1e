#include "protocol/kinds/tree/tips.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/labels.h"

#include <inttypes.h>
#include <string.h>

tip_register tip_register_of(phylogeny *tree)
{
    return (tip_register){tree, {.tree = tree}, {.tree = tree}, {.tree = tree}};
}

void tip_register_free(tip_register *self)
{
    tree_index_free(&self->taxon_numbers);
    tree_index_free(&self->translation);
    tree_index_free(&self->first_tips);
}

bool tip_register_name(tip_register *self, const char *label, tree_node *tip, failure *why)
{
    phylogeny *const tree = self->tree;
    const tree_index *const keys =
        self->translation.buckets != NULL ? &self->translation : &self->taxon_numbers;
    tip->label = keys->buckets != NULL ? tree_index_owner(keys, label) : TREE_NONE;
    if (tree->tree_count == 0) {
        if (tree->tip_count == TREE_MAX_TIPS) {
            return fail(why, FAIL_TOO_LARGE, NULL, "the tree has more than %d tips", TREE_MAX_TIPS);
        }
        tip->tip = tree->tip_count++;
        return tip->label != TREE_NONE || tree_add_label(tree, label, &tip->label, why);
    }
    const char *const name = tip->label != TREE_NONE ? tree->labels + tip->label : label;
    tip->tip = tree_index_owner(&self->first_tips, name);
    if (tip->tip == TREE_NONE) {
        return fail(why, FAIL_INVALID, NULL,
                    "tree %" PRIu32
                    " has the tip \"%.100s\", which the first lacks; all must have the same tips",
                    tree->tree_count + 1, name);
    }
    tip->label = phylogeny_tip_label(tree, tip->tip);
    return true;
}

static bool index_first_tips(tip_register *self, failure *why)
{
    self->first_tips = tree_index_of_tips(self->tree, tree_whole_label);
    const tree_name *const duplicate = tree_index_duplicate(&self->first_tips);
    return duplicate == NULL || fail(why, FAIL_INVALID, NULL, "two tips are named \"%.100s\"",
                                     self->tree->labels + duplicate[1].text.offset);
}

bool tip_register_end_tree(tip_register *self, uint32_t root, failure *why)
{
    phylogeny *const tree = self->tree;
    const size_t bytes = tree->tip_count * sizeof *tree->tip_nodes;
    tree->tip_nodes = must_grow(tree->tip_nodes, tree->tree_count, bytes);
    uint32_t *const nodes = memset(tree->tip_nodes + (size_t)tree->tree_count * tree->tip_count, 0, bytes);
    tree->roots = must_grow(tree->roots, ++tree->tree_count, sizeof *tree->roots);
    tree->roots[tree->tree_count - 1] = root;
    tree->roots[tree->tree_count] = tree->node_count;

    for (uint32_t node = root; node < tree->node_count; node++) {
        if (!phylogeny_is_tip(tree, node)) {
            continue;
        }
        if (nodes[tree->nodes[node].tip] != 0) {
            return fail(why, FAIL_INVALID, NULL, "two tips of tree %" PRIu32 " are named \"%.100s\"",
                        tree->tree_count, tree->labels + tree->nodes[node].label);
        }
        nodes[tree->nodes[node].tip] = node;
    }
    for (uint32_t tip = 0; tip < tree->tip_count; tip++) {
        if (nodes[tip] == 0) {
            return fail(why, FAIL_INVALID, NULL,
                        "tree %" PRIu32 " lacks the tip \"%.100s\"; all must have the same tips",
                        tree->tree_count, tree->labels + phylogeny_tip_label(tree, tip));
        }
    }
    return tree->tree_count > 1 || index_first_tips(self, why);
}
