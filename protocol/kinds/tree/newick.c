/* The nodes that are still open are found through their parents, so depth costs no stack. */
#include "protocol/kinds/tree/newick.h"

#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/base/text.h"
#include "protocol/kinds/tree/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LABEL_LENGTH = 4000
};

/* So that every distance fits a float. */
static const double MAX_BRANCH_LENGTH = 1e30;

/* Neighbour joining and rounding leave lengths just below 0. This share of the tree's height counts as 0. */
static const double NEGLIGIBLE_SHARE = 1e-4;

typedef struct {
    int64_t line;
    int64_t column;
} position;

typedef struct {
    source *in;
    int64_t column; /* of the next character, from 1 */
    phylogeny *tree;
    position *ends; /* of each node's text: lengths are validated once the root and the height are known */
    failure *why;
} parser;

typedef struct {
    char text[MAX_LABEL_LENGTH + 1];
    size_t length;
} word;

static position here(const parser *self)
{
    return (position){self->in->line, self->column};
}

static bool refuse(const parser *self, position at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static bool refuse(const parser *self, position at, const char *format, ...)
{
    char fault[sizeof self->why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return fail(self->why, FAIL_INVALID, NULL, "line %" PRId64 ", column %" PRId64 ": %s", at.line, at.column,
                fault);
}

static int take(parser *self)
{
    const int byte = source_take(self->in);
    const bool continues_a_character = (byte & 0xC0) == 0x80;
    self->column = byte == '\n' ? 1 : self->column + !continues_a_character;
    return byte;
}

static bool take_if(parser *self, int wanted)
{
    return source_peek(self->in) == wanted && take(self) == wanted;
}

/* Blanks, line ends and comments, which may nest. */
static bool skip_space(parser *self)
{
    int64_t opened_on = 0;
    for (int64_t open = 0;; take(self)) {
        const int next = source_peek(self->in);
        if (next >= 0x80 && source_begins(self->in, TEXT_NO_BREAK_SPACE)) {
            take(self);
        } else if (open == 0 && next != '[' && next != ' ' && next != '\t' && next != '\n') {
            return true;
        }
        if (next == SOURCE_END) {
            return refuse(self, here(self), "the comment that opens on line %" PRId64 " has no ']'",
                          opened_on);
        }
        opened_on = open == 0 ? self->in->line : opened_on;
        open += (next == '[') - (next == ']');
    }
}

static bool append(parser *self, word *read, int byte)
{
    if (read->length == MAX_LABEL_LENGTH) {
        refuse(self, here(self), "a label may have at most %d bytes", MAX_LABEL_LENGTH);
        self->why->code = FAIL_TOO_LARGE;
        return false;
    }
    read->text[read->length++] = (char)byte;
    return true;
}

/* Two quotes in a row stand for one. */
static bool read_quoted(parser *self, word *read)
{
    const int quote = take(self);
    read->length = 0;
    while (!take_if(self, quote) || source_peek(self->in) == quote) {
        const int next = source_peek(self->in);
        const int shown = read->length < 60 ? (int)read->length : 60;
        if (next == '\n' || next == SOURCE_END) {
            return refuse(self, here(self), "the label %c%.*s has no closing %s on its line", quote, shown,
                          read->text, quote == '"' ? "double quote" : "apostrophe");
        }
        if (next == '\0') {
            return source_refuse_zero(self->in, self->why);
        }
        if (!append(self, read, take(self))) {
            return false;
        }
    }
    read->text[read->length] = '\0';
    return true;
}

static bool is_plain(int byte)
{
    return byte == '\n' || (byte >= ' ' && strchr("()[]:;,", byte) == NULL);
}

/* Spaces within it are its own. Line ends are dropped, since some programs wrap their text at any column. */
static bool read_plain(parser *self, word *read)
{
    size_t spaces = 0; /* held back until more follows */
    read->length = 0;
    while (is_plain(source_peek(self->in))) {
        const int byte = take(self);
        if (byte == ' ' || byte == '\n') {
            spaces += byte == ' ';
            continue;
        }
        for (; spaces > 0; spaces--) {
            if (!append(self, read, ' ')) {
                return false;
            }
        }
        if (!append(self, read, byte)) {
            return false;
        }
    }
    read->length = text_trimmed_length(read->text, read->length);
    read->text[read->length] = '\0';
    return true;
}

static phrase name_of(const phylogeny *tree, uint32_t node)
{
    uint32_t named = node;
    while (tree->nodes[named].label == 0 && named + 1 < tree->node_count) {
        named++;
    }
    phrase name;
    snprintf(name.text, sizeof name.text,
             named == node ? "\"%.100s\"" : "the clade that begins with \"%.100s\"",
             tree->labels + tree->nodes[named].label);
    return name;
}

/* NaN stands for a length that is missing, as R writes it too. */
static bool parse_length(const word *read, double *length)
{
    if (read->length == 0 || strcmp(read->text, "NA") == 0 || strcasecmp(read->text, "NaN") == 0) {
        *length = NAN;
        return true;
    }
    return number_read_real(read->text, length);
}

/* Reads nothing, ":length" or ":support:length". */
static bool read_length(parser *self, uint32_t node)
{
    double *const length = &self->tree->nodes[node].length;
    *length = NAN;
    self->ends[node] = here(self);
    for (int fields = 0; fields < 2 && take_if(self, ':'); fields++) {
        word read;
        if (!skip_space(self) || !read_plain(self, &read)) {
            return false;
        }
        if (!parse_length(&read, length)) {
            return refuse(self, here(self), "the length of %s must be a number, not \"%.40s\"",
                          name_of(self->tree, node).text, read.text);
        }
        self->ends[node] = here(self);
        if (!skip_space(self)) {
            return false;
        }
    }
    return true;
}

static bool refuse_end(const parser *self)
{
    return refuse(self, here(self), "the tree ends with a '(' still open; it seems cut short");
}

/* Reads what follows a node's children: its label and its length. */
static bool close_node(parser *self, uint32_t node)
{
    phylogeny *const tree = self->tree;
    tree->nodes[node].end = tree->node_count;
    if (!skip_space(self)) {
        return false;
    }
    const position start = here(self);
    const bool is_quoted = source_peek(self->in) == '\'' || source_peek(self->in) == '"';
    word label;
    if (!(is_quoted ? read_quoted(self, &label) : read_plain(self, &label)) || !skip_space(self)) {
        return false;
    }
    if (!tree_validate_label(label.text, is_quoted, self->why)) {
        return refuse(self, start, "%s", self->why->detail);
    }
    if (source_peek(self->in) == SOURCE_END && node > 0) {
        return refuse_end(self);
    }
    if (label.length == 0 && phylogeny_is_tip(tree, node)) {
        return refuse(self, here(self), "a tip has no name");
    }
    return (label.length == 0 || tree_add_label(tree, label.text, &tree->nodes[node].label, self->why)) &&
           read_length(self, node);
}

/* Opens a child of `*node`, and its first children down to a tip, which it gives. */
static bool open_nodes(parser *self, uint32_t *node)
{
    phylogeny *const tree = self->tree;
    do {
        if (tree->node_count == TREE_MAX_NODES) {
            fail(self->why, FAIL_TOO_LARGE, NULL, "it has more than %d nodes", TREE_MAX_NODES);
            return false;
        }
        tree->nodes = must_grow(tree->nodes, tree->node_count, sizeof *tree->nodes);
        self->ends = must_grow(self->ends, tree->node_count, sizeof *self->ends);
        tree->nodes[tree->node_count] = (tree_node){.parent = *node};
        *node = tree->node_count++;
        if (!skip_space(self)) {
            return false;
        }
    } while (take_if(self, '('));
    return ++tree->tip_count <= TREE_MAX_TIPS ||
           fail(self->why, FAIL_TOO_LARGE, NULL, "it has more than %d tips", TREE_MAX_TIPS);
}

static bool read_nodes(parser *self)
{
    uint32_t node = 0;
    if (!open_nodes(self, &node)) {
        return false;
    }
    while (close_node(self, node)) {
        if (node == 0) {
            return true;
        }
        const uint32_t closed = node;
        const int next = source_peek(self->in);
        node = self->tree->nodes[node].parent;
        if (next == SOURCE_END || next == ';') {
            return refuse_end(self);
        }
        if (next != ',' && next != ')') {
            return refuse(self, here(self), "a ',' or ')' must follow %s, not %s",
                          name_of(self->tree, closed).text, source_name_next(self->in).text);
        }
        if (take(self) == ',' && !open_nodes(self, &node)) {
            return false;
        }
    }
    return false;
}

/* PAML begins a file with its counts of tips and of trees. */
static bool skip_counts(parser *self)
{
    source_line line;
    source_peek_line(self->in, &line);
    const char *const gap = line.text + strspn(line.text, "0123456789");
    const char *const second = gap + strspn(gap, " \t");
    if (gap > line.text && second > gap && text_has_only(second, "0123456789")) {
        source_skip_line(self->in);
        self->column = 1;
    }
    return skip_space(self);
}

static bool check_start(parser *self)
{
    if (source_peek(self->in) == '(') {
        return true;
    }
    source_line line;
    source_peek_line(self->in, &line);
    if (strncasecmp(line.text, "#NEXUS", strlen("#NEXUS")) == 0) {
        return fail(self->why, FAIL_UNSUPPORTED, NULL, "the file is NEXUS; export the tree as Newick");
    }
    if (line.text[0] == '\0') {
        return fail(self->why, FAIL_INVALID, NULL, "the file holds no tree");
    }
    return refuse(
        self, here(self),
        "a Newick tree begins with '(', not \"%.40s\"; a file must be uploaded (@FILE in gpusimctl)",
        line.text);
}

static bool check_end(parser *self)
{
    const bool has_ended = take_if(self, ';');
    if (!skip_space(self)) {
        return false;
    }
    const int next = source_peek(self->in);
    if (next == '(' && has_ended) {
        return refuse(self, here(self), "a second tree begins here, but the file may hold only one");
    }
    return next == SOURCE_END ||
           refuse(self, here(self), "%s follows the tree's end%s", source_name_next(self->in).text,
                  has_ended ? "" : "; a '(' may be missing");
}

/* Parentheses round the whole tree make nodes that have no label, and one child that is not a tip. */
static void drop_extra_parentheses(parser *self)
{
    phylogeny *const tree = self->tree;
    uint32_t root = 0;
    while (tree->nodes[root].label == 0 && tree->nodes[root + 1].end == tree->node_count &&
           !phylogeny_is_tip(tree, root + 1)) {
        root++;
    }
    tree->node_count -= root;
    for (uint32_t node = 0; root > 0 && node < tree->node_count; node++) {
        tree->nodes[node] = tree->nodes[node + root];
        tree->nodes[node].parent -= root;
        tree->nodes[node].end -= root;
        self->ends[node] = self->ends[node + root];
    }
    tree->nodes[0].parent = 0;
    tree->nodes[0].length = 0;
}

/* Counting a missing or negative length as 0. */
static double height_of(const phylogeny *tree)
{
    double *const depths = must_allocate(tree->node_count * sizeof *depths);
    double height = 0;
    for (uint32_t node = 1; node < tree->node_count; node++) {
        depths[node] = depths[tree->nodes[node].parent] + fmax(tree->nodes[node].length, 0);
        height = fmax(height, depths[node]);
    }
    free(depths);
    return height;
}

static bool refuse_missing_length(const parser *self, uint32_t node)
{
    const char *const label = self->tree->labels + self->tree->nodes[node].label;
    const bool is_like_decimals = phylogeny_is_tip(self->tree, node) && text_has_only(label, "0123456789");
    return refuse(self, self->ends[node], "%s has no length; every branch needs one, as in A:0.5%s",
                  name_of(self->tree, node).text,
                  is_like_decimals ? ", with a decimal point and no comma" : "");
}

static bool validate_lengths(const parser *self)
{
    phylogeny *const tree = self->tree;
    const double min_length = -NEGLIGIBLE_SHARE * height_of(tree);
    for (uint32_t node = 1; node < tree->node_count; node++) {
        const double length = tree->nodes[node].length;
        if (isnan(length)) {
            return refuse_missing_length(self, node);
        }
        if (length < min_length || length > MAX_BRANCH_LENGTH) {
            refuse(self, self->ends[node], "the length of %s is %s, but must be from 0 to %g",
                   name_of(tree, node).text, number_write_real(length).text, MAX_BRANCH_LENGTH);
            self->why->code = length > 0 ? FAIL_TOO_LARGE : FAIL_INVALID;
            return false;
        }
        tree->negative_count += length < 0;
        tree->most_negative = fmin(tree->most_negative, length);
        tree->nodes[node].length = length > 0 ? length : 0;
    }
    return true;
}

bool newick_read(source *in, phylogeny *tree, failure *why)
{
    parser self = {in, 1, tree, NULL, why};
    bool is_read = skip_space(&self) && skip_counts(&self) && check_start(&self) && read_nodes(&self) &&
                   check_end(&self);
    if (is_read) {
        drop_extra_parentheses(&self);
        is_read = validate_lengths(&self);
    }
    free(self.ends);
    return is_read;
}
