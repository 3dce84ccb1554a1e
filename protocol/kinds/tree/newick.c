/* The nodes that are still open are found through their parents, so depth costs no stack. */
#include "protocol/kinds/tree/newick.h"

#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/kinds/tree/labels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* So that every distance fits a float. */
static const double MAX_BRANCH_LENGTH = 1e30;

/* Neighbour joining and rounding leave lengths just below 0. This share of the tree's height counts as 0. */
static const double NEGLIGIBLE_SHARE = 1e-4;

typedef struct {
    scanner *text;
    tip_register *tips;
    phylogeny *tree;
    uint32_t root;
    /* Of each node's text, from the root's: lengths are validated once the root and the height are known. */
    scanner_position *ends;
} parser;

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
static bool parse_length(const scanner_word *read, double *length)
{
    if (number_read_real(read->text, length)) {
        return true;
    }
    *length = NAN;
    return read->length == 0 || strcmp(read->text, "NA") == 0 || strcasecmp(read->text, "NaN") == 0;
}

/* Reads nothing, ":length" or ":support:length". */
static bool read_length(parser *self, uint32_t node)
{
    scanner *const text = self->text;
    double *const length = &self->tree->nodes[node].length;
    *length = NAN;
    self->ends[node - self->root] = scanner_here(text);
    for (int fields = 0; fields < 2 && scanner_take_if(text, ':'); fields++) {
        scanner_word read;
        if (!scanner_skip_space(text) || !scanner_read_word(text, SCANNER_NEWICK_LABEL, &read)) {
            return false;
        }
        if (!parse_length(&read, length)) {
            return scanner_refuse(text, scanner_here(text),
                                  "the length of %s must be a number, not \"%.40s\"",
                                  name_of(self->tree, node).text, read.text);
        }
        self->ends[node - self->root] = scanner_here(text);
        if (!scanner_skip_space(text)) {
            return false;
        }
    }
    return true;
}

static bool refuse_end(const scanner *text)
{
    return scanner_refuse(text, scanner_here(text),
                          "the tree ends with a '(' still open; it seems cut short");
}

/* Reads what follows a node's children: its label and its length. */
static bool close_node(parser *self, uint32_t node)
{
    scanner *const text = self->text;
    phylogeny *const tree = self->tree;
    tree->nodes[node].end = tree->node_count;
    if (!scanner_skip_space(text)) {
        return false;
    }
    const scanner_position start = scanner_here(text);
    scanner_word label;
    if (!scanner_read_label(text, SCANNER_NEWICK_LABEL, &label) || !scanner_skip_space(text)) {
        return false;
    }
    if (source_peek(text->in) == SOURCE_END && node > self->root) {
        return refuse_end(text);
    }
    if (label.length == 0 && phylogeny_is_tip(tree, node)) {
        return scanner_refuse(text, scanner_here(text), "a tip has no name");
    }
    const bool is_named = phylogeny_is_tip(tree, node)
                              ? tip_register_name(self->tips, label.text, &tree->nodes[node], text->why)
                              : tree_add_label(tree, label.text, &tree->nodes[node].label, text->why);
    return is_named ? read_length(self, node) : scanner_blame(text, start);
}

/* Opens a child of `*node`, and its first children down to a tip, which it gives. */
static bool open_nodes(parser *self, uint32_t *node)
{
    phylogeny *const tree = self->tree;
    do {
        if (tree->node_count - self->root == TREE_MAX_NODES || tree->node_count == TREE_MAX_NODES_IN_ALL) {
            fail(self->text->why, FAIL_TOO_LARGE, NULL, "a tree may have %d nodes, and the file %d in all",
                 TREE_MAX_NODES, TREE_MAX_NODES_IN_ALL);
            return false;
        }
        tree->nodes = must_grow(tree->nodes, tree->node_count, sizeof *tree->nodes);
        self->ends = must_grow(self->ends, tree->node_count - self->root, sizeof *self->ends);
        tree->nodes[tree->node_count] = (tree_node){.parent = *node};
        *node = tree->node_count++;
        if (!scanner_skip_space(self->text)) {
            return false;
        }
    } while (scanner_take_if(self->text, '('));
    return true;
}

static bool read_nodes(parser *self)
{
    scanner *const text = self->text;
    uint32_t node = self->root;
    if (!open_nodes(self, &node)) {
        return false;
    }
    while (close_node(self, node)) {
        if (node == self->root) {
            return true;
        }
        const uint32_t closed = node;
        const int next = source_peek(text->in);
        node = self->tree->nodes[node].parent;
        if (next == SOURCE_END || next == ';') {
            return refuse_end(text);
        }
        if (next != ',' && next != ')') {
            return scanner_refuse(text, scanner_here(text), "a ',' or ')' must follow %s, not %s",
                                  name_of(self->tree, closed).text, source_name_next(text->in).text);
        }
        if (scanner_take(text) == ',' && !open_nodes(self, &node)) {
            return false;
        }
    }
    return false;
}

static bool read_end(scanner *text)
{
    const int next = source_peek(text->in);
    return scanner_take_if(text, ';') || next == SOURCE_END ||
           scanner_refuse(text, scanner_here(text), "%s follows the tree's end; a %s may be missing",
                          source_name_next(text->in).text, next == '(' ? "';'" : "'('");
}

/* Parentheses round the whole tree make nodes that have no label, and one child that is not a tip. */
static void drop_extra_parentheses(parser *self)
{
    phylogeny *const tree = self->tree;
    uint32_t root = self->root;
    while (tree->nodes[root].label == 0 && tree->nodes[root + 1].end == tree->node_count &&
           !phylogeny_is_tip(tree, root + 1)) {
        root++;
    }
    const uint32_t dropped = root - self->root;
    tree->node_count -= dropped;
    for (uint32_t node = self->root; dropped > 0 && node < tree->node_count; node++) {
        tree->nodes[node] = tree->nodes[node + dropped];
        tree->nodes[node].parent -= dropped;
        tree->nodes[node].end -= dropped;
        self->ends[node - self->root] = self->ends[node + dropped - self->root];
    }
    tree->nodes[self->root].parent = self->root;
    tree->nodes[self->root].length = 0;
}

/* Counting a missing or negative length as 0. */
static double height_of(const phylogeny *tree, uint32_t root)
{
    double *const depths = must_allocate((tree->node_count - root) * sizeof *depths);
    double height = 0;
    for (uint32_t node = root + 1; node < tree->node_count; node++) {
        const double length = tree->nodes[node].length;
        const double depth = depths[tree->nodes[node].parent - root] + (length > 0 ? length : 0);
        depths[node - root] = depth;
        height = depth > height ? depth : height;
    }
    free(depths);
    return height;
}

static bool refuse_missing_length(const parser *self, uint32_t node)
{
    const char *const label = self->tree->labels + self->tree->nodes[node].label;
    const bool is_like_decimals = phylogeny_is_tip(self->tree, node) && text_has_only(label, "0123456789");
    return scanner_refuse(
        self->text, self->ends[node - self->root], "%s has no length; every branch needs one, as in A:0.5%s",
        name_of(self->tree, node).text, is_like_decimals ? ", with a decimal point and no comma" : "");
}

static bool validate_lengths(const parser *self)
{
    phylogeny *const tree = self->tree;
    const double min_length = -NEGLIGIBLE_SHARE * height_of(tree, self->root);
    for (uint32_t node = self->root + 1; node < tree->node_count; node++) {
        const double length = tree->nodes[node].length;
        if (isnan(length)) {
            return refuse_missing_length(self, node);
        }
        if (length < min_length || length > MAX_BRANCH_LENGTH) {
            fail(self->text->why, length > 0 ? FAIL_TOO_LARGE : FAIL_INVALID, NULL,
                 "the length of %s is %s, but must be from 0 to %g", name_of(tree, node).text,
                 number_write_real(length).text, MAX_BRANCH_LENGTH);
            return scanner_blame(self->text, self->ends[node - self->root]);
        }
        if (length < 0) {
            tree->negative_count++;
            tree->most_negative = fmin(tree->most_negative, length);
        }
        tree->nodes[node].length = length > 0 ? length : 0;
    }
    return true;
}

bool newick_read_tree(scanner *text, tip_register *tips)
{
    parser self = {text, tips, tips->tree, tips->tree->node_count, NULL};
    const scanner_position start = scanner_here(text);
    bool is_read = read_nodes(&self) && read_end(text);
    if (is_read) {
        drop_extra_parentheses(&self);
        is_read = validate_lengths(&self) &&
                  (tip_register_end_tree(tips, self.root, text->why) || scanner_blame(text, start));
    }
    free(self.ends);
    return is_read;
}

/* PAML begins a file with its counts of tips and of trees. */
static bool skip_counts(scanner *text)
{
    source_line line;
    source_peek_line(text->in, &line);
    const char *const gap = line.text + strspn(line.text, "0123456789");
    const char *const second = gap + strspn(gap, " \t");
    if (gap > line.text && second > gap && text_has_only(second, "0123456789")) {
        source_skip_line(text->in);
        text->column = 1;
    }
    return scanner_skip_space(text);
}

static bool check_start(scanner *text)
{
    if (source_peek(text->in) == '(') {
        return true;
    }
    source_line line;
    source_peek_line(text->in, &line);
    if (line.text[0] == '\0') {
        return fail(text->why, FAIL_INVALID, NULL, "the file holds no tree");
    }
    return scanner_refuse(text, scanner_here(text),
                          "Newick begins with '(' and NEXUS with #NEXUS, not \"%.40s\"; a file must be "
                          "uploaded (@FILE in gpusimctl)",
                          line.text);
}

bool newick_read_file(scanner *text, tip_register *tips)
{
    if (!skip_counts(text) || !check_start(text)) {
        return false;
    }
    while (source_peek(text->in) == '(') {
        if (!newick_read_tree(text, tips) || !scanner_skip_space(text)) {
            return false;
        }
    }
    return source_peek(text->in) == SOURCE_END ||
           scanner_refuse(text, scanner_here(text), "%s follows the tree's end",
                          source_name_next(text->in).text);
}
