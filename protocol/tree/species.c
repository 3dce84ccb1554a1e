/* Reads the list of species: a name and a clade on each line, as typed or as a spreadsheet saves them. */
#include "protocol/memory.h"
#include "protocol/text.h"
#include "protocol/tree/readers.h"

#include <stdlib.h>
#include <string.h>

static const char SEPARATORS[] = "\t,;";

typedef struct {
    const char *name;
    const char *clade;
    int count; /* of fields that are not empty */
} fields;

typedef struct {
    source *in;
    phylogeny *tree;
    tree_index nodes;
    uint32_t *lengthy; /* for each node, how many before it have a length above 0 */
    failure *why;
} list_reader;

static bool has_separator(const char *line)
{
    for (bool is_quoted = false; *line != '\0'; line++) {
        is_quoted ^= *line == '"';
        if (!is_quoted && strchr(SEPARATORS, *line) != NULL) {
            return true;
        }
    }
    return false;
}

/* Cuts the next field out of the line, without its quotes and outer spaces. NULL if a quote stays open. */
static char *cut_field(char **line, const char *separators)
{
    char *const field = *line + strspn(*line, " ");
    char *from = field;
    char *to = field;
    bool is_quoted = *from == '"';
    for (from += is_quoted; *from != '\0' && (is_quoted || strchr(separators, *from) == NULL); from++) {
        if (is_quoted && *from == '"' && from[1] != '"') {
            is_quoted = false;
        } else {
            from += is_quoted && *from == '"';
            *to++ = *from;
        }
    }
    *line = from + (*from != '\0');
    while (to > field && to[-1] == ' ') {
        to--;
    }
    *to = '\0';
    return is_quoted ? NULL : field + strspn(field, " ");
}

static bool split(const list_reader *self, char *line, fields *found)
{
    const char *const separators = has_separator(line) ? SEPARATORS : " ";
    while (*line != '\0') {
        const char *const field = cut_field(&line, separators);
        if (field == NULL) {
            return source_fail(self->in, self->why, "a double quote is not closed on this line");
        }
        if (*field != '\0') {
            *(found->count++ == 0 ? &found->name : &found->clade) = field;
        }
    }
    if (found->count == 1) {
        return source_fail(self->in, self->why, "\"%.100s\" has no clade after it; a line is NAME CLADE",
                           found->name);
    }
    return found->count <= 2 ||
           source_fail(
               self->in, self->why,
               "a line is NAME CLADE, but this has %d fields; put a name that holds a %s in double quotes",
               found->count, separators == SEPARATORS ? "tab, comma or semicolon" : "space");
}

static bool find_clade(const list_reader *self, const char *clade, tree_species *species)
{
    const phylogeny *const tree = self->tree;
    uint32_t node = 0;
    const int found = tree_index_find(&self->nodes, clade, &node);
    if (found == 0) {
        return source_fail(self->in, self->why, "the tree has no clade or tip \"%.100s\"%s", clade,
                           tree->species_count == 0 ? "; letter case counts, and the list has no header"
                                                    : "");
    }
    if (found > 1) {
        return source_fail(self->in, self->why, "\"%.100s\" labels more than one node of the tree", clade);
    }
    species->first = phylogeny_is_tip(tree, node) ? node : node + 1;
    species->end = tree->nodes[node].end;
    return self->lengthy[species->end] > self->lengthy[species->first] ||
           source_fail(self->in, self->why, "the branches of \"%.100s\" have no length to graft onto", clade);
}

static bool read_line(list_reader *self)
{
    phylogeny *const tree = self->tree;
    source_line line;
    source_peek_line(self->in, &line);
    if (strlen(line.text) + 1 == sizeof line.text) {
        return source_fail(self->in, self->why, "a line must have fewer than %zu bytes",
                           sizeof line.text - 1);
    }
    const bool names_the_separator = strncmp(line.text, "sep=", 4) == 0 && strlen(line.text) <= 5;
    fields found = {0};
    if (!names_the_separator && !split(self, line.text, &found)) {
        return false;
    }
    if (found.count == 0) {
        return true;
    }
    if (tree->species_count == TREE_MOST_TIPS) {
        return fail(self->why, FAIL_TOO_LARGE, NULL, "it lists more than %d", TREE_MOST_TIPS);
    }
    tree_species species = {.line = (uint32_t)self->in->line};
    if (!find_clade(self, found.clade, &species) ||
        !tree_add_label(tree, found.name, &species.label, self->why)) {
        return false;
    }
    self->nodes.labels = tree->labels;
    tree->species = must_grow(tree->species, tree->species_count, sizeof species);
    tree->species[tree->species_count++] = species;
    return true;
}

bool species_read(source *in, phylogeny *tree, failure *why)
{
    list_reader self = {in, tree, tree_index_nodes(tree),
                        must_allocate((tree->node_count + 1) * sizeof(uint32_t)), why};
    for (uint32_t node = 0; node < tree->node_count; node++) {
        self.lengthy[node + 1] = self.lengthy[node] + (tree->nodes[node].length > 0);
    }
    bool is_sound = true;
    for (; is_sound && source_skip_to_text(in); source_skip_line(in)) {
        is_sound = read_line(&self);
    }
    free(self.nodes.names);
    free(self.lengthy);
    return is_sound &&
           (tree->species_count > 0 || fail(why, FAIL_INVALID, NULL, "the file lists no species"));
}
