#include "gpu/kinds/tree/output/files.h"

#include "gpu/kinds/tree/output/reports.h"
#include "protocol/formats/npy.h"

static bool write_tips(const phylogeny *tree, job_run *run)
{
    FILE *const file = run_output(run, TREE_TIPS_TXT);
    for (uint32_t place = 0; file != NULL && place < tree->kept_count; place++) {
        fprintf(file, "%s\n", tree->labels + phylogeny_tip_label(tree, tree->kept[tree->listed[place]]));
    }
    return file != NULL;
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
    const int64_t replicas = run_wants(run, TREE_DISTANCES_NPY) ? forest->workspace.count
                                                                : run_wants(run, TREE_MEAN_DISTANCES_NPY);
    const int64_t values = lesser(tree_pairs(forest->size) * replicas, TREE_VALUES_AT_A_TIME);
    files->on_host = run_allocate(run, values, sizeof(double));
    files->on_device = tree_forest_allocate(forest, run, values, sizeof(double));
    return files->on_host != NULL && files->on_device != NULL;
}

bool tree_files_open(tree_files *files, tree_forest *forest, job_run *run)
{
    const int64_t shape[] = {forest->size->replicas, tree_pairs(forest->size)};
    return make_buffers(files, forest, run) &&
           (!run_wants(run, TREE_TREES_NWK) || tree_newick_open(&files->trees, forest, run)) &&
           (!run_wants(run, TREE_TIPS_TXT) || write_tips(forest->read, run)) &&
           (!run_wants(run, TREE_SPECIES_CSV) || tree_write_species(forest->read, run)) &&
           (!run_wants(run, TREE_DISTANCES_NPY) || start_array(run, TREE_DISTANCES_NPY, "<f4", shape, 2));
}

void tree_files_close(tree_files *files, job_run *run)
{
    tree_newick_close(&files->trees, run);
    run_free(run, files->on_host);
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
    const int64_t total = batch->count * tree_pairs(forest->size);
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
    return (!run_wants(run, TREE_TREES_NWK) || tree_newick_add(&files->trees, forest, run, batch)) &&
           (!run_wants(run, TREE_DISTANCES_NPY) || add_distances(files, forest, run, batch));
}

static bool write_means(tree_files *files, const tree_forest *forest, job_run *run)
{
    const int64_t total = tree_pairs(forest->size);
    if (!start_array(run, TREE_MEAN_DISTANCES_NPY, "<f8", &total, 1)) {
        return false;
    }
    for (int64_t first = 0; first < total; first += TREE_VALUES_AT_A_TIME) {
        const tree_span pairs = chunk_from(first, total);
        forest->backend->list_means(run->stream, &forest->plan, &forest->metric, forest->size->replicas,
                                    pairs, files->on_device);
        if (!append(files, run, TREE_MEAN_DISTANCES_NPY, (size_t)pairs.count * sizeof(double))) {
            return false;
        }
    }
    return true;
}

bool tree_files_finish(tree_files *files, const tree_forest *forest, job_run *run)
{
    return (!run_wants(run, TREE_MEAN_DISTANCES_NPY) || write_means(files, forest, run)) &&
           (!run_wants(run, TREE_COMMUNITIES_CSV) || tree_write_communities(forest, run));
}
