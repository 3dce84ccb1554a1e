#include "protocol/kinds/tree/read.h"

#include "protocol/kinds/tree/index.h"
#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/newick.h"
#include "protocol/kinds/tree/species.h"

#include <inttypes.h>
#include <stdlib.h>

static bool refuse_duplicate(const phylogeny *tree, const tree_name *first, failure *why)
{
    const char *const label = tree->labels + first[1].label;
    if (first[1].owner < tree->node_count) {
        return fail(why, FAIL_INVALID, "tree", "tree: two tips are named \"%.100s\"", label);
    }
    const uint32_t line = tree->species[first[1].owner - tree->node_count].line;
    if (first->owner < tree->node_count) {
        return fail(why, FAIL_INVALID, "species", "species: line %" PRIu32 ": \"%.100s\" is already a tip",
                    line, label);
    }
    return fail(why, FAIL_INVALID, "species",
                "species: line %" PRIu32 ": \"%.100s\" is also on line %" PRIu32, line, label,
                tree->species[first->owner - tree->node_count].line);
}

static bool check_tips_are_unique(const phylogeny *tree, failure *why)
{
    const tree_index index = tree_index_of(tree, TREE_TIPS_AND_SPECIES);
    const tree_name *const duplicate = tree_index_duplicate(&index);
    const bool ok = duplicate == NULL || refuse_duplicate(tree, duplicate, why);
    free(index.names);
    return ok;
}

static bool read_file(const source_location *location, bool (*read)(source *, phylogeny *, failure *),
                      phylogeny *tree, failure *why)
{
    source in;
    if (!source_open(&in, location, why)) {
        return false;
    }
    const bool was_read = read(&in, tree, why);
    return source_close(&in, why) && was_read;
}

bool phylogeny_read(phylogeny *tree, const source_location *newick, const source_location *species,
                    failure *why)
{
    *tree = (phylogeny){0};
    uint32_t none = 0;
    if (!tree_add_label(tree, "", &none, why) || !read_file(newick, newick_read, tree, why)) {
        return blame_within(why, "tree");
    }
    if (species != NULL && !read_file(species, species_read, tree, why)) {
        return blame_within(why, "species");
    }
    return check_tips_are_unique(tree, why);
}
