/* Reads the list of species: a name and a clade on each line, as typed or as a spreadsheet saves them. */
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/kinds/tree/readers.h"

#include <stdlib.h>
#include <string.h>

static const char SEPARATORS[] = "\t,;";

typedef struct {
    const char *text;
    bool was_quoted;
} field;

typedef struct {
    source_line cut; /* holds the fields' text */
    field name;
    field clade;
    int count; /* of fields that are not empty */
    bool has_open_quote;
} row;

typedef struct {
    source *in;
    phylogeny *tree;
    clade_finder clades;
    uint32_t *lengthy; /* for each node, how many before it have a length above 0 */
    failure *why;
} list_reader;

static char *skip_spaces(char *text)
{
    text += strspn(text, " ");
    while (strncmp(text, TEXT_NO_BREAK_SPACE, 2) == 0) {
        text += 2 + strspn(text + 2, " ");
    }
    return text;
}

/* What closes the quote that begins the text, or NULL. Two in a row stand for one. */
static char *closing_quote(char *text)
{
    char *quote = strchr(text + 1, *text);
    while (quote != NULL && quote[1] == *text) {
        quote = strchr(quote + 2, *text);
    }
    return quote;
}

/* Apostrophes quote, as in Newick, only a whole field: a name such as 'Candidatus Aus' b keeps them. */
static bool is_quoted(char *text, const char *separators)
{
    char *const closing = *text == '\'' ? closing_quote(text) : NULL;
    return *text == '"' || (closing != NULL && (strchr(separators, closing[1]) != NULL ||
                                                strchr(separators, *skip_spaces(closing + 1)) != NULL));
}

/* Cuts the next field out of the line, without its quotes and outer spaces. */
static field cut_field(char **line, const char *separators, row *found)
{
    char *const start = skip_spaces(*line);
    char *from = start;
    char *to = start;
    const bool was_quoted = is_quoted(start, separators);
    const char *const closing = was_quoted ? closing_quote(start) : NULL;
    found->has_open_quote |= was_quoted && closing == NULL;
    if (closing != NULL) {
        for (from++; from < closing; from += *from == *closing ? 2 : 1) {
            *to++ = *from;
        }
        from++;
    }
    while (strchr(separators, *from) == NULL) {
        *to++ = *from++;
    }
    *line = from + (*from != '\0');
    start[text_trimmed_length(start, (size_t)(to - start))] = '\0';
    return (field){skip_spaces(start), was_quoted};
}

static void split(const char *line, const char *separators, row *found)
{
    found->count = 0;
    found->has_open_quote = false;
    for (char *rest = memcpy(found->cut.text, line, strlen(line) + 1); *rest != '\0';) {
        const field next = cut_field(&rest, separators, found);
        if (*next.text != '\0') {
            *(found->count++ == 0 ? &found->name : &found->clade) = next;
        }
    }
}

/* Outside quotes. */
static bool has_separator(char *line)
{
    for (char *word = line; *word != '\0'; word += strspn(word, " ")) {
        char *const closing = is_quoted(word, " \t,;") ? closing_quote(word) : NULL;
        word = closing != NULL ? closing : word;
        word += strcspn(word, " \t,;");
        if (strspn(word, SEPARATORS) > 0) {
            return true;
        }
    }
    return false;
}

static bool read_row(const list_reader *self, char *line, row *found)
{
    const bool is_separated = has_separator(line);
    split(line, is_separated ? SEPARATORS : " ", found);
    if (found->count > 2 && strchr(line, '\t') != NULL) {
        split(line, "\t", found); /* between tabs, a spreadsheet leaves commas unquoted */
    }
    if (found->has_open_quote) {
        return source_fail(self->in, self->why, "a double quote is not closed in %.100s", line);
    }
    if (found->count == 1) {
        return source_fail(self->in, self->why, "\"%.100s\" has no clade after it; a line is NAME CLADE",
                           found->name.text);
    }
    if (found->count > 2) {
        return source_fail(
            self->in, self->why,
            "a line is NAME CLADE, but \"%.100s\" has %d fields; put a name that holds a %s in double quotes",
            line, found->count, is_separated ? "tab, comma or semicolon" : "space");
    }
    return found->count == 0 ||
           (tree_validate_label(found->name.text, found->name.was_quoted, self->why) &&
            tree_validate_label(found->clade.text, found->clade.was_quoted, self->why)) ||
           source_blame_line(self->in, self->why);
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
    return self->lengthy[species->end] > self->lengthy[species->first] ||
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
    row found;
    if (!read_row(self, line.text, &found)) {
        return false;
    }
    if (found.count == 0) {
        return true;
    }
    if (tree->species_count == TREE_MAX_TIPS) {
        return fail(self->why, FAIL_TOO_LARGE, NULL, "it lists more than %d", TREE_MAX_TIPS);
    }
    tree_species species = {.line = (uint32_t)self->in->line};
    if (!find_clade(self, found.clade.text, &species) ||
        !tree_add_label(tree, found.name.text, &species.label, self->why)) {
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
        self.lengthy[node + 1] = self.lengthy[node] + (tree->nodes[node].length > 0);
    }
    bool is_sound = true;
    for (; is_sound && source_skip_to_text(in); source_skip_line(in)) {
        is_sound = read_line(&self);
    }
    clade_finder_free(&self.clades);
    free(self.lengthy);
    return is_sound &&
           (tree->species_count > 0 || fail(why, FAIL_INVALID, NULL, "the file lists no species"));
}
