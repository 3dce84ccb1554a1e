/*
 * A file is a series of commands, each ended by ';'. Only those that name taxa and give trees are read. The
 * last END may be missing, as it is while a chain is still running.
 */
#include "protocol/kinds/tree/nexus.h"

#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/newick.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char SIGNATURE[] = "#NEXUS";
static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

typedef enum {
    OTHER_BLOCK,
    TAXA_BLOCK,
    TREES_BLOCK
} block;

typedef struct {
    scanner *text;
    tip_register *tips;
    block current;
} nexus_reader;

bool nexus_begins(scanner *text)
{
    source_line line;
    source_peek_line(text->in, &line);
    return strncasecmp(line.text, SIGNATURE, strlen(SIGNATURE)) == 0;
}

/* Passes a word of any length, or one other character. A quote that is never closed ends with its line. */
static void skip_word(scanner *text)
{
    const int first = scanner_take(text);
    const bool is_quoted = first == '\'' || first == '"';
    if (!is_quoted && strchr("=,(", first) != NULL) {
        return;
    }
    for (int next = source_peek(text->in); next != SOURCE_END && next != '\n'; next = source_peek(text->in)) {
        if (!is_quoted && strchr(" \t[;=,(", next) != NULL) {
            return;
        }
        if (scanner_take(text) == first && is_quoted) {
            return;
        }
    }
}

/* Stops before `wanted`, before the command's ';', or at the end of the file. */
static bool skip_to(scanner *text, int wanted)
{
    for (; scanner_skip_space(text); skip_word(text)) {
        const int next = source_peek(text->in);
        if (next == wanted || next == ';' || next == SOURCE_END) {
            return true;
        }
    }
    return false;
}

static bool read_label(scanner *text, scanner_syntax syntax, const char *command, scanner_word *read)
{
    if (!scanner_read_label(text, syntax, read)) {
        return false;
    }
    if (read->length == 0) {
        return scanner_refuse(text, scanner_here(text), "%s needs a name here, not %s", command,
                              source_name_next(text->in).text);
    }
    return scanner_skip_space(text);
}

static bool add_key(const nexus_reader *self, tree_index *keys, const char *key, const char *name)
{
    phylogeny *const tree = self->tips->tree;
    if (keys->count == TREE_MAX_TIPS) {
        return fail(self->text->why, FAIL_TOO_LARGE, NULL, "it has more than %d taxa", TREE_MAX_TIPS);
    }
    uint32_t key_label = 0;
    uint32_t name_label = 0;
    if (!tree_add_label(tree, key, &key_label, self->text->why) ||
        !tree_add_label(tree, name, &name_label, self->text->why)) {
        return false;
    }
    tree_index_add(keys, tree_whole_label(tree, key_label), name_label);
    return true;
}

/* In a block with no TRANSLATE, taxa may be named by their numbers, unless some are named as numbers. */
static bool read_taxa(const nexus_reader *self)
{
    tree_index *const numbers = &self->tips->taxon_numbers;
    tree_index_free(numbers);
    bool has_numbers = false;
    while (source_peek(self->text->in) != ';') {
        scanner_word name;
        char number[16];
        snprintf(number, sizeof number, "%" PRIu32, numbers->count + 1);
        if (!scanner_read_label(self->text, SCANNER_NEXUS_TOKEN, &name)) {
            return false;
        }
        if (name.length == 0) {
            tree_index_free(numbers); /* the list is not one of plain names, so its numbers are unsure */
            return true;
        }
        if (!add_key(self, numbers, number, name.text) || !scanner_skip_space(self->text)) {
            return false;
        }
        has_numbers |= text_has_only(name.text, "0123456789");
    }
    if (has_numbers) {
        tree_index_free(numbers);
    } else {
        tree_index_sort(numbers);
    }
    return true;
}

static bool read_translation(const nexus_reader *self)
{
    scanner *const text = self->text;
    tree_index *const translation = &self->tips->translation;
    tree_index_free(translation);
    while (source_peek(text->in) != ';') {
        scanner_word key;
        scanner_word name;
        if (!read_label(text, SCANNER_NEXUS_TOKEN, "TRANSLATE", &key) ||
            !read_label(text, SCANNER_NEXUS_NAME, "TRANSLATE", &name) ||
            !add_key(self, translation, key.text, name.text)) {
            return false;
        }
        if (!scanner_take_if(text, ',') && source_peek(text->in) != ';') {
            return scanner_refuse(text, scanner_here(text), "a ',' or ';' must follow \"%.100s\", not %s",
                                  name.text, source_name_next(text->in).text);
        }
        if (!scanner_skip_space(text)) {
            return false;
        }
    }
    tree_index_sort(translation);
    const tree_name *const duplicate = tree_index_duplicate(translation);
    return duplicate == NULL || scanner_refuse(text, scanner_here(text), "TRANSLATE has \"%.100s\" twice",
                                               self->tips->tree->labels + duplicate->text.offset);
}

static bool read_tree(const nexus_reader *self)
{
    scanner *const text = self->text;
    if (!skip_to(text, '=')) {
        return false;
    }
    const bool has_name = scanner_take_if(text, '=');
    if (!scanner_skip_space(text)) {
        return false;
    }
    return has_name && source_peek(text->in) == '('
               ? newick_read_tree(text, self->tips)
               : scanner_refuse(text, scanner_here(text), "a tree is given as TREE name = (...);");
}

static bool begin_block(nexus_reader *self)
{
    scanner_word name;
    if (!scanner_read_word(self->text, SCANNER_NEXUS_TOKEN, &name)) {
        return false;
    }
    tree_index_free(&self->tips->translation);
    const bool has_trees = strcasecmp(name.text, "trees") == 0;
    self->current = has_trees ? TREES_BLOCK : strcasecmp(name.text, "taxa") == 0 ? TAXA_BLOCK : OTHER_BLOCK;
    return true;
}

static bool read_command(nexus_reader *self)
{
    scanner *const text = self->text;
    const scanner_position start = scanner_here(text);
    scanner_word command;
    if (!scanner_read_word(text, SCANNER_NEXUS_TOKEN, &command) || !scanner_skip_space(text)) {
        return false;
    }
    const char *const name = command.text;
    if (self->current == TREES_BLOCK && (strcasecmp(name, "tree") == 0 || strcasecmp(name, "utree") == 0)) {
        return read_tree(self);
    }
    bool is_read = true;
    if (strcasecmp(name, "begin") == 0) {
        is_read = begin_block(self);
    } else if (self->current == TREES_BLOCK && strcasecmp(name, "translate") == 0) {
        is_read = read_translation(self);
    } else if (self->current == TAXA_BLOCK && strcasecmp(name, "taxlabels") == 0) {
        is_read = read_taxa(self);
    } else if (self->current == TREES_BLOCK && !text_has_only(name, LETTERS)) {
        /* It may be a damaged tree, which must not be lost in silence. */
        return scanner_refuse(text, start, "\"%.40s\" is no command of a TREES block", name);
    } else if (strcasecmp(name, "end") == 0 || strcasecmp(name, "endblock") == 0) {
        self->current = OTHER_BLOCK;
    }
    if (!is_read || !skip_to(text, ';')) {
        return false;
    }
    scanner_take(text);
    return true;
}

bool nexus_read_file(scanner *text, tip_register *tips)
{
    nexus_reader self = {text, tips, OTHER_BLOCK};
    skip_word(text);
    while (scanner_skip_space(text)) {
        if (source_peek(text->in) == SOURCE_END) {
            return tips->tree->tree_count > 0 ||
                   fail(text->why, FAIL_INVALID, NULL, "the NEXUS file has no TREES block with a tree");
        }
        if (!read_command(&self)) {
            return false;
        }
    }
    return false;
}
