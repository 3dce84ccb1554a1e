/* The input as a Newick tree, and as a list of species for a fixed one. The kernels trust what these give. */
#include "protocol/kinds/tree/phylogeny.h"
#include "protocol/kinds/tree/read.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_phylogeny(const phylogeny *tree)
{
    uint32_t tips = 0;
    REQUIRE(tree->node_count >= 2 && tree->nodes[0].end == tree->node_count);
    for (uint32_t k = 1; k < tree->node_count; k++) {
        const tree_node *const node = &tree->nodes[k];
        REQUIRE(node->parent < k && node->end > k && node->end <= tree->nodes[node->parent].end);
        REQUIRE(node->length >= 0 && node->length <= 1e30 && node->label < tree->label_bytes);
        REQUIRE(!phylogeny_is_tip(tree, k) || tree->labels[node->label] != '\0');
        REQUIRE(strchr(tree->labels + node->label, '\n') == NULL);
        tips += phylogeny_is_tip(tree, k);
    }
    REQUIRE(tips == tree->tip_count);
    for (uint32_t k = 0; k < tree->species_count; k++) {
        const tree_species *const species = &tree->species[k];
        REQUIRE(species->first > 0 && species->end <= tree->node_count &&
                tree->labels[species->label] != '\0');
        double length = 0;
        for (uint32_t node = species->first; node < species->end; node++) {
            length += tree->nodes[node].length;
        }
        REQUIRE(length > 0);
    }
}

static void check_reading(const source_location *newick, const source_location *species)
{
    phylogeny tree;
    failure why = {0};
    if (phylogeny_read(&tree, newick, species, &why)) {
        check_phylogeny(&tree);
    } else {
        require_refusal(&why);
    }
    phylogeny_free(&tree);
}

void fuzz_newick(const char *bytes, size_t length)
{
    check_reading(&(source_location){.text = bytes, .length = length}, NULL);
}

void fuzz_species(const char *bytes, size_t length)
{
    static const char NEWICK[] =
        "(((A:1,B:0)H:1,'C c':2)G:1,(D:0,E:0)F:1,(I:1)9:1,(J:1,L_a:1)9:1,(L_b:1)'9:g__K':1)R;";
    check_reading(&(source_location){.text = NEWICK, .length = strlen(NEWICK)},
                  &(source_location){.text = bytes, .length = length});
}
