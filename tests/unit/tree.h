/* What the tests of `tree` share: reading texts, and trees done the plain way. */
#pragma once

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/read.h"
#include "tests/support/engine.h"
#include "tests/support/phylogenies.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_PLAIN_NODES = 400,
    MAX_SAMPLED_TIPS = 32
};

/* Those that a job lacks are NULL. */
typedef struct {
    const char *tree;
    const char *species;
    const char *taxonomy;
    const char *communities;
    bool prunes;
} tree_texts;

/* Call phylogeny_free afterwards, either way. */
static inline bool try_reading(tree_texts texts, phylogeny *tree, failure *why)
{
    const char *const each[] = {texts.tree, texts.species, texts.taxonomy, texts.communities};
    source_location locations[COUNT_OF(each)];
    const source_location *given[COUNT_OF(each)];
    for (size_t i = 0; i < COUNT_OF(each); i++) {
        locations[i] = (source_location){.text = each[i], .length = each[i] != NULL ? strlen(each[i]) : 0};
        given[i] = each[i] != NULL ? &locations[i] : NULL;
    }
    return phylogeny_read(tree, &(phylogeny_files){given[0], given[1], given[2], given[3], texts.prunes},
                          why);
}

/* The caller frees it. */
static inline phylogeny read_texts(tree_texts texts)
{
    phylogeny tree;
    failure why = {0};
    cr_assert(try_reading(texts, &tree, &why), "%s", why.detail);
    return tree;
}

/* What `describe` makes of the texts; or the refusal. */
static inline const char *describe_reading(tree_texts texts, const char *(*describe)(const phylogeny *))
{
    phylogeny tree;
    failure why = {0};
    const char *const text = try_reading(texts, &tree, &why)
                                 ? describe(&tree)
                                 : text_of("%s (%s) %s", failure_name(why.code), why.field, why.detail);
    phylogeny_free(&tree);
    return text;
}

static inline const char *upload_member(const char *key, const char *text)
{
    if (text == NULL) {
        return "";
    }
    engine_give_file(key, write_scratch(key, blob_of(text)));
    return text_of("'%s':{'upload':1},", key);
}

static inline const char *spec_of_texts(tree_texts texts, int replicas, int seed, const char *files)
{
    return text_of("{'kind':'tree',%s%s%s%s'keep':'%s','replicas':%d,'seed':%d,'files':[%s]}",
                   upload_member("tree", texts.tree), upload_member("species", texts.species),
                   upload_member("taxonomy", texts.taxonomy), upload_member("communities", texts.communities),
                   texts.prunes ? "species" : "all", replicas, seed, files);
}

/* A tree of nodes that know only their parents. Node 0 is the root. */
typedef struct {
    int count;
    int parent[MAX_PLAIN_NODES];
    double length[MAX_PLAIN_NODES];
    int owner[MAX_PLAIN_NODES]; /* the original branch that each is part of, or grows from */
} plain_tree;

/* The first that was read. */
static inline plain_tree plain_tree_of(const phylogeny *tree)
{
    plain_tree plain = {.count = (int)tree->roots[1]};
    cr_assert(tree->roots[1] + 2 * tree->species_count <= MAX_PLAIN_NODES);
    for (int node = 0; node < plain.count; node++) {
        plain.parent[node] = (int)tree->nodes[node].parent;
        plain.length[node] = tree->nodes[node].length;
        plain.owner[node] = node;
    }
    return plain;
}

static inline int node_named(const phylogeny *tree, const char *name)
{
    uint32_t node = 0;
    while (strcmp(tree->labels + tree->nodes[node].label, name) != 0) {
        cr_assert(++node < tree->node_count, "%s is missing", name);
    }
    return (int)node;
}

static inline bool descends(const plain_tree *tree, int node, int ancestor)
{
    while (node != ancestor && node != 0) {
        node = tree->parent[node];
    }
    return node == ancestor;
}

static inline double path_length(const plain_tree *tree, int one, int other)
{
    double length = 0;
    for (; !descends(tree, other, one); one = tree->parent[one]) {
        length += tree->length[one];
    }
    for (; other != one; other = tree->parent[other]) {
        length += tree->length[other];
    }
    return length;
}

static inline double height_of(const plain_tree *tree)
{
    double height = 0;
    for (int node = 0; node < tree->count; node++) {
        height = fmax(height, path_length(tree, 0, node));
    }
    return height;
}

static inline const void *values_of(const char *name, size_t bytes)
{
    const blob array = engine_file(name);
    cr_assert(array.length > bytes && (array.length - bytes) % 64 == 0 && array.length - bytes < 256, "%s",
              name);
    return array.bytes + array.length - bytes;
}

static inline bool is_in_clade(const plain_tree *tree, int node, tree_range clade)
{
    return tree->owner[node] >= (int)clade.first && tree->owner[node] < (int)clade.end;
}

/* Uniformly along the branches that are allowed. Returns the new tip, or 0 if they have no length. */
static inline int graft_plainly(plain_tree *tree, const bool *is_allowed, double height)
{
    double weights[MAX_PLAIN_NODES] = {0};
    double total = 0;
    for (int node = 1; node < tree->count; node++) {
        weights[node] = is_allowed[node] ? tree->length[node] : 0;
        total += weights[node];
    }
    if (total == 0) {
        return 0;
    }
    double along = total * (double)random_between(1, 999999999) / 1e9;
    int host = 1;
    for (; along >= weights[host]; host++) {
        along -= weights[host];
    }
    const int joint = tree->count++;
    const int tip = tree->count++;
    tree->owner[joint] = tree->owner[tip] = tree->owner[host];
    tree->parent[joint] = tree->parent[host];
    tree->parent[host] = tree->parent[tip] = joint;
    tree->length[joint] = along;
    tree->length[host] -= along;
    tree->length[tip] = height - path_length(tree, 0, joint);
    return tip;
}

static inline void shuffle_plainly(uint32_t *order, uint32_t first, uint32_t end)
{
    for (uint32_t place = first; place < end; place++) {
        const int64_t other = random_between(first, place);
        order[place] = order[other];
        order[other] = place;
    }
}

/* Grafts the species that may go anywhere in their clades. Fills in `tips`, by the tips' numbers. */
static inline void graft_free_species(plain_tree *tree, const phylogeny *input, double height, int *tips)
{
    const uint32_t count =
        input->new_genus_count > 0 ? input->new_genera[0].species.first : input->species_count;
    uint32_t order[MAX_SAMPLED_TIPS] = {0};
    shuffle_plainly(order, 0, count);
    for (uint32_t tip = 0; tip < input->tip_count; tip++) {
        tips[tip] = (int)input->tip_nodes[tip];
    }
    for (uint32_t step = 0; step < count; step++) {
        bool is_allowed[MAX_PLAIN_NODES] = {0};
        for (int node = 0; node < tree->count; node++) {
            is_allowed[node] = is_in_clade(tree, node, phylogeny_clade(input, 0, order[step]));
        }
        tips[input->tip_count + order[step]] = graft_plainly(tree, is_allowed, height);
    }
}

/* Compares a job's mean distances with those of trees that `graft` finishes. The job has 4 times the samples.
 */
static inline void assert_grafts_fall_as(tree_texts texts, int samples,
                                         void (*graft)(plain_tree *, const phylogeny *, double, int *))
{
    engine_run(spec_of_texts(texts, 4 * samples, (int)random_between(0, 9999), "'mean_distances.npy'"), 0);
    phylogeny input = read_texts(texts);
    const size_t pairs = input.kept_count * (input.kept_count - 1) / 2;
    const double *const means = values_of("mean_distances.npy", pairs * sizeof *means);
    double *const sums = kept(must_allocate(2 * pairs * sizeof *sums));
    double *const squares = sums + pairs;
    const plain_tree original = plain_tree_of(&input);
    cr_assert(input.tip_count + input.species_count <= MAX_SAMPLED_TIPS);
    for (int sample = 0; sample < samples; sample++) {
        plain_tree tree = original;
        int tips[MAX_SAMPLED_TIPS] = {0};
        graft(&tree, &input, height_of(&original), tips);
        for (uint32_t one = 0, pair = 0; one < input.kept_count; one++) {
            for (uint32_t other = one + 1; other < input.kept_count; other++, pair++) {
                const double length = path_length(&tree, tips[input.kept[input.listed[one]]],
                                                  tips[input.kept[input.listed[other]]]);
                sums[pair] += length;
                squares[pair] += length * length;
            }
        }
    }
    for (size_t pair = 0; pair < pairs; pair++) {
        const double mean = sums[pair] / samples;
        const double variance = fmax(squares[pair] / samples - mean * mean, 0);
        cr_assert(fabs(means[pair] - mean) < 5.5 * sqrt(variance / samples) + 0.005,
                  "pair %zu: %g, not %g in %s\n%s", pair, means[pair], mean, texts.tree, texts.species);
    }
    phylogeny_free(&input);
}
