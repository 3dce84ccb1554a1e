/* The names of nodes, species and sites. */
#pragma once

#include "protocol/kinds/tree/phylogeny.h"

/* Gives its offset in `labels`, which may move. An empty label is 0. */
bool tree_add_label(phylogeny *tree, const char *label, uint32_t *offset, failure *why);

/*
 * For a name that may be written out. Fails, naming the character, unless it is UTF-8 with no control
 * character; or if it is too long, or is not quoted and begins with a curled quote.
 */
bool tree_validate_label(const char *label, bool was_quoted, failure *why);

/* As when a word processor has replaced plain ones. */
bool tree_begins_with_curled_quote(const char *label);
