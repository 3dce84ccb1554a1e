/* Reads a table of species, as V.PhyloMaker and U.PhyloMaker take it. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

/* Gives `rows` their labels, and sets `has_table`. Does neither if the file has no column headed species. */
bool species_table_read(source *in, phylogeny *tree, failure *why);
