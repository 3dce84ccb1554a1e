#include "protocol/kinds/tree/species_list.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/clades.h"
#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/species_row.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    source *in;
    phylogeny *tree;
    int64_t *lines; /* by row */
    failure *why;
} list_reader;

/* A fault in the first row may mean that the file was meant as a table. */
static bool blame_row(const list_reader *self, uint32_t row, int64_t line)
{
    return fail(self->why, self->why->code, NULL, "line %" PRId64 ": %s%s", line, self->why->detail,
                row == 0 ? " (a list has no header, and a table's first row has a column headed species)"
                         : "");
}

static bool parse_row(const list_reader *self, const char *line, species_row *row)
{
    if (!species_row_parse(line, row, self->why)) {
        return false;
    }
    return row->count == 0 || (tree_validate_label(row->name.text, row->name.was_quoted, self->why) &&
                               tree_validate_label(row->clade.text, row->clade.was_quoted, self->why));
}

static bool read_line(list_reader *self)
{
    phylogeny *const tree = self->tree;
    source_line line;
    source_peek_line(self->in, &line);
    const bool names_the_separator = strncmp(line.text, "sep=", 4) == 0 && strlen(line.text) <= 5;
    if (line.text[0] == '#' || names_the_separator) {
        return true;
    }
    if (line.is_cut) {
        fail(self->why, FAIL_TOO_LARGE, NULL, "a line may have at most %zu bytes", sizeof line.text - 1);
        return source_blame_line(self->in, self->why);
    }
    if (line.has_zero) {
        return source_refuse_zero(self->in, self->why);
    }
    species_row fields;
    if (!parse_row(self, line.text, &fields)) {
        return blame_row(self, tree->row_count, self->in->line);
    }
    if (fields.count == 0) {
        return true;
    }
    if (tree->row_count == TREE_MAX_TIPS) {
        return fail(self->why, FAIL_TOO_LARGE, NULL, "it lists more than %d", TREE_MAX_TIPS);
    }
    tree_row row = {.status = TREE_BY_CLADE, .tip = tree->tip_count + tree->row_count};
    if (!tree_add_label(tree, fields.name.text, &row.name, self->why) ||
        !tree_add_label(tree, fields.clade.text, &row.clade, self->why)) {
        return false;
    }
    tree->rows = must_grow(tree->rows, tree->row_count, sizeof row);
    self->lines = must_grow(self->lines, tree->row_count, sizeof *self->lines);
    self->lines[tree->row_count] = self->in->line;
    tree->rows[tree->row_count++] = row;
    return true;
}

static bool refuse_clade(const list_reader *self, uint32_t row, clade_outcome outcome)
{
    const char *const name = self->tree->labels + self->tree->rows[row].clade;
    const char *const which = self->tree->tree_count > 1 ? "one of the trees" : "the tree";
    if (outcome == CLADE_UNKNOWN) {
        fail(self->why, FAIL_INVALID, NULL, "%s has no clade, tip or genus \"%.100s\"; letter case counts",
             which, name);
        return blame_row(self, row, self->lines[row]);
    }
    return fail(self->why, FAIL_INVALID, NULL,
                outcome == CLADE_AMBIGUOUS
                    ? "line %" PRId64 ": \"%.100s\" labels more than one node of %s"
                    : "line %" PRId64 ": the branches of \"%.100s\" in %s have no length to graft onto",
                self->lines[row], name, which);
}

static bool find_clades(const list_reader *self)
{
    phylogeny *const tree = self->tree;
    tree_index names = {.tree = tree};
    for (uint32_t row = 0; row < tree->row_count; row++) {
        tree_index_add(&names, tree_whole_label(tree, tree->rows[row].clade), row);
    }
    tree_index_sort(&names);
    uint32_t *const firsts = tree_index_firsts(&names, tree->row_count);
    tree_index genera = tree_index_of_tips(tree, tree_first_word);
    tree->species = must_allocate(tree->row_count * sizeof *tree->species);

    clade_finder finder;
    bool ok = clade_finder_open(&finder, tree, false, self->why);
    for (uint32_t row = 0; ok && row < tree->row_count; row++) {
        tree_species *const species = &tree->species[tree->species_count++];
        *species = (tree_species){.label = tree->rows[row].name, .clade = tree->species[firsts[row]].clade};
        if (firsts[row] == row) {
            const clade_outcome outcome =
                clade_find(&finder, tree_whole_label(tree, tree->rows[row].clade), &genera, &species->clade);
            ok = outcome == CLADE_FOUND || refuse_clade(self, row, outcome);
        }
    }
    clade_finder_free(&finder);
    tree_index_free(&genera);
    free(firsts);
    tree_index_free(&names);
    return ok;
}

static bool refuse_duplicate(const list_reader *self, uint32_t earlier, uint32_t tip)
{
    const phylogeny *const tree = self->tree;
    const char *const label = tree->labels + phylogeny_tip_label(tree, tip);
    const int64_t line = self->lines[tip - tree->tip_count];
    if (earlier < tree->tip_count) {
        return fail(self->why, FAIL_INVALID, NULL, "line %" PRId64 ": \"%.100s\" is already a tip", line,
                    label);
    }
    return fail(self->why, FAIL_INVALID, NULL, "line %" PRId64 ": \"%.100s\" is also on line %" PRId64, line,
                label, self->lines[earlier - tree->tip_count]);
}

static bool check_names_are_new(const list_reader *self)
{
    const phylogeny *const tree = self->tree;
    tree_index tips = {.tree = tree};
    for (uint32_t tip = 0; tip < tree->tip_count + tree->species_count; tip++) {
        tree_index_add(&tips, tree_whole_label(tree, phylogeny_tip_label(tree, tip)), tip);
    }
    tree_index_sort(&tips);
    const tree_name *const duplicate = tree_index_duplicate(&tips);
    const bool ok = duplicate == NULL || refuse_duplicate(self, duplicate[0].owner, duplicate[1].owner);
    tree_index_free(&tips);
    return ok;
}

bool species_list_read(source *in, phylogeny *tree, failure *why)
{
    list_reader self = {in, tree, NULL, why};
    bool ok = true;
    for (; ok && source_skip_to_text(in); source_skip_line(in)) {
        ok = read_line(&self);
    }
    if (ok && self.lines == NULL) {
        return fail(why, FAIL_INVALID, NULL, "the file lists no species");
    }
    ok = ok && find_clades(&self) && check_names_are_new(&self);
    free(self.lines);
    return ok;
}
