/*
 * A replica's grafts are first made into real nodes, and the tree is then walked by its links, with no stack.
 * Nodes are numbered as branches are, and after them come the joints where the grafts leave their hosts.
 */
#include "gpu/tree/newick.h"

#include "protocol/memory.h"
#include "protocol/number.h"

#include <stdlib.h>

/* 0 is no node, since the root is nobody's child or sibling. */
typedef struct {
    uint32_t parent;
    uint32_t child;
    uint32_t sibling;
    uint32_t uppermost; /* the node at the top of what was this one's branch */
} links;

typedef struct {
    uint64_t depth;
    uint32_t species;
} joint;

struct tree_writer {
    const tree_forest *forest;
    const phylogeny *tree;
    links *nodes;
    joint *joints;
    real_text *lengths; /* of the original branches, most of which every replica repeats */
};

tree_writer *tree_writer_create(const tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const phylogeny *const tree = &spec->read;
    tree_writer *const writer = must_allocate(sizeof *writer);
    *writer = (tree_writer){
        .forest = forest,
        .tree = tree,
        .nodes = run_allocate(run, tree->node_count + 2 * tree->species_count, sizeof *writer->nodes),
        .joints = run_allocate(run, tree->species_count, sizeof *writer->joints),
        .lengths = run_allocate(run, tree->node_count, sizeof *writer->lengths),
    };
    if (writer->nodes == NULL || writer->joints == NULL || writer->lengths == NULL) {
        tree_writer_destroy(writer);
        return NULL;
    }
    return writer;
}

void tree_writer_destroy(tree_writer *writer)
{
    if (writer != NULL) {
        free(writer->nodes);
        free(writer->joints);
        free(writer->lengths);
        free(writer);
    }
}

static uint32_t branch_count(const tree_writer *writer)
{
    return writer->tree->node_count + writer->tree->species_count;
}

static int deeper_first(const void *one, const void *other)
{
    const joint *const first = one;
    const joint *const second = other;
    if (first->depth != second->depth) {
        return first->depth > second->depth ? -1 : 1;
    }
    return (int)first->species - (int)second->species;
}

/* Children are added from the last to the first. */
static void adopt(links *nodes, uint32_t parent, uint32_t branch)
{
    const uint32_t child = nodes[branch].uppermost;
    nodes[child].parent = parent;
    nodes[child].sibling = nodes[parent].child;
    nodes[parent].child = child;
}

/* From the deepest joint up, so that whatever lies below a joint is whole when it is made. */
static void link_nodes(tree_writer *writer, const tree_graft *grafts)
{
    const phylogeny *const tree = writer->tree;
    links *const nodes = writer->nodes;
    for (uint32_t node = 0; node < branch_count(writer) + tree->species_count; node++) {
        nodes[node] = (links){.uppermost = node};
    }
    for (uint32_t species = 0; species < tree->species_count; species++) {
        writer->joints[species] = (joint){grafts[species].depth, species};
    }
    qsort(writer->joints, tree->species_count, sizeof *writer->joints, deeper_first);
    for (uint32_t k = 0; k < tree->species_count; k++) {
        const uint32_t species = writer->joints[k].species;
        const uint32_t node = branch_count(writer) + k;
        adopt(nodes, node, tree->node_count + species);
        adopt(nodes, node, grafts[species].host);
        nodes[grafts[species].host].uppermost = node;
    }
    for (uint32_t node = tree->node_count - 1; node > 0; node--) {
        adopt(nodes, tree->nodes[node].parent, node);
    }
}

static uint64_t depth_of(const tree_writer *writer, uint32_t node)
{
    if (node < writer->tree->node_count) {
        return writer->forest->depths[node];
    }
    return node < branch_count(writer) ? writer->forest->plan.height
                                       : writer->joints[node - branch_count(writer)].depth;
}

/* What other readers treat as punctuation is quoted too. */
static void write_label(const char *label, FILE *file)
{
    if (strpbrk(label, " \t()[]{}:;,'\"=\\") == NULL) {
        fputs_unlocked(label, file);
        return;
    }
    putc_unlocked('\'', file);
    for (; *label != '\0'; label++) {
        if (*label == '\'') {
            putc_unlocked('\'', file);
        }
        putc_unlocked(*label, file);
    }
    putc_unlocked('\'', file);
}

static void write_label_and_length(tree_writer *writer, uint32_t node, FILE *file)
{
    const phylogeny *const tree = writer->tree;
    const bool is_original = node < tree->node_count;
    if (node < branch_count(writer)) {
        write_label(tree->labels + (is_original ? tree->nodes[node].label
                                                : tree->species[node - tree->node_count].label),
                    file);
    }
    if (node == 0) {
        return;
    }
    putc_unlocked(':', file);
    if (is_original && writer->nodes[node].uppermost == node) {
        if (writer->lengths[node].text[0] == '\0') {
            writer->lengths[node] = number_write_real(tree->nodes[node].length);
        }
        fputs_unlocked(writer->lengths[node].text, file);
    } else {
        const uint64_t units = depth_of(writer, node) - depth_of(writer, writer->nodes[node].parent);
        fprintf(file, "%.15g", (double)units * writer->forest->ruler.unit);
    }
}

void tree_writer_write(tree_writer *writer, const tree_graft *grafts, FILE *file)
{
    link_nodes(writer, grafts);
    const links *const nodes = writer->nodes;
    uint32_t node = 0;
    do {
        for (; nodes[node].child != 0; node = nodes[node].child) {
            putc_unlocked('(', file);
        }
        write_label_and_length(writer, node, file);
        while (node != 0 && nodes[node].sibling == 0) {
            node = nodes[node].parent;
            putc_unlocked(')', file);
            write_label_and_length(writer, node, file);
        }
        node = nodes[node].sibling;
        fputs_unlocked(node != 0 ? "," : ";\n", file);
    } while (node != 0);
}
