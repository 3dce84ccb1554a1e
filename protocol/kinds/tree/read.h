/* Reads all of a job's files. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

/* All but `tree` may be NULL. */
typedef struct {
    const source_location *tree;
    const source_location *species;
    const source_location *taxonomy;
    const source_location *communities;
    bool prunes; /* to the species; only with them */
} phylogeny_files;

/* A failure blames the key of the file. Call phylogeny_free afterwards, either way. */
bool phylogeny_read(phylogeny *tree, const phylogeny_files *files, failure *why);
