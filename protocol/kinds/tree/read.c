#include "protocol/kinds/tree/read.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/binomials.h"
#include "protocol/kinds/tree/communities.h"
#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/newick.h"
#include "protocol/kinds/tree/nexus.h"
#include "protocol/kinds/tree/placement.h"
#include "protocol/kinds/tree/species_list.h"
#include "protocol/kinds/tree/species_table.h"

#include <stdlib.h>

static bool read_trees(source *in, phylogeny *tree, failure *why)
{
    scanner text = {in, 1, why};
    tip_register tips = tip_register_of(tree);
    const bool is_read = scanner_skip_space(&text) && (nexus_begins(&text) ? nexus_read_file(&text, &tips)
                                                                           : newick_read_file(&text, &tips));
    tip_register_free(&tips);
    return is_read;
}

static bool read_file(const source_location *location, const char *key,
                      bool (*read)(source *, phylogeny *, failure *), phylogeny *tree, failure *why)
{
    source in;
    if (!source_open(&in, location, why)) {
        return blame_within(why, key);
    }
    const bool was_read = read(&in, tree, why);
    return (source_close(&in, why) && was_read) || blame_within(why, key);
}

static bool read_taxonomy(const source_location *location, taxonomy *known, failure *why)
{
    source in;
    if (!source_open(&in, location, why)) {
        return blame_within(why, "taxonomy");
    }
    const bool was_read = taxonomy_read(&in, known, why);
    return (source_close(&in, why) && was_read) || blame_within(why, "taxonomy");
}

/* `tips` has the trees' tips by their whole names. */
static bool place_table(phylogeny *tree, const tree_index *tips, const phylogeny_files *files, failure *why)
{
    if (!binomials_join_epithets(tree, tips, why)) {
        return blame_within(why, "species");
    }
    placement_match_names(tree, tips);
    taxonomy known = taxonomy_of(tree);
    const bool is_placed = (files->taxonomy == NULL || read_taxonomy(files->taxonomy, &known, why)) &&
                           (placement_place(&known, why) || blame_within(why, "species"));
    taxonomy_free(&known);
    binomials_count_near_tips(tree, tips);
    return is_placed;
}

static bool read_species(phylogeny *tree, const phylogeny_files *files, failure *why)
{
    if (!read_file(files->species, "species", species_table_read, tree, why)) {
        return false;
    }
    if (!tree->has_table) {
        return read_file(files->species, "species", species_list_read, tree, why) &&
               (files->taxonomy == NULL ||
                fail(why, FAIL_INVALID, "taxonomy",
                     "taxonomy needs species to be a table, with a column headed species"));
    }
    tree_index tips = tree_index_of_tips(tree, tree_whole_label);
    const bool is_placed = place_table(tree, &tips, files, why);
    tree_index_free(&tips);
    return is_placed;
}

/* The files list the trees' own tips and then the rows' grafts; or, after pruning, only the rows' tips. */
static void choose_kept_tips(phylogeny *tree, bool prunes)
{
    const uint32_t tips = tree->tip_count + tree->species_count;
    uint32_t count = 0;
    tree->listed = must_allocate((prunes ? tree->row_count : tips) * sizeof *tree->listed);
    for (; !prunes && count < tree->tip_count; count++) {
        tree->listed[count] = count;
    }
    for (uint32_t row = 0; row < tree->row_count; row++) {
        if (tree->rows[row].tip != TREE_NONE && (prunes || tree->rows[row].status != TREE_PRESENT)) {
            tree->listed[count++] = tree->rows[row].tip;
        }
    }

    uint32_t *const listed_at = must_allocate(tips * sizeof *listed_at); /* from 1 */
    for (uint32_t place = 0; place < count; place++) {
        listed_at[tree->listed[place]] = place + 1;
    }
    tree->kept = must_allocate(count * sizeof *tree->kept);
    for (uint32_t tip = 0; tip < tips; tip++) {
        if (listed_at[tip] != 0) {
            tree->listed[listed_at[tip] - 1] = tree->kept_count;
            tree->kept[tree->kept_count++] = tip;
        }
    }
    free(listed_at);
}

bool phylogeny_read(phylogeny *tree, const phylogeny_files *files, failure *why)
{
    *tree = (phylogeny){0};
    uint32_t none = 0;
    if (!tree_add_label(tree, "", &none, why) || !read_file(files->tree, "tree", read_trees, tree, why) ||
        (files->species != NULL && !read_species(tree, files, why))) {
        return false;
    }
    choose_kept_tips(tree, files->prunes);
    if (tree->kept_count == 0) {
        return fail(
            why, FAIL_INVALID, "keep",
            "keep leaves no tip: the tree has none of the species, such as \"%.100s\", nor their genera "
            "or families",
            tree->labels + tree->rows[0].name);
    }
    return files->communities == NULL ||
           read_file(files->communities, "communities", communities_read, tree, why);
}
