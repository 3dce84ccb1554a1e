/* Which genus each tip and each row of a species table is in, and which family each genus. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/index.h"

/* The owners here are the trees' tips and then the rows. A genus has the number of its first owner. */
typedef struct {
    phylogeny *tree;
    tree_index genera;
    uint32_t *genus_of; /* by owner */
    uint32_t *families; /* labels, by genus; 0 where unknown */
} taxonomy;

/* From the names and the table alone, for rows that know whether they are present. */
taxonomy taxonomy_of(phylogeny *tree);
void taxonomy_free(taxonomy *known);

/* Reads a table of genera and families, for the genera that have none yet. */
bool taxonomy_read(source *in, taxonomy *known, failure *why);

/* What the row gives, else the first word of its name. */
tree_text taxonomy_genus_name(const phylogeny *tree, const tree_row *row);

static inline uint32_t taxonomy_genus_of_row(const taxonomy *known, uint32_t row)
{
    return known->genus_of[known->tree->tip_count + row];
}
