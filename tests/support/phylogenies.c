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

/* Tip t is named G<genus>_t<t>. Each genus is a run of tips, and each family a run of genera. */
typedef struct {
    flora_shape shape;
    int genus_tips;
    int family_genera;
    int *genus_of; /* by tip: its own, unless it is a stray */
    char **names;  /* by row */
    FILE *out;
} flora_writer;

static int genus_count(const flora_writer *self)
{
    return (self->shape.tips - 1) / self->genus_tips + 1;
}

/* Between families if it can be, else between genera. */
static int split_of(const flora_writer *self, int first, int end)
{
    const int family_tips = self->genus_tips * self->family_genera;
    const int step = end - first > family_tips        ? family_tips
                     : end - first > self->genus_tips ? self->genus_tips
                                                      : 1;
    return first + step * (int)random_between(1, (end - first - 1) / step);
}

/* NOLINTNEXTLINE(misc-no-recursion): random splits are logarithmically deep */
static void write_clade(const flora_writer *self, int first, int end, double parent_age)
{
    const bool is_odd = self->shape.is_untidy && random_between(0, 4) == 0;
    const double share = (double)random_between(600, 990) / 1000;
    if (end - first == 1) {
        fprintf(self->out, "G%d_t%d:%.6f", self->genus_of[first], first, parent_age * (is_odd ? share : 1));
        return;
    }
    const double age = parent_age * (is_odd ? 1 : share);
    const int split = split_of(self, first, end);
    fputc('(', self->out);
    write_clade(self, first, split, age);
    fputc(',', self->out);
    write_clade(self, split, end, age);
    fputc(')', self->out);
    if (random_between(0, 1) == 0) {
        fprintf(self->out, "mrca%dto%d", first, end);
    }
    fprintf(self->out, ":%.6f", parent_age - age);
}

static void write_trees(const flora_writer *self)
{
    for (int tree = 0; tree < self->shape.trees; tree++) {
        write_clade(self, 0, self->shape.tips, self->shape.is_untidy ? 10 : 400);
        fputs(";\n", self->out);
    }
}

static void write_species(const flora_writer *self)
{
    fputs("species,clade\n", self->out);
    for (int row = 0; row < self->shape.rows; row++) {
        fputs(self->names[row], self->out);
        if (self->shape.is_untidy && random_between(0, 9) == 0) {
            fprintf(self->out, ",G%d", self->genus_of[random_between(0, self->shape.tips - 1)]);
        }
        fputc('\n', self->out);
    }
}

/* Each genus G has a namesake N in its family, which the tree lacks. */
static void write_taxonomy(const flora_writer *self)
{
    fputs("genus,family\n", self->out);
    for (int genus = 0; genus < genus_count(self); genus++) {
        const int family = genus / self->family_genera;
        fprintf(self->out, "G%d,F%daceae\nN%d,F%daceae\n", genus, family, genus, family);
    }
}

static void write_sites(const flora_writer *self)
{
    fputs("site", self->out);
    for (int row = 0; row < self->shape.rows; row++) {
        fprintf(self->out, ",%s", self->names[row]);
    }
    for (int site = 0; site < self->shape.sites; site++) {
        const bool is_pool = site == 0 && self->shape.has_pool;
        const int64_t expected = is_pool ? self->shape.rows : random_between(0, self->shape.max_site_species);
        fprintf(self->out, "\nplot %d", site);
        for (int row = 0; row < self->shape.rows; row++) {
            fputs(random_between(1, self->shape.rows) <= expected ? ",1" : ",0", self->out);
        }
    }
}

static const char *written_by(void (*write)(const flora_writer *), flora_writer self)
{
    char *text = NULL;
    size_t length = 0;
    self.out = open_memstream(&text, &length);
    write(&self);
    fclose(self.out);
    return kept(text);
}

static char *name_of_row(const flora_writer *self, int row)
{
    /* Each row has tips of its own to choose from, so that names seldom repeat. */
    const int64_t tip =
        ((int64_t)row * self->shape.tips + random_between(0, self->shape.tips - 1)) / self->shape.rows;
    const int64_t percent = random_between(0, 99);
    if (percent < (self->shape.is_untidy ? 25 : 63)) {
        return text_of("G%d t%d", self->genus_of[tip], (int)tip);
    }
    const bool is_new_genus = percent >= (self->shape.is_untidy ? 60 : 95);
    return text_of("%c%d r%d", is_new_genus ? 'N' : 'G', self->genus_of[tip], row);
}

random_flora random_flora_of(flora_shape shape)
{
    const flora_writer self = {shape,
                               shape.is_untidy ? (int)random_between(1, 3) : 7,
                               shape.is_untidy ? 3 : 21,
                               kept(must_allocate((size_t)shape.tips * sizeof(int))),
                               kept(must_allocate((size_t)shape.rows * sizeof(char *))),
                               NULL};
    for (int tip = 0; tip < shape.tips; tip++) {
        const bool strays = shape.is_untidy && random_between(0, 7) == 0;
        self.genus_of[tip] = strays ? (int)random_between(0, genus_count(&self) - 1) : tip / self.genus_tips;
    }
    for (int row = 0; row < shape.rows; row++) {
        self.names[row] = name_of_row(&self, row);
    }
    random_flora flora = {.newick = written_by(write_trees, self)};
    flora.species = written_by(write_species, self);
    flora.taxonomy = written_by(write_taxonomy, self);
    flora.communities = shape.sites > 0 ? written_by(write_sites, self) : NULL;
    return flora;
}
