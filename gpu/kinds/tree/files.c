#include "gpu/kinds/tree/files.h"

#include "protocol/formats/npy.h"

#include <stdlib.h>

enum {
    TEXT_BYTES_AT_A_TIME = 1 << 24,
    TEXT_BYTES_PER_NODE = 24, /* beside its label */
    GRAFT_BYTES_AT_A_TIME = 1 << 22
};

static bool write_tips(const phylogeny *tree, job_run *run)
{
    FILE *const file = run_output(run, TREE_TIPS_TXT);
    if (file == NULL) {
        return false;
    }
    for (uint32_t node = 0; node < tree->node_count; node++) {
        if (phylogeny_is_tip(tree, node)) {
            fprintf(file, "%s\n", tree->labels + tree->nodes[node].label);
        }
    }
    for (uint32_t species = 0; species < tree->species_count; species++) {
        fprintf(file, "%s\n", tree->labels + tree->species[species].label);
    }
    return true;
}

static bool start_array(job_run *run, int output, const char *dtype, const int64_t *shape, int dimensions)
{
    FILE *const file = run_output(run, output);
    if (file != NULL) {
        npy_write_header(file, dtype, shape, dimensions);
    }
    return file != NULL;
}

static bool make_buffers(tree_files *files, tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const int64_t values =
        tree_pairs(&spec->size) * (run_wants(run, TREE_DISTANCES_NPY) ? forest->workspace.count : 1);
    const bool measures = forest->metric.tip != NULL;
    const int64_t value_bytes =
        measures ? lesser(values, TREE_VALUES_AT_A_TIME) * (int64_t)sizeof(double) : 0;
    const int64_t replica_bytes = spec->size.species * (int64_t)sizeof(tree_graft);
    const int64_t graft_bytes =
        greater(replica_bytes, lesser(replica_bytes * forest->workspace.count, GRAFT_BYTES_AT_A_TIME));

    files->buffer_bytes = greater(value_bytes, run_wants(run, TREE_TREES_NWK) ? graft_bytes : 0);
    files->on_host = run_allocate(run, files->buffer_bytes, 1);
    files->on_device = tree_forest_allocate(forest, run, NULL, (size_t)value_bytes);
    return files->on_host != NULL && files->on_device != NULL;
}

bool tree_files_open(tree_files *files, tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const int64_t shape[] = {spec->replicas.value, tree_pairs(&spec->size)};
    if (run_wants(run, TREE_TREES_NWK) && (files->lengths = tree_write_lengths(run)) == NULL) {
        return false;
    }
    return make_buffers(files, forest, run) &&
           (!run_wants(run, TREE_TIPS_TXT) || write_tips(&spec->read, run)) &&
           (!run_wants(run, TREE_DISTANCES_NPY) || start_array(run, TREE_DISTANCES_NPY, "<f4", shape, 2));
}

void tree_files_close(tree_files *files, job_run *run)
{
    run_free(run, files->lengths);
    run_free(run, files->on_host);
}

static bool add_trees(tree_files *files, const tree_forest *forest, job_run *run, const tree_batch *batch)
{
    const tree_graft *const grafts = files->on_host;
    const int64_t species = forest->plan.species;
    const int64_t held =
        species > 0 ? files->buffer_bytes / (species * (int64_t)sizeof *grafts) : batch->count;
    const tree_spec *const spec = run->spec->own;
    const int64_t text_bytes =
        TEXT_BYTES_PER_NODE * (spec->size.nodes + 2 * species) + spec->size.label_bytes;
    const int64_t at_a_time = lesser(held, divide_up(TEXT_BYTES_AT_A_TIME, text_bytes));
    for (int64_t first = 0; first < batch->count; first += at_a_time) {
        const int64_t count = lesser(at_a_time, batch->count - first);
        if (!run_keep_going(run) ||
            !device_read(run->stream, files->on_host, batch->grafts + first * species,
                         (size_t)(count * species) * sizeof *grafts) ||
            !tree_write_replicas(run, forest, files->lengths, grafts, count)) {
            return false;
        }
    }
    return true;
}

static tree_span chunk_from(int64_t first, int64_t total)
{
    return (tree_span){first, lesser(TREE_VALUES_AT_A_TIME, total - first)};
}

/* Moves what is in the device's buffer to the end of a file. */
static bool append(tree_files *files, job_run *run, int output, size_t bytes)
{
    if (!device_read(run->stream, files->on_host, files->on_device, bytes)) {
        return false;
    }
    fwrite(files->on_host, 1, bytes, run_output(run, output));
    return run_keep_going(run);
}

static bool add_distances(tree_files *files, const tree_forest *forest, job_run *run, const tree_batch *batch)
{
    const tree_spec *const spec = run->spec->own;
    const int64_t total = batch->count * tree_pairs(&spec->size);
    for (int64_t first = 0; first < total; first += TREE_VALUES_AT_A_TIME) {
        const tree_span values = chunk_from(first, total);
        forest->backend->list_distances(run->stream, &forest->plan, &forest->metric, batch, values,
                                        files->on_device);
        if (!append(files, run, TREE_DISTANCES_NPY, (size_t)values.count * sizeof(float))) {
            return false;
        }
    }
    return true;
}

bool tree_files_add(tree_files *files, const tree_forest *forest, job_run *run, const tree_batch *batch)
{
    return (!run_wants(run, TREE_TREES_NWK) || add_trees(files, forest, run, batch)) &&
           (!run_wants(run, TREE_DISTANCES_NPY) || add_distances(files, forest, run, batch));
}

bool tree_files_write_means(tree_files *files, const tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const int64_t total = tree_pairs(&spec->size);
    if (!start_array(run, TREE_MEAN_DISTANCES_NPY, "<f8", &total, 1)) {
        return false;
    }
    for (int64_t first = 0; first < total; first += TREE_VALUES_AT_A_TIME) {
        const tree_span pairs = chunk_from(first, total);
        forest->backend->list_means(run->stream, &forest->plan, &forest->metric, spec->replicas.value, pairs,
                                    files->on_device);
        if (!append(files, run, TREE_MEAN_DISTANCES_NPY, (size_t)pairs.count * sizeof(double))) {
            return false;
        }
    }
    return true;
}
