#include "protocol/kinds/tree/species_table.h"

#include "protocol/base/memory.h"
#include "protocol/formats/table.h"
#include "protocol/kinds/tree/labels.h"

typedef struct {
    int species;
    int genus;
    int family;
    int clade;
} species_columns;

static bool add_row(const table *file, species_columns columns, phylogeny *tree, failure *why)
{
    if (tree->row_count == TREE_MAX_TIPS) {
        return fail(why, FAIL_TOO_LARGE, NULL, "the table has more than %d rows", TREE_MAX_TIPS);
    }
    const char *const name = table_value(file, columns.species);
    tree->rows = must_grow(tree->rows, tree->row_count, sizeof *tree->rows);
    tree_row *const row = &tree->rows[tree->row_count++];
    *row = (tree_row){.status = TREE_UNPLACED, .tip = TREE_NONE};
    return tree_validate_label(name, false, why) && tree_add_label(tree, name, &row->name, why) &&
           tree_add_label(tree, table_value(file, columns.genus), &row->genus, why) &&
           tree_add_label(tree, table_value(file, columns.family), &row->family, why) &&
           tree_add_label(tree, table_value(file, columns.clade), &row->clade, why);
}

static bool read_rows(table *file, phylogeny *tree, failure *why)
{
    species_columns columns;
    if (!table_find_column(file, "species", &columns.species)) {
        return false;
    }
    tree->has_table = columns.species != TABLE_NO_COLUMN;
    if (!tree->has_table) {
        return true;
    }
    if (!table_find_column(file, "genus", &columns.genus) ||
        !table_find_column(file, "family", &columns.family) ||
        !table_find_column(file, "clade", &columns.clade)) {
        return false;
    }
    while (table_next_row(file)) {
        if (!add_row(file, columns, tree, why)) {
            return table_blame_row(file);
        }
    }
    return true;
}

bool species_table_read(source *in, phylogeny *tree, failure *why)
{
    table *const file = table_open(in, true, why);
    if (file == NULL) {
        *why = (failure){0}; /* a list's first line need not be valid in a table */
        return true;
    }
    const bool is_read = read_rows(file, tree, why);
    if (!table_close(file) || !is_read) {
        return false;
    }
    return !tree->has_table || tree->row_count > 0 ||
           fail(why, FAIL_INVALID, NULL, "the table lists no species");
}
