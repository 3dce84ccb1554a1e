#include "protocol/kinds/tree/communities.h"

#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/formats/table.h"
#include "protocol/kinds/tree/index.h"
#include "protocol/kinds/tree/labels.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint32_t heading; /* a label */
    uint32_t kept;    /* its place among the kept tips, or TREE_NONE */
    bool is_counted;  /* as unknown */
} species_column;

typedef struct {
    table *file;
    phylogeny *tree;
    species_column *columns;
    int width;           /* up to the last heading */
    uint32_t *last_site; /* by kept tip, from 1: two columns may name one species */
    uint32_t member_count;
    failure *why;
} site_reader;

/* R's read.csv does this to a header unless told not to. Leaving such species out would empty every site. */
static bool check_for_dots(const site_reader *self, const tree_index *tips, const char *heading)
{
    char *const spaced = must_copy(heading);
    text_replace_all(spaced, '.', ' ');
    const bool is_mangled = tree_index_owner(tips, spaced) != TREE_NONE;
    free(spaced);
    return !is_mangled || fail(self->why, FAIL_INVALID, NULL,
                               "\"%.100s\" has dots where its tip has spaces; in R, read the table with "
                               "check.names = FALSE",
                               heading);
}

static bool read_header(site_reader *self)
{
    phylogeny *const tree = self->tree;
    tree_index tips = {.tree = tree};
    for (uint32_t kept = 0; kept < tree->kept_count; kept++) {
        tree_index_add(&tips, tree_whole_label(tree, phylogeny_tip_label(tree, tree->kept[kept])), kept);
    }
    tree_index_sort(&tips);
    bool ok = tree_index_owner(&tips, table_cell(self->file, 0)) == TREE_NONE ||
              fail(self->why, FAIL_INVALID, NULL,
                   "the first column must name the sites, but the species \"%.100s\" heads it",
                   table_cell(self->file, 0));
    for (int column = 1; ok && column < table_width(self->file); column++) {
        const char *const heading = table_cell(self->file, column);
        self->columns[column].kept = tree_index_owner(&tips, heading);
        self->width = *heading != '\0' ? column + 1 : self->width;
        ok = tree_validate_label(heading, true, self->why) &&
             (self->columns[column].kept != TREE_NONE || check_for_dots(self, &tips, heading)) &&
             tree_add_label(tree, heading, &self->columns[column].heading, self->why);
    }
    tree_index_free(&tips);
    return ok &&
           (self->width > 0 || fail(self->why, FAIL_INVALID, NULL,
                                    "the first row must name the species, after a column for the sites, "
                                    "but has only \"%.40s\"",
                                    table_cell(self->file, 0)));
}

/*
 * Only the sign matters, so a decimal comma, a mark between thousands and a percent sign are just dropped.
 * R writes a logical matrix as TRUE and FALSE.
 */
static bool parse_presence(const char *cell, bool *is_present)
{
    if (cell[0] == '\0' || (cell[0] == '0' && cell[1] == '\0') || strcasecmp(cell, "FALSE") == 0) {
        *is_present = false;
        return true;
    }
    if (strcasecmp(cell, "TRUE") == 0) {
        *is_present = true;
        return true;
    }
    char digits[64];
    size_t length = 0;
    for (; *cell != '\0' && length + 1 < sizeof digits; cell++) {
        if (strchr(",.%", *cell) == NULL) {
            digits[length++] = *cell;
        }
    }
    digits[length] = '\0';
    double number = 0;
    const bool is_number = *cell == '\0' && number_read_real(digits, &number);
    *is_present = number > 0;
    return is_number;
}

static bool add_member(site_reader *self, int number)
{
    tree_communities *const sites = &self->tree->communities;
    species_column *const column = &self->columns[number];
    if (column->heading == 0) {
        return fail(self->why, FAIL_INVALID, NULL, "column %d has a number, but no species heads it",
                    number + 1);
    }
    if (column->kept == TREE_NONE) {
        sites->first_unknown = sites->unknown_count == 0 ? column->heading : sites->first_unknown;
        sites->unknown_count += !column->is_counted;
        column->is_counted = true;
    } else if (self->last_site[column->kept] != sites->count + 1) {
        if (self->member_count == TREE_MAX_OCCURRENCES) {
            return fail(self->why, FAIL_TOO_LARGE, NULL, "the table has more than %d numbers above 0",
                        TREE_MAX_OCCURRENCES);
        }
        self->last_site[column->kept] = sites->count + 1;
        sites->members = must_grow(sites->members, self->member_count, sizeof *sites->members);
        sites->members[self->member_count++] = column->kept;
    }
    return true;
}

static bool read_members(site_reader *self, int header_width)
{
    if (table_width(self->file) < self->width) {
        return fail(self->why, FAIL_INVALID, NULL, "the row has %d cells, but the header has %d",
                    table_width(self->file), self->width);
    }
    for (int column = 1; column < header_width; column++) {
        const char *const cell = table_value(self->file, column);
        bool is_present = false;
        if (!parse_presence(cell, &is_present)) {
            return fail(
                self->why, FAIL_INVALID, NULL,
                "the cell for \"%.100s\" must be a number, above 0 where it is present, not \"%.40s\"",
                self->tree->labels + self->columns[column].heading, cell);
        }
        if (is_present && !add_member(self, column)) {
            return false;
        }
    }
    return true;
}

static bool read_site(site_reader *self, int header_width)
{
    tree_communities *const sites = &self->tree->communities;
    if (sites->count == TREE_MAX_TIPS) {
        return fail(self->why, FAIL_TOO_LARGE, NULL, "the table has more than %d sites", TREE_MAX_TIPS);
    }
    const char *const name = table_cell(self->file, 0);
    sites->names = must_grow(sites->names, sites->count, sizeof *sites->names);
    if (!tree_validate_label(name, true, self->why) ||
        !tree_add_label(self->tree, name, &sites->names[sites->count], self->why) ||
        !read_members(self, header_width)) {
        return false;
    }
    sites->starts = must_grow(sites->starts, ++sites->count, sizeof *sites->starts);
    sites->starts[sites->count] = self->member_count;
    return true;
}

bool communities_read(source *in, phylogeny *tree, failure *why)
{
    site_reader self = {.file = table_open(in, false, why), .tree = tree, .why = why};
    if (self.file == NULL) {
        return false;
    }
    const int header_width = table_width(self.file);
    self.columns = must_allocate((size_t)header_width * sizeof *self.columns);
    self.last_site = must_allocate(tree->kept_count * sizeof *self.last_site);
    tree->communities.starts = must_allocate(sizeof *tree->communities.starts);
    bool ok = read_header(&self);
    while (ok && table_next_row(self.file)) {
        ok = read_site(&self, header_width);
    }
    if (!ok) {
        table_blame_row(self.file);
    }
    free(self.last_site);
    free(self.columns);
    return table_close(self.file) && ok &&
           (tree->communities.count > 0 || fail(why, FAIL_INVALID, NULL, "the table has no sites"));
}
