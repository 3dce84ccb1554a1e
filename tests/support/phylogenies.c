#include "tests/support/phylogenies.h"

#include "protocol/base/memory.h"
#include "tests/support/basics.h"

#include <stdio.h>

enum {
    BYTES_A_NODE = 32
};

random_phylogeny random_phylogeny_of(int tips, int species)
{
    /* Random parts are joined until one is left. Node k is named nk, and the tips come first. */
    char **const parts = kept(must_allocate((size_t)tips * sizeof *parts));
    for (int tip = 0; tip < tips; tip++) {
        parts[tip] = text_of("n%d:%g", tip, (double)random_between(1, 999) / 500);
    }
    int nodes = tips;
    for (int count = tips; count > 1; nodes++) {
        const char *children = NULL;
        for (int child = count > 2 && random_between(0, 5) == 0 ? 3 : 2; child > 0; child--) {
            char **const chosen = &parts[random_between(0, count - 1)];
            children = children != NULL ? text_of("%s,%s", children, *chosen) : *chosen;
            *chosen = parts[--count];
        }
        parts[count++] = text_of("(%s)n%d:%g", children, nodes, (double)random_between(0, 9) / 10);
    }

    char *const list = kept(must_allocate((size_t)species * BYTES_A_NODE + 1));
    char *end = list;
    for (int k = 0; k < species; k++) {
        end += sprintf(end, "s%d n%d\n", k, (int)random_between(0, nodes - 1));
    }
    return (random_phylogeny){text_of("%s;", parts[0]), list};
}
