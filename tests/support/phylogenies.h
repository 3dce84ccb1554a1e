/* Seeded random inputs for `tree`. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *newick;
    const char *species;
} random_phylogeny;

/* With some polytomies and branches of no length. The clades are of every kind, and often nested. */
random_phylogeny random_phylogeny_of(int tips, int species);

typedef struct {
    int tips;
    int trees;
    int rows; /* of the table of species: tips, new species of the tips' genera, and species of new genera */
    int sites;
    int max_site_species;
    bool has_pool;  /* the first site has every species */
    bool is_untidy; /* with small genera, tips far from their own, uneven depths and branches of no length */
} flora_shape;

typedef struct {
    const char *newick;
    const char *species;
    const char *taxonomy;
    const char *communities; /* NULL without sites */
} random_flora;

/* A megatree of families and genera, and the tables that an ecologist would bring to it. */
random_flora random_flora_of(flora_shape shape);
