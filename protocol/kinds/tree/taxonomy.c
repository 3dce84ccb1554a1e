#include "protocol/kinds/tree/taxonomy.h"

#include "protocol/base/memory.h"
#include "protocol/formats/table.h"
#include "protocol/kinds/tree/labels.h"

#include <stdlib.h>

tree_text taxonomy_genus_name(const phylogeny *tree, const tree_row *row)
{
    return row->genus != 0 ? tree_whole_label(tree, row->genus) : tree_first_word(tree, row->name);
}

static tree_index index_genera(const phylogeny *tree)
{
    uint32_t *const given = must_allocate(tree->tip_count * sizeof *given);
    for (uint32_t row = 0; row < tree->row_count; row++) {
        if (tree->rows[row].status == TREE_PRESENT) {
            given[tree->rows[row].tip] = tree->rows[row].genus;
        }
    }
    tree_index genera = {.tree = tree};
    for (uint32_t tip = 0; tip < tree->tip_count; tip++) {
        const tree_row as_row = {.name = phylogeny_tip_label(tree, tip), .genus = given[tip]};
        tree_index_add(&genera, taxonomy_genus_name(tree, &as_row), tip);
    }
    for (uint32_t row = 0; row < tree->row_count; row++) {
        tree_index_add(&genera, taxonomy_genus_name(tree, &tree->rows[row]), tree->tip_count + row);
    }
    tree_index_sort(&genera);
    free(given);
    return genera;
}

taxonomy taxonomy_of(phylogeny *tree)
{
    const uint32_t owners = tree->tip_count + tree->row_count;
    taxonomy known = {tree, index_genera(tree), NULL, must_allocate(owners * sizeof *known.families)};
    known.genus_of = tree_index_firsts(&known.genera, owners);
    for (uint32_t row = 0; row < tree->row_count; row++) {
        uint32_t *const family = &known.families[taxonomy_genus_of_row(&known, row)];
        *family = *family != 0 ? *family : tree->rows[row].family;
    }
    return known;
}

void taxonomy_free(taxonomy *known)
{
    tree_index_free(&known->genera);
    free(known->genus_of);
    free(known->families);
}

/* Its names are compared but never written, so they need not even be UTF-8, and in published lists are not.
 */
static bool read_rows(table *file, taxonomy *known, failure *why)
{
    int genus_column = 0;
    int family_column = 0;
    if (!table_find_column(file, "genus", &genus_column) ||
        !table_find_column(file, "family", &family_column)) {
        return false;
    }
    if (genus_column == TABLE_NO_COLUMN || family_column == TABLE_NO_COLUMN) {
        fail(why, FAIL_INVALID, NULL, "the first row, which begins \"%.40s\", has no column headed %s",
             table_cell(file, 0), genus_column == TABLE_NO_COLUMN ? "genus" : "family");
        return table_blame_row(file);
    }
    while (table_next_row(file)) {
        const uint32_t genus = tree_index_owner(&known->genera, table_value(file, genus_column));
        if (genus != TREE_NONE && known->families[genus] == 0 &&
            !tree_add_label(known->tree, table_value(file, family_column), &known->families[genus], why)) {
            return table_blame_row(file);
        }
    }
    return true;
}

bool taxonomy_read(source *in, taxonomy *known, failure *why)
{
    table *const file = table_open(in, true, why);
    if (file == NULL) {
        return false;
    }
    const bool is_read = read_rows(file, known, why);
    return table_close(file) && is_read;
}
