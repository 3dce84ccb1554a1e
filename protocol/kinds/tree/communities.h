/* Reads a table of sites by species, as picante takes it. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

/* For a phylogeny that knows its kept tips. */
bool communities_read(source *in, phylogeny *tree, failure *why);
