/* The input as each of `tree`'s files, beside fixed ones for the others. The kernels trust what these give.
 */
#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/read.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const char TREES[] =
    "(((A:1,B:0)H:1,'C c':2)G:1,(D:0,E:0)F:1,(I:1)9:1,(J:1,L_a:1)9:1,(L_b:1)'9:g__K':1)R;"
    "((A:1,L_a:1,(D:1,E:0)F:0)G:1,(B:1,'C c':2)H:1,I:1,J:0,L_b:1)R;";
static const char TABLE[] = "species,family\nA\nL c\nM a,H\nM b\nN a\nO a,Oaceae\nC c\n";

/* So that it can be written out, and read back. */
static bool is_fit_to_write(const phylogeny *tree, uint32_t label)
{
    return label < tree->label_bytes && tree_validate_label(tree->labels + label, true, &(failure){0});
}

static void check_tree(const phylogeny *tree, uint32_t which)
{
    const uint32_t root = tree->roots[which];
    uint32_t tips = 0;
    REQUIRE(tree->nodes[root].parent == root && tree->nodes[root].end == tree->roots[which + 1]);
    for (uint32_t k = root + 1; k < tree->roots[which + 1]; k++) {
        const tree_node *const node = &tree->nodes[k];
        REQUIRE(node->parent >= root && node->parent < k && node->end > k &&
                node->end <= tree->nodes[node->parent].end);
        REQUIRE(node->length >= 0 && node->length <= 1e30 && is_fit_to_write(tree, node->label));
        REQUIRE(!phylogeny_is_tip(tree, k) ||
                (node->label != 0 && phylogeny_tip_node(tree, which, node->tip) == k));
        tips += phylogeny_is_tip(tree, k);
    }
    REQUIRE(tips > 0 && tips == tree->tip_count);
    for (uint32_t k = 0; k < tree->species_count; k++) {
        const tree_range clade = phylogeny_clade(tree, which, k);
        REQUIRE(clade.first > root && clade.end <= tree->roots[which + 1]);
        double length = 0;
        for (uint32_t node = clade.first; node < clade.end; node++) {
            length += tree->nodes[node].length;
        }
        REQUIRE(length > 0);
    }
}

static void check_species(const phylogeny *tree)
{
    for (uint32_t k = 0; k < tree->species_count; k++) {
        REQUIRE(tree->species[k].label != 0 && is_fit_to_write(tree, tree->species[k].label));
        REQUIRE(!tree->has_table || tree->species[k].genus < tree->grafted_genus_count);
    }
    REQUIRE(tree->grafted_genus_count <= tree->species_count);
    for (uint32_t k = 0; k < tree->new_genus_count; k++) {
        const tree_new_genus genus = tree->new_genera[k];
        const bool is_last = k + 1 == tree->new_genus_count;
        REQUIRE(genus.species.end == (is_last ? tree->species_count : tree->new_genera[k + 1].species.first));
        REQUIRE(genus.species.first < genus.species.end && genus.family.first <= k && k < genus.family.end);
        REQUIRE(tree->species[genus.species.end - 1].clade ==
                tree->species[tree->new_genera[genus.family.first].species.first].clade);
    }
    REQUIRE(tree->kept_count > 0 && tree->kept_count >= tree->species_count);
    for (uint32_t k = 0; k < tree->kept_count; k++) {
        REQUIRE(tree->listed[k] < tree->kept_count && (k == 0 || tree->kept[k - 1] < tree->kept[k]));
    }
}

static void check_sites(const phylogeny *tree)
{
    const tree_communities *const sites = &tree->communities;
    for (uint32_t site = 0; site < sites->count; site++) {
        REQUIRE(is_fit_to_write(tree, sites->names[site]));
        for (uint32_t member = sites->starts[site]; member < sites->starts[site + 1]; member++) {
            REQUIRE(sites->members[member] < tree->kept_count);
            for (uint32_t earlier = sites->starts[site]; earlier < member; earlier++) {
                REQUIRE(sites->members[earlier] != sites->members[member]);
            }
        }
    }
}

static void check_reading(phylogeny_files files)
{
    phylogeny tree;
    failure why = {0};
    if (phylogeny_read(&tree, &files, &why)) {
        for (uint32_t which = 0; which < tree.tree_count; which++) {
            check_tree(&tree, which);
        }
        check_species(&tree);
        check_sites(&tree);
    } else {
        require_refusal(&why);
    }
    phylogeny_free(&tree);
}

static const source_location FIXED_TREES = {.text = TREES, .length = sizeof TREES - 1};
static const source_location FIXED_TABLE = {.text = TABLE, .length = sizeof TABLE - 1};

/* Or NEXUS. */
void fuzz_newick(const char *bytes, size_t length)
{
    const source_location input = {.text = bytes, .length = length};
    check_reading((phylogeny_files){.tree = &input});
    check_reading((phylogeny_files){.tree = &input, .species = &FIXED_TABLE});
}

/* A list or a table. */
void fuzz_species(const char *bytes, size_t length)
{
    const source_location input = {.text = bytes, .length = length};
    check_reading((phylogeny_files){.tree = &FIXED_TREES, .species = &input, .prunes = length % 2 == 0});
}

void fuzz_taxonomy(const char *bytes, size_t length)
{
    const source_location input = {.text = bytes, .length = length};
    check_reading((phylogeny_files){.tree = &FIXED_TREES, .species = &FIXED_TABLE, .taxonomy = &input});
}

void fuzz_communities(const char *bytes, size_t length)
{
    const source_location input = {.text = bytes, .length = length};
    check_reading((phylogeny_files){
        .tree = &FIXED_TREES, .species = &FIXED_TABLE, .communities = &input, .prunes = length % 2 == 0});
}
