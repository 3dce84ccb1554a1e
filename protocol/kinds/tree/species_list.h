/* Reads a list of species to graft: a name and a clade on each line, and no header. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

/* For a phylogeny that has its trees. Gives it `rows`, and a species for each. */
bool species_list_read(source *in, phylogeny *tree, failure *why);
