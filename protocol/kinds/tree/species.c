#include "protocol/kinds/tree/species.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/clades.h"
#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/species_row.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    source *in;
    phylogeny *tree;
    clade_finder clades;
    uint32_t *positive_before; /* for each node, how many before it have a length above 0 */
    failure *why;
} list_reader;

static bool read_row(const list_reader *self, const char *line, species_row *row)
{
    if (!species_row_parse(line, row, self->why)) {
        return false;
    }
    return row->count == 0 || (tree_validate_label(row->name.text, row->name.was_quoted, self->why) &&
                               tree_validate_label(row->clade.text, row->clade.was_quoted, self->why));
}

static bool find_clade(list_reader *self, const char *clade, tree_species *species)
{
    const phylogeny *const tree = self->tree;
    uint32_t node = 0;
    if (!clade_find(&self->clades, clade, &node, self->why)) {
        return source_blame_line(self->in, self->why);
    }
    species->first = phylogeny_is_tip(tree, node) ? node : node + 1;
    species->end = tree->nodes[node].end;
    return self->positive_before[species->end] > self->positive_before[species->first] ||
           source_fail(self->in, self->why, "the branches of \"%.100s\" have no length to graft onto", clade);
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
    species_row row;
    if (!read_row(self, line.text, &row)) {
        return source_blame_line(self->in, self->why);
    }
    if (row.count == 0) {
        return true;
    }
    if (tree->species_count == TREE_MAX_TIPS) {
        return fail(self->why, FAIL_TOO_LARGE, NULL, "it lists more than %d", TREE_MAX_TIPS);
    }
    tree_species species = {.line = (uint32_t)self->in->line};
    if (!find_clade(self, row.clade.text, &species) ||
        !tree_add_label(tree, row.name.text, &species.label, self->why)) {
        return false;
    }
    tree->species = must_grow(tree->species, tree->species_count, sizeof species);
    tree->species[tree->species_count++] = species;
    return true;
}

bool species_read(source *in, phylogeny *tree, failure *why)
{
    list_reader self = {
        in, tree, {.tree = tree}, must_allocate((tree->node_count + 1) * sizeof(uint32_t)), why};
    for (uint32_t node = 0; node < tree->node_count; node++) {
        self.positive_before[node + 1] = self.positive_before[node] + (tree->nodes[node].length > 0);
    }
    bool ok = true;
    for (; ok && source_skip_to_text(in); source_skip_line(in)) {
        ok = read_line(&self);
    }
    clade_finder_free(&self.clades);
    free(self.positive_before);
    return ok && (tree->species_count > 0 || fail(why, FAIL_INVALID, NULL, "the file lists no species"));
}
