#include "protocol/kinds/tree/phylogeny.h"

#include <stdlib.h>

void phylogeny_free(phylogeny *tree)
{
    free(tree->nodes);
    free(tree->species);
    free(tree->labels);
    *tree = (phylogeny){0};
}
