/* Reads one Newick tree. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

bool newick_read(source *in, phylogeny *tree, failure *why);
