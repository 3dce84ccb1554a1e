/* Seeded random inputs for `tree`. */
#pragma once

typedef struct {
    const char *newick;
    const char *species;
} random_phylogeny;

/* With some polytomies and branches of no length. The clades are of every kind, and often nested. */
random_phylogeny random_phylogeny_of(int tips, int species);
