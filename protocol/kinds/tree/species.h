/* Reads the list of species to graft: a name and a clade on each line. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

/* For a tree that has its nodes. */
bool species_read(source *in, phylogeny *tree, failure *why);
