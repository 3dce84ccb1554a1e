/* Reads one Newick tree. The open nodes are found through their parents, so depth costs no stack. */
#include "protocol/memory.h"
#include "protocol/number.h"
#include "protocol/text.h"
#include "protocol/tree/readers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_LABEL = 4000
};

/* So that every distance fits a float. */
static const double LONGEST_BRANCH = 1e30;

typedef struct {
    source *in;
    int64_t column; /* of the next character, from 1 */
    phylogeny *tree;
    failure *why;
} parser;

typedef struct {
    char text[LONGEST_LABEL + 1];
    size_t length;
} word;

static bool refuse(const parser *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

static bool refuse(const parser *self, const char *format, ...)
{
    char fault[sizeof self->why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return fail(self->why, FAIL_INVALID, NULL, "line %" PRId64 ", column %" PRId64 ": %s", self->in->line,
                self->column, fault);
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
        if (open == 0 && next != '[' && next != ' ' && next != '\t' && next != '\n') {
            return true;
        }
        if (next == SOURCE_END) {
            return refuse(self, "the comment that opens on line %" PRId64 " has no ']'", opened_on);
        }
        opened_on = open == 0 ? self->in->line : opened_on;
        open += (next == '[') - (next == ']');
    }
}

static bool append(parser *self, word *read)
{
    if (read->length == LONGEST_LABEL) {
        return refuse(self, "a label may have at most %d bytes", LONGEST_LABEL);
    }
    read->text[read->length++] = (char)take(self);
    return true;
}

static bool read_quoted(parser *self, word *read)
{
    while (!take_if(self, '\'') || source_peek(self->in) == '\'') {
        if (source_peek(self->in) < ' ') {
            return refuse(self, "the label '%.*s has no closing apostrophe on its line",
                          read->length < 60 ? (int)read->length : 60, read->text);
        }
        if (!append(self, read)) {
            return false;
        }
    }
    read->text[read->length] = '\0';
    return true;
}

/* Spaces within it are its own. */
static bool read_plain(parser *self, word *read)
{
    for (int next = source_peek(self->in); next >= ' ' && strchr("()[]:;,", next) == NULL;
         next = source_peek(self->in)) {
        if (!append(self, read)) {
            return false;
        }
    }
    while (read->length > 0 && read->text[read->length - 1] == ' ') {
        read->length--;
    }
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

static bool read_length(parser *self, uint32_t node)
{
    word read;
    read.length = 0;
    if (take_if(self, ':') && (!skip_space(self) || !read_plain(self, &read))) {
        return false;
    }
    double length = 0;
    if (read.length > 0 && !number_read_real(read.text, &length)) {
        return refuse(self, "the length of %s must be a number, not \"%.40s\"",
                      name_of(self->tree, node).text, read.text);
    }
    if (node == 0) {
        return true;
    }
    if (read.length == 0) {
        return refuse(self, "%s has no length; every branch needs one, as in A:0.5",
                      name_of(self->tree, node).text);
    }
    self->tree->nodes[node].length = length;
    return (length >= 0 && length <= LONGEST_BRANCH) ||
           refuse(self, "the length of %s is %.40s, but must be from 0 to %g", name_of(self->tree, node).text,
                  read.text, LONGEST_BRANCH);
}

static bool refuse_end(const parser *self)
{
    return refuse(self, "the tree ends with a '(' still open; it seems cut short");
}

/* Reads what follows a node's children: its label and its length. */
static bool close_node(parser *self, uint32_t node)
{
    phylogeny *const tree = self->tree;
    tree->nodes[node].end = tree->node_count;
    word label;
    label.length = 0;
    if (!skip_space(self) || !(take_if(self, '\'') ? read_quoted(self, &label) : read_plain(self, &label)) ||
        !skip_space(self)) {
        return false;
    }
    if (source_peek(self->in) == SOURCE_END && node > 0) {
        return refuse_end(self);
    }
    if (label.length == 0 && phylogeny_is_tip(tree, node)) {
        return refuse(self, "a tip has no name");
    }
    return (label.length == 0 || tree_add_label(tree, label.text, &tree->nodes[node].label, self->why)) &&
           read_length(self, node) && skip_space(self);
}

/* Opens a child of `*node`, and its first children down to a tip, which it gives. */
static bool open_nodes(parser *self, uint32_t *node)
{
    phylogeny *const tree = self->tree;
    do {
        if (tree->node_count == TREE_MOST_NODES) {
            return fail(self->why, FAIL_TOO_LARGE, NULL, "it has more than %d nodes", TREE_MOST_NODES);
        }
        tree->nodes = must_grow(tree->nodes, tree->node_count, sizeof *tree->nodes);
        tree->nodes[tree->node_count] = (tree_node){.parent = *node};
        *node = tree->node_count++;
        if (!skip_space(self)) {
            return false;
        }
    } while (take_if(self, '('));
    return ++tree->tip_count <= TREE_MOST_TIPS ||
           fail(self->why, FAIL_TOO_LARGE, NULL, "it has more than %d tips", TREE_MOST_TIPS);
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
            return refuse(self, "a ',' or ')' must follow %s, not %s", name_of(self->tree, closed).text,
                          phrase_of_byte(next).text);
        }
        if (take(self) == ',' && !open_nodes(self, &node)) {
            return false;
        }
    }
    return false;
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
        self, "a Newick tree begins with '(', not \"%.40s\"; a file must be uploaded (@FILE in gpusimctl)",
        line.text);
}

bool newick_read(source *in, phylogeny *tree, failure *why)
{
    parser self = {in, 1, tree, why};
    if (!skip_space(&self) || !check_start(&self) || !read_nodes(&self)) {
        return false;
    }
    const bool has_ended = take_if(&self, ';');
    if (!skip_space(&self)) {
        return false;
    }
    const int next = source_peek(in);
    if (next == '(' && has_ended) {
        return refuse(&self, "a second tree begins here, but the file may hold only one");
    }
    return next == SOURCE_END ||
           refuse(&self, "%s follows the tree's end; a '(' may be missing", phrase_of_byte(next).text);
}
