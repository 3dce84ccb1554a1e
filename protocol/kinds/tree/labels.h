/* The names of nodes and species. */
#pragma once

#include "protocol/kinds/tree/phylogeny.h"

/* Gives its offset in `labels`. */
bool tree_add_label(phylogeny *tree, const char *label, uint32_t *offset, failure *why);

/* Fails, naming the character, if a label is not plain UTF-8, or a word processor has curled its quotes. */
bool tree_validate_label(const char *label, bool was_quoted, failure *why);
