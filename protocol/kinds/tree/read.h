/* Reads a job's tree and its list of species, and checks that no two tips have one name. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

/* `species` may be NULL. A failure blames the key of the file. Call phylogeny_free afterwards, either way. */
bool phylogeny_read(phylogeny *tree, const source_location *newick, const source_location *species,
                    failure *why);
