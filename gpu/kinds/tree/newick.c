/*
 * A replica's grafts are first made into real nodes, and the tree is then walked by its links, with no stack.
 * Nodes are numbered as branches are, and after them come the joints, the nodes at which grafts leave their
 * hosts.
 */
#include "gpu/kinds/tree/newick.h"

#include "gpu/runtime/parallel_chunks.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    CHUNK_NODES = 1 << 13,
    LENGTHS_AT_A_TIME = 1 << 18
};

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

typedef struct {
    const tree_forest *forest;
    const phylogeny *tree;
    const real_text *lengths;
    links *nodes;
    joint *joints;
} tree_writer;

real_text *tree_write_lengths(job_run *run)
{
    const phylogeny *const tree = &((const tree_spec *)run->spec->own)->read;
    real_text *const lengths = run_allocate(run, tree->node_count, sizeof *lengths);
    for (int64_t first = 0; lengths != NULL && first < tree->node_count; first += LENGTHS_AT_A_TIME) {
        if (!run_keep_going(run)) {
            run_free(run, lengths);
            return NULL;
        }
        const int64_t end = lesser(first + LENGTHS_AT_A_TIME, tree->node_count);
#pragma omp parallel for num_threads(run->stream->host_threads) if (end - first > CHUNK_NODES)
        for (int64_t node = first; node < end; node++) {
            lengths[node] = number_write_real(tree->nodes[node].length);
        }
    }
    return lengths;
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

static void write_label_and_length(const tree_writer *writer, uint32_t node, FILE *file)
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
        fputs_unlocked(writer->lengths[node].text, file);
    } else {
        const uint64_t units = depth_of(writer, node) - depth_of(writer, writer->nodes[node].parent);
        fprintf(file, "%.15g", (double)units * writer->forest->metric.unit);
    }
}

static void write_replica(tree_writer *writer, const tree_graft *grafts, FILE *file)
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

typedef struct {
    tree_writer writer; /* with nodes and joints for every chunk */
    const tree_graft *grafts;
    int64_t count;
    int64_t per_chunk;
    FILE *file;
} replica_chunks;

static int64_t linked_nodes(const phylogeny *tree)
{
    return tree->node_count + 2 * (int64_t)tree->species_count;
}

static void write_chunk(void *context, int64_t chunk, FILE *text)
{
    const replica_chunks *const all = context;
    tree_writer writer = all->writer;
    const int64_t species = writer.tree->species_count;
    writer.nodes += chunk * linked_nodes(writer.tree);
    writer.joints += chunk * species;
    for (int64_t k = chunk * all->per_chunk; k < lesser((chunk + 1) * all->per_chunk, all->count); k++) {
        write_replica(&writer, all->grafts + k * species, text);
    }
}

static void append_chunk(void *context, int64_t chunk, const void *text, size_t length)
{
    (void)chunk;
    fwrite(text, 1, length, ((replica_chunks *)context)->file);
}

bool tree_write_replicas(job_run *run, const tree_forest *forest, const real_text *lengths,
                         const tree_graft *grafts, int64_t count)
{
    const phylogeny *const tree = &((const tree_spec *)run->spec->own)->read;
    replica_chunks all = {{forest, tree, .lengths = lengths},
                          grafts,
                          count,
                          divide_up(CHUNK_NODES, linked_nodes(tree)),
                          run_output(run, TREE_TREES_NWK)};
    const int64_t chunks = divide_up(count, all.per_chunk);
    all.writer.nodes = run_allocate(run, chunks * linked_nodes(tree), sizeof *all.writer.nodes);
    all.writer.joints = run_allocate(run, chunks * tree->species_count, sizeof *all.writer.joints);
    bool is_written = all.file != NULL && all.writer.nodes != NULL && all.writer.joints != NULL;
    if (is_written && chunks == 1) {
        write_chunk(&all, 0, all.file);
    } else if (is_written) {
        is_written = run_parallel_chunks(run, chunks, write_chunk, append_chunk, &all);
    }
    run_free(run, all.writer.nodes);
    run_free(run, all.writer.joints);
    return is_written;
}
