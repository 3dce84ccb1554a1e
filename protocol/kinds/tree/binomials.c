#include "protocol/kinds/tree/binomials.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The row's name after its genus, if it may be an epithet; else NULL. Free it. */
static char *with_genus(const phylogeny *tree, const tree_index *tips, const tree_row *row)
{
    const char *const name = tree->labels + row->name;
    const char *const genus = tree->labels + row->genus;
    const tree_text first = tree_first_word(tree, row->name);
    const bool is_epithet = first.length > 0 && !isupper((unsigned char)tree->labels[first.offset]) &&
                            isupper((unsigned char)*genus) && tree_index_owner(tips, name) == TREE_NONE;
    return is_epithet ? must_format("%s %s", genus, name) : NULL;
}

static bool has_epithets(const phylogeny *tree, const tree_index *tips)
{
    bool makes_tip = false;
    for (uint32_t row = 0; row < tree->row_count && !makes_tip; row++) {
        char *const joined = with_genus(tree, tips, &tree->rows[row]);
        makes_tip = joined != NULL && tree_index_owner(tips, joined) != TREE_NONE;
        free(joined);
    }
    return makes_tip;
}

bool binomials_join_epithets(phylogeny *tree, const tree_index *tips, failure *why)
{
    if (!has_epithets(tree, tips)) {
        return true;
    }
    bool ok = true;
    for (tree_row *row = tree->rows; ok && row < tree->rows + tree->row_count; row++) {
        char *const joined = with_genus(tree, tips, row);
        ok = joined == NULL ||
             (tree_validate_label(joined, false, why) && tree_add_label(tree, joined, &row->name, why));
        free(joined);
    }
    return ok;
}

static bool begins_as_tip(const tree_index *tips, const char *name)
{
    char *const words = must_copy(name);
    tree_join_words(words);
    const size_t genus_length = strcspn(words, "_");
    const char *const epithet = words + genus_length + strspn(words + genus_length, "_");
    char *const binomial =
        must_format("%.*s_%.*s", (int)genus_length, words, (int)strcspn(epithet, "_"), epithet);
    const bool is_tip = tree_index_owner(tips, binomial) != TREE_NONE;
    free(binomial);
    free(words);
    return is_tip;
}

void binomials_count_near_tips(phylogeny *tree, const tree_index *tips)
{
    for (const tree_row *row = tree->rows; row < tree->rows + tree->row_count; row++) {
        if (row->status == TREE_BY_GENUS && begins_as_tip(tips, tree->labels + row->name)) {
            tree->first_near_tip = tree->near_tip_count++ == 0 ? row->name : tree->first_near_tip;
        }
    }
}
