/* A tree is walked by its links, with no stack. */
#include "gpu/kinds/tree/output/newick.h"

#include "gpu/kinds/tree/output/links.h"
#include "gpu/runtime/parallel_chunks.h"
#include "protocol/kinds/tree/labels.h"

#include <float.h>

enum {
    MIN_DIGITS = 6,
    MIN_UNITS_FOR_MORE_DIGITS = 100000000, /* so that the last digit is worth 100 units or more */
    CHUNK_NODES = 1 << 13,
    LENGTHS_AT_A_TIME = 1 << 18,
    TEXT_BYTES_AT_A_TIME = 1 << 24,
    TEXT_BYTES_PER_NODE = 24 /* beside its label */
};

static bool write_lengths(tree_newick *writer, const phylogeny *tree, job_run *run)
{
    real_text *const lengths = writer->lengths = run_allocate(run, tree->node_count, sizeof *lengths);
    for (int64_t first = 0; lengths != NULL && first < tree->node_count; first += LENGTHS_AT_A_TIME) {
        if (!run_keep_going(run)) {
            return false;
        }
        const int64_t end = lesser(first + LENGTHS_AT_A_TIME, tree->node_count);
#pragma omp parallel for num_threads(run->stream->host_threads) if (end - first > CHUNK_NODES)
        for (int64_t node = first; node < end; node++) {
            lengths[node] = number_write_real(tree->nodes[node].length);
        }
    }
    return lengths != NULL;
}

bool tree_newick_open(tree_newick *writer, const tree_forest *forest, job_run *run)
{
    const tree_size *const size = forest->size;
    const int64_t text_bytes = TEXT_BYTES_PER_NODE * tree_link_count(size) + size->name_bytes;
    writer->at_a_time = lesser(forest->workspace.count, divide_up(TEXT_BYTES_AT_A_TIME, text_bytes));
    if (size->prunes) {
        writer->tip_at = run_allocate(run, writer->at_a_time * size->tips, sizeof *writer->tip_at);
        writer->meetings = run_allocate(run, writer->at_a_time * size->tips, sizeof *writer->meetings);
        return writer->tip_at != NULL && writer->meetings != NULL;
    }
    writer->grafts = run_allocate(run, writer->at_a_time * size->species, sizeof *writer->grafts);
    return writer->grafts != NULL && (size->trees > 1 || write_lengths(writer, forest->read, run));
}

void tree_newick_close(tree_newick *writer, job_run *run)
{
    run_free(run, writer->lengths);
    run_free(run, writer->grafts);
    run_free(run, writer->tip_at);
    run_free(run, writer->meetings);
}

/* What other readers treat as punctuation is quoted too, and what ours would trim or refuse without quotes.
 */
static bool needs_quotes(const char *label)
{
    return strpbrk(label, " ()[]{}:;,'\"=\\") != NULL || strstr(label, TEXT_NO_BREAK_SPACE) != NULL ||
           tree_begins_with_curled_quote(label);
}

static void write_label(const char *label, FILE *file)
{
    if (!needs_quotes(label)) {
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

/* Some replicas that have been read from the device. */
typedef struct {
    const tree_newick *writer;
    const tree_forest *forest;
    uint64_t first;
    int64_t count;
    int64_t per_chunk;
    tree_link *nodes;   /* for each chunk */
    tree_point *joints; /* likewise */
} replica_chunks;

/* A pruned tree's branch is a sum of lengths that were each rounded to the unit, so its last digits are
 * noise. */
static int significant_digits(const tree_size *size, uint64_t units)
{
    if (!size->prunes) {
        return DBL_DIG;
    }
    int digits = MIN_DIGITS;
    for (uint64_t rest = units / MIN_UNITS_FOR_MORE_DIGITS; rest > 0 && digits < DBL_DIG; rest /= 10) {
        digits++;
    }
    return digits;
}

/* A branch of the input keeps its own digits. */
static void write_label_and_length(const replica_chunks *all, const tree_link *nodes, uint32_t number,
                                   FILE *file)
{
    const phylogeny *const tree = all->forest->read;
    const tree_link *const node = &nodes[number];
    const tree_link *const parent = &nodes[node->parent];
    if (node->label != 0) {
        write_label(tree->labels + node->label, file);
    }
    if (number == 0) {
        return;
    }
    putc_unlocked(':', file);
    if (node->original == TREE_NONE || tree->nodes[node->original].parent != parent->original) {
        const uint64_t units = node->depth - parent->depth;
        const int digits = significant_digits(all->forest->size, units);
        fputs_unlocked(number_write_rounded((double)units * all->forest->metric.unit, digits).text, file);
    } else if (all->writer->lengths != NULL) {
        fputs_unlocked(all->writer->lengths[node->original].text, file);
    } else {
        fputs_unlocked(number_write_real(tree->nodes[node->original].length).text, file);
    }
}

static void write_replica(const replica_chunks *all, const tree_link *nodes, FILE *file)
{
    uint32_t node = 0;
    do {
        for (; nodes[node].child != 0; node = nodes[node].child) {
            putc_unlocked('(', file);
        }
        write_label_and_length(all, nodes, node, file);
        while (node != 0 && nodes[node].sibling == 0) {
            node = nodes[node].parent;
            putc_unlocked(')', file);
            write_label_and_length(all, nodes, node, file);
        }
        node = nodes[node].sibling;
        fputs_unlocked(node != 0 ? "," : ";\n", file);
    } while (node != 0);
}

static void write_chunk(void *context, int64_t chunk, FILE *text)
{
    const replica_chunks *const all = context;
    const tree_newick *const writer = all->writer;
    const tree_size *const size = all->forest->size;
    tree_link *const nodes = all->nodes + chunk * tree_link_count(size);
    for (int64_t k = chunk * all->per_chunk; k < lesser((chunk + 1) * all->per_chunk, all->count); k++) {
        if (size->prunes) {
            tree_link_pruned(all->forest, all->first + (uint64_t)k, writer->tip_at + k * size->tips,
                             writer->meetings + k * size->tips, nodes);
        } else {
            tree_link_whole(all->forest, all->first + (uint64_t)k, writer->grafts + k * size->species,
                            all->joints + chunk * size->species, nodes);
        }
        write_replica(all, nodes, text);
    }
}

static bool write_replicas(replica_chunks all, job_run *run)
{
    const tree_size *const size = all.forest->size;
    all.per_chunk = divide_up(CHUNK_NODES, tree_link_count(size));
    const int64_t chunks = divide_up(all.count, all.per_chunk);
    FILE *const file = run_output(run, TREE_TREES_NWK);
    all.nodes = run_allocate(run, chunks * tree_link_count(size), sizeof *all.nodes);
    all.joints = run_allocate(run, size->prunes ? 0 : chunks * size->species, sizeof *all.joints);
    const bool is_written = file != NULL && all.nodes != NULL && all.joints != NULL &&
                            write_parallel_chunks(run, file, chunks, write_chunk, &all);
    run_free(run, all.nodes);
    run_free(run, all.joints);
    return is_written;
}

static bool read_replicas(const tree_newick *writer, const tree_forest *forest, job_run *run,
                          const tree_batch *batch, tree_span replicas)
{
    if (!forest->size->prunes) {
        return device_read(run->stream, writer->grafts,
                           tree_replica(&forest->plan, batch, replicas.first).grafts,
                           (size_t)replicas.count * forest->plan.species * sizeof *writer->grafts);
    }
    const tree_tours tours = tree_tour_of(&forest->plan, &forest->metric, &forest->tours, replicas.first);
    const size_t tips = (size_t)(replicas.count * forest->size->tips);
    return device_read(run->stream, writer->tip_at, tours.tip_at, tips * sizeof *tours.tip_at) &&
           device_read(run->stream, writer->meetings, tours.meetings, tips * sizeof *tours.meetings);
}

bool tree_newick_add(const tree_newick *writer, const tree_forest *forest, job_run *run,
                     const tree_batch *batch)
{
    for (int64_t first = 0; first < batch->count; first += writer->at_a_time) {
        const tree_span replicas = {first, lesser(writer->at_a_time, batch->count - first)};
        const replica_chunks all = {writer, forest, batch->first + (uint64_t)first, .count = replicas.count};
        if (!run_keep_going(run) || !read_replicas(writer, forest, run, batch, replicas) ||
            !write_replicas(all, run)) {
            return false;
        }
    }
    return true;
}
