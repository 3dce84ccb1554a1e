#include "gpu/kinds/tree/forest.h"

#include <assert.h>
#include <float.h>
#include <stdlib.h>

enum {
    MIN_UNITS_PER_BRANCH = 1000,
    LENGTH_BITS = 61 /* for the greatest length that a replica can reach, with room for rounding up */
};

/* The replication benchmark's own record. */
typedef struct {
    int16_t parent;
    int16_t first_child;
    int16_t second_child;
    int16_t padding;
    double length;
} benchmark_record;

static_assert(sizeof(benchmark_record) == TREE_RECORD_BYTES && sizeof(tree_record) == TREE_RECORD_BYTES,
              "the spec counts on this size");
static_assert(sizeof(tree_graft) + sizeof(uint32_t) + 2 * (sizeof(uint64_t) + sizeof(uint32_t)) <=
                  TREE_BYTES_A_GRAFT,
              "a species brings a graft, a place in the order, and up to two zones");

const tree_backend *tree_backend_for(const device_stream *stream)
{
    static const tree_backend *const BACKENDS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
        [BACKEND_CUDA] = &TREE_ON_CUDA,
#endif
        [BACKEND_CPU] = &TREE_ON_CPU,
    };
    return BACKENDS[stream->owner->type];
}

void *tree_forest_allocate(tree_forest *forest, job_run *run, const void *from, size_t bytes)
{
    assert(forest->allocation_count < TREE_MAX_ALLOCATIONS);
    void *const memory = from != NULL && bytes > 0 ? device_copy_of(run->stream, from, bytes)
                                                   : device_allocate(run->stream, bytes > 0 ? bytes : 1);
    forest->allocations[forest->allocation_count++] = memory;
    return memory;
}

/* Moves a table to the device. NULL if either side had no memory for it. */
static void *upload(tree_forest *forest, job_run *run, void *table, size_t bytes)
{
    void *const uploaded = table != NULL ? tree_forest_allocate(forest, run, table, bytes) : NULL;
    run_free(run, table);
    return uploaded;
}

static bool plan_benchmark(tree_forest *forest, job_run *run)
{
    benchmark_record *const records = run_allocate(run, forest->plan.nodes, sizeof *records);
    for (int i = 0; records != NULL && i < (int)forest->plan.nodes; i++) {
        records[i] = (benchmark_record){(int16_t)i, (int16_t)i, (int16_t)i, 0, i};
    }
    forest->plan.original = upload(forest, run, records, forest->plan.nodes * sizeof *records);
    return forest->plan.original != NULL;
}

/* A power of two, so that most lengths are whole multiples of it as they are. */
static bool choose_unit(tree_forest *forest, job_run *run, const phylogeny *tree)
{
    double *const depths = run_allocate(run, tree->node_count, sizeof *depths);
    if (depths == NULL) {
        return false;
    }
    double length = 0;
    double height = 0;
    for (uint32_t node = 1; node < tree->node_count; node++) {
        depths[node] = depths[tree->nodes[node].parent] + tree->nodes[node].length;
        length += tree->nodes[node].length;
        height = fmax(height, depths[node]);
    }
    run_free(run, depths);
    int exponent = 0;
    frexp(length + tree->species_count * height, &exponent);
    forest->metric.unit = fmax(ldexp(1, exponent - LENGTH_BITS), DBL_TRUE_MIN);
    return true;
}

static bool plan_depths(tree_forest *forest, job_run *run, const phylogeny *tree, uint64_t *starts)
{
    uint64_t *const depths = forest->depths = run_allocate(run, tree->node_count, sizeof *depths);
    if (depths == NULL || !choose_unit(forest, run, tree)) {
        return false;
    }
    double shortest = INFINITY;
    for (uint32_t node = 1; node < tree->node_count; node++) {
        const double length = tree->nodes[node].length;
        const uint64_t units = (uint64_t)fmax(round(length / forest->metric.unit), length > 0);
        depths[node] = depths[tree->nodes[node].parent] + units;
        shortest = length > 0 ? fmin(shortest, length) : shortest;
        starts[node + 1] = starts[node] + units;
        forest->plan.height = depths[node] > forest->plan.height ? depths[node] : forest->plan.height;
    }
    forest->length = starts[tree->node_count];
    if (tree->negative_count > 0) {
        run_warn(run, "negative_length", "lengths just below 0 were taken as 0: %u of them, down to %g",
                 tree->negative_count, tree->most_negative);
    }
    if (shortest < MIN_UNITS_PER_BRANCH * forest->metric.unit) {
        run_warn(run, "coarse_lengths",
                 "beside the tree's whole length, a branch of %g is held only to the nearest %.2g", shortest,
                 forest->metric.unit);
    }
    return true;
}

/* `records` has room for one more, which stands for the end of the last zone. */
static void fill_records(tree_forest *forest, const phylogeny *tree, tree_record *records)
{
    for (uint32_t species = 0; species < tree->species_count; species++) {
        records[tree->species[species].first].zone = 1;
        records[tree->species[species].end].zone = 1;
    }
    records[tree->node_count].zone = 1;
    for (uint32_t node = 1; node <= tree->node_count; node++) {
        records[node].zone += records[node - 1].zone;
    }
    for (uint32_t node = 1; node < tree->node_count; node++) {
        records[node].parent = tree->nodes[node].parent;
        records[node].top = forest->depths[records[node].parent];
    }
    forest->plan.zones = tree->species_count > 0 ? records[tree->node_count].zone : 0;
}

static bool plan_tree(tree_forest *forest, job_run *run, const phylogeny *tree)
{
    tree_plan *const plan = &forest->plan;
    uint64_t *const starts = run_allocate(run, plan->nodes + 1, sizeof *starts);
    tree_record *const records = run_allocate(run, plan->nodes + 1, sizeof *records);
    tree_clade *const clades = run_allocate(run, plan->species, sizeof *clades);
    const bool is_filled =
        starts != NULL && records != NULL && clades != NULL && plan_depths(forest, run, tree, starts);
    if (is_filled) {
        fill_records(forest, tree, records);
    }
    for (uint32_t species = 0; is_filled && species < plan->species; species++) {
        const uint32_t first = tree->species[species].first;
        const uint32_t end = tree->species[species].end;
        clades[species] = (tree_clade){
            first, end, records[first].zone, records[end].zone, starts[first], starts[end] - starts[first]};
    }
    plan->starts = upload(forest, run, starts, (plan->nodes + 1) * sizeof *starts);
    plan->original = upload(forest, run, records, plan->nodes * sizeof *records);
    plan->clades = upload(forest, run, clades, plan->species * sizeof *clades);
    return is_filled && plan->starts != NULL && plan->original != NULL && plan->clades != NULL;
}

static const tree_tip *upload_tips(tree_forest *forest, job_run *run, const phylogeny *tree)
{
    tree_tip *const tips = run_allocate(run, forest->metric.tips, sizeof *tips);
    size_t count = 0;
    for (uint32_t branch = 0; tips != NULL && branch < tree->node_count + tree->species_count; branch++) {
        if (branch >= tree->node_count) {
            tips[count++] = (tree_tip){branch, forest->plan.height};
        } else if (phylogeny_is_tip(tree, branch)) {
            tips[count++] = (tree_tip){branch, forest->depths[branch]};
        }
    }
    return upload(forest, run, tips, count * sizeof *tips);
}

static const uint64_t *upload_min_tops(tree_forest *forest, job_run *run, const phylogeny *tree)
{
    const int64_t nodes = tree->node_count;
    const int levels = highest_bit(tree->node_count) + 1;
    uint64_t *const tops = run_allocate(run, levels * nodes, sizeof *tops);
    if (tops == NULL) {
        return NULL;
    }
    for (int64_t node = 0; node < nodes; node++) {
        tops[node] = forest->depths[tree->nodes[node].parent];
    }
    for (int level = 1; level < levels; level++) {
        const uint64_t *const halves = tops + (level - 1) * nodes;
        const int64_t half = INT64_C(1) << (level - 1);
        for (int64_t node = 0; node + 2 * half <= nodes; node++) {
            tops[level * nodes + node] = tree_shallower(halves[node], halves[node + half]);
        }
    }
    return upload(forest, run, tops, (size_t)(levels * nodes) * sizeof *tops);
}

static bool make_metric(tree_forest *forest, job_run *run, const phylogeny *tree)
{
    tree_metric *const metric = &forest->metric;
    metric->original_tips = tree->tip_count;
    metric->tips = tree->tip_count + tree->species_count;
    metric->tip = upload_tips(forest, run, tree);
    metric->min_tops = upload_min_tops(forest, run, tree);
    if (run_wants(run, TREE_MEAN_DISTANCES_NPY)) {
        metric->distances = tree_forest_allocate(
            forest, run, NULL, (size_t)(tree->species_count * metric->tips) * sizeof(tree_sum));
    }
    return metric->tip != NULL && metric->min_tops != NULL;
}

static void allocate_workspace(tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const tree_plan *const plan = &forest->plan;
    const int64_t each = divide_up(forest->backend->bytes_per_processor, tree_replica_bytes(&spec->size));
    const int64_t limit = tree_batch_limit(spec, run->extra_bytes);

    tree_batch *const workspace = &forest->workspace;
    workspace->count = plan->species > 0 ? lesser(limit, each * run->stream->processors) : limit;
    const size_t count = (size_t)workspace->count;
    workspace->copies =
        tree_forest_allocate(forest, run, NULL, count * plan->nodes * sizeof *workspace->copies);
    workspace->grafts =
        tree_forest_allocate(forest, run, NULL, count * plan->species * sizeof *workspace->grafts);
    workspace->sums = tree_forest_allocate(forest, run, NULL, count * plan->zones * sizeof *workspace->sums);
    workspace->latest =
        tree_forest_allocate(forest, run, NULL, count * plan->zones * sizeof *workspace->latest);
    workspace->order =
        tree_forest_allocate(forest, run, NULL, count * plan->species * sizeof *workspace->order);
    forest->totals = tree_forest_allocate(forest, run, NULL, sizeof *forest->totals);
}

bool tree_forest_create(tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const phylogeny *const read = &spec->read;
    const size_t read_bytes = read->node_count * sizeof *read->nodes +
                              read->species_count * sizeof *read->species + read->label_bytes;
    if (!run_count_memory(run, (int64_t)read_bytes, &run->why)) {
        return false;
    }
    forest->backend = tree_backend_for(run->stream);
    forest->plan.nodes = (uint32_t)spec->size.nodes;
    forest->plan.species = (uint32_t)spec->size.species;
    forest->plan.keys = philox_keys_of(spec->seed.value);
    if (!(spec->tree.origin != ABSENT ? plan_tree(forest, run, &spec->read) : plan_benchmark(forest, run))) {
        return false;
    }
    const bool measures = run_wants(run, TREE_MEAN_DISTANCES_NPY) || run_wants(run, TREE_DISTANCES_NPY);
    if (measures && !make_metric(forest, run, &spec->read)) {
        return false;
    }
    allocate_workspace(forest, run);
    return device_wait(run->stream); /* which also reports any allocation that failed */
}

void tree_forest_destroy(tree_forest *forest, job_run *run)
{
    while (forest->allocation_count > 0) {
        device_release(run->stream, forest->allocations[--forest->allocation_count]);
    }
    run_free(run, forest->depths);
}
