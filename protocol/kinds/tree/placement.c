#include "protocol/kinds/tree/placement.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/clades.h"
#include "protocol/kinds/tree/labels.h"
#include "protocol/kinds/tree/strays.h"

#include <stdlib.h>
#include <string.h>

/* A row that is to be grafted. Sorting these gives the order of the species. */
typedef struct {
    uint32_t row;
    uint32_t clade;
    uint32_t genus;
    uint32_t family_size; /* in branches of the first tree; 0 unless it is placed by its family */
    uint32_t first_row;   /* of its new genus */
} placed_row;

typedef struct {
    phylogeny *tree;
    const taxonomy *known;
    clade_finder finder;
    uint32_t *clades; /* by row, once it is placed */
} placer;

static uint32_t *filled_with(uint32_t value, uint32_t count)
{
    uint32_t *const numbers = must_allocate(count * sizeof *numbers);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = value;
    }
    return numbers;
}

void placement_match_names(phylogeny *tree, const tree_index *tips)
{
    tree_index names = {.tree = tree};
    for (uint32_t row = 0; row < tree->row_count; row++) {
        tree_index_add(&names, tree_whole_label(tree, tree->rows[row].name), row);
    }
    tree_index_sort(&names);
    uint32_t *const firsts = tree_index_firsts(&names, tree->row_count);
    for (uint32_t number = 0; number < tree->row_count; number++) {
        tree_row *const row = &tree->rows[number];
        if (firsts[number] != number) {
            row->status = TREE_DUPLICATE;
        } else if ((row->tip = tree_index_owner(tips, tree->labels + row->name)) != TREE_NONE) {
            row->status = TREE_PRESENT;
        }
    }
    free(firsts);
    tree_index_free(&names);
}

static tree_text name_for(const placer *self, uint32_t number, tree_status status)
{
    const tree_row *const row = &self->tree->rows[number];
    if (status == TREE_BY_GENUS) {
        return taxonomy_genus_name(self->tree, row);
    }
    if (status == TREE_BY_CLADE) {
        return tree_whole_label(self->tree, row->clade);
    }
    const uint32_t of_genus = self->known->families[taxonomy_genus_of_row(self->known, number)];
    return tree_whole_label(self->tree, row->family != 0 ? row->family : of_genus);
}

/* Gives the status to the unplaced rows that it fits. Each name is looked up once. */
static void place_by(placer *self, tree_status status, const tree_index *groups)
{
    phylogeny *const tree = self->tree;
    tree_index names = {.tree = tree};
    for (uint32_t row = 0; row < tree->row_count; row++) {
        if (tree->rows[row].status == TREE_UNPLACED && tree->rows[row].name != 0) {
            tree_index_add(&names, name_for(self, row, status), row);
        }
    }
    tree_index_sort(&names);
    uint32_t *const firsts = tree_index_firsts(&names, tree->row_count);
    for (uint32_t i = 0; i < names.count; i++) {
        const uint32_t row = names.names[i].owner;
        const bool fits = firsts[row] == row ? clade_find(&self->finder, names.names[i].text, groups,
                                                          &self->clades[row]) == CLADE_FOUND
                                             : tree->rows[firsts[row]].status == status;
        if (fits) {
            tree->rows[row].status = status;
            self->clades[row] = self->clades[firsts[row]];
        }
    }
    free(firsts);
    tree_index_free(&names);
}

static tree_index tips_by_family(const taxonomy *known)
{
    tree_index families = {.tree = known->tree};
    for (uint32_t tip = 0; tip < known->tree->tip_count; tip++) {
        tree_index_add(&families, tree_whole_label(known->tree, known->families[known->genus_of[tip]]), tip);
    }
    tree_index_sort(&families);
    return families;
}

static void place_rows(placer *self)
{
    tree_index genera = tree_index_of_tips(self->tree, tree_first_word);
    place_by(self, TREE_BY_CLADE, &genera);
    place_by(self, TREE_BY_GENUS, &genera);
    tree_index_free(&genera);
    tree_index families = tips_by_family(self->known);
    self->finder.classified_before = strays_count_classified(self->tree, &families);
    place_by(self, TREE_BY_FAMILY, &families);
    tree_index_free(&families);
}

static int compare_placed(const void *one, const void *other)
{
    const placed_row *const first = one;
    const placed_row *const second = other;
    if (first->family_size != second->family_size) {
        return (int)first->family_size - (int)second->family_size;
    }
    if (first->family_size > 0 && first->clade != second->clade) {
        return (int)first->clade - (int)second->clade;
    }
    return first->first_row != second->first_row ? (int)first->first_row - (int)second->first_row
                                                 : (int)first->row - (int)second->row;
}

static int compare_by_genus(const void *one, const void *other)
{
    const placed_row *const first = one;
    const placed_row *const second = other;
    if (first->clade != second->clade) {
        return (int)first->clade - (int)second->clade;
    }
    return first->genus != second->genus ? (int)first->genus - (int)second->genus
                                         : (int)first->row - (int)second->row;
}

/* Namesakes in different families, such as a survey's rows of "Indet", are different genera. */
static void find_first_rows(placed_row *placed, uint32_t count)
{
    qsort(placed, count, sizeof *placed, compare_by_genus);
    for (uint32_t i = 1; i < count; i++) {
        const placed_row *const before = &placed[i - 1];
        if (placed[i].family_size > 0 && placed[i].clade == before->clade &&
            placed[i].genus == before->genus) {
            placed[i].first_row = before->first_row;
        }
    }
}

/* Sets `species_count`. */
static placed_row *sort_placed_rows(const placer *self)
{
    phylogeny *const tree = self->tree;
    placed_row *const placed = must_allocate(tree->row_count * sizeof *placed);
    for (uint32_t row = 0; row < tree->row_count; row++) {
        const tree_status status = tree->rows[row].status;
        if (status == TREE_BY_CLADE || status == TREE_BY_GENUS || status == TREE_BY_FAMILY) {
            const uint32_t clade = self->clades[row];
            const tree_range branches = tree->clades[(size_t)clade * tree->tree_count];
            placed[tree->species_count++] = (placed_row){
                .row = row,
                .clade = clade,
                .genus = taxonomy_genus_of_row(self->known, row),
                .family_size = status == TREE_BY_FAMILY ? branches.end - branches.first : 0,
                .first_row = row,
            };
        }
    }
    find_first_rows(placed, tree->species_count);
    qsort(placed, tree->species_count, sizeof *placed, compare_placed);
    return placed;
}

/* With underscores, as R's packages name tips. Newick would have to quote a space. */
static bool add_species(phylogeny *tree, const placed_row *placed, failure *why)
{
    tree->species = must_allocate(tree->species_count * sizeof *tree->species);
    for (uint32_t species = 0; species < tree->species_count; species++) {
        tree_row *const row = &tree->rows[placed[species].row];
        char name[TREE_MAX_LABEL_LENGTH + 1];
        memcpy(name, tree->labels + row->name, strlen(tree->labels + row->name) + 1);
        tree_join_words(name);
        row->tip = tree->tip_count + species;
        tree->species[species].clade = placed[species].clade;
        if (!tree_add_label(tree, name, &tree->species[species].label, why)) {
            return false;
        }
    }
    return true;
}

static void add_new_genera(phylogeny *tree, const placed_row *placed)
{
    tree_new_genus *const genera = tree->new_genera = must_allocate(tree->species_count * sizeof *genera);
    uint32_t count = 0;
    for (uint32_t species = 0; species < tree->species_count; species++) {
        if (placed[species].family_size == 0) {
            continue;
        }
        if (placed[species].row == placed[species].first_row) {
            const bool shares_family = count > 0 && placed[species].clade == placed[species - 1].clade;
            genera[count].species.first = species;
            genera[count].family.first = shares_family ? genera[count - 1].family.first : count;
            count++;
        }
        genera[count - 1].species.end = species + 1;
    }
    for (uint32_t genus = count; genus-- > 0;) {
        const bool is_last = genus + 1 == count || genera[genus + 1].family.first > genus;
        genera[genus].family.end = is_last ? genus + 1 : genera[genus + 1].family.end;
    }
    tree->new_genus_count = count;
}

static uint32_t number_genus(phylogeny *tree, uint32_t *number)
{
    *number = *number != TREE_NONE ? *number : tree->genus_count++;
    return *number;
}

/* From 0, with the species' genera first. A new genus is apart from any namesake that has a clade. */
static void number_genera(const taxonomy *known, const placed_row *placed)
{
    phylogeny *const tree = known->tree;
    uint32_t *const numbers = filled_with(TREE_NONE, tree->tip_count + tree->row_count);
    for (uint32_t species = 0; species < tree->species_count; species++) {
        const placed_row *const row = &placed[species];
        if (row->family_size == 0) {
            tree->species[species].genus = number_genus(tree, &numbers[row->genus]);
        } else {
            tree->genus_count += row->row == row->first_row;
            tree->species[species].genus = tree->genus_count - 1;
        }
    }
    tree->grafted_genus_count = tree->genus_count;
    tree->tip_genera = must_allocate(tree->tip_count * sizeof *tree->tip_genera);
    for (uint32_t tip = 0; tip < tree->tip_count; tip++) {
        tree->tip_genera[tip] = number_genus(tree, &numbers[known->genus_of[tip]]);
    }
    free(numbers);
}

bool placement_place(const taxonomy *known, failure *why)
{
    phylogeny *const tree = known->tree;
    placer self = {.tree = tree, .known = known, .clades = filled_with(TREE_NONE, tree->row_count)};
    bool ok = clade_finder_open(&self.finder, tree, true, why);
    if (ok) {
        place_rows(&self);
        placed_row *const placed = sort_placed_rows(&self);
        ok = add_species(tree, placed, why);
        add_new_genera(tree, placed);
        number_genera(known, placed);
        free(placed);
    }
    clade_finder_free(&self.finder);
    free(self.clades);
    return ok;
}
