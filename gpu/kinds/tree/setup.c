#include "gpu/kinds/tree/setup.h"

#include "gpu/kinds/tree/tables/tables.h"

#include <assert.h>

/* The replication benchmark's own record. */
typedef struct {
    int16_t parent;
    int16_t first_child;
    int16_t second_child;
    int16_t padding;
    double length;
} benchmark_record;

static_assert(sizeof(benchmark_record) == TREE_RECORD_BYTES && sizeof(tree_record) == TREE_RECORD_BYTES,
              "the spec counts on these sizes");
static_assert(sizeof(tree_graft) + sizeof(uint32_t) + 2 * (sizeof(uint64_t) + sizeof(uint32_t)) <=
                  TREE_BYTES_A_GRAFT,
              "a species brings a graft, a place in the order, and up to two zones");
static_assert(2 * (sizeof(tree_stretch) + sizeof(tree_point) + sizeof(uint32_t)) + sizeof(uint64_t) <=
                  TREE_FAMILY_BYTES_A_GRAFT,
              "and its share of tree_family_scratch, with a place in the order for its genus");
static_assert(2 * sizeof(tree_point) <= TREE_TOUR_BYTES_A_GRAFT &&
                  2 * sizeof(uint32_t) + sizeof(tree_point) <= TREE_TOUR_BYTES_A_TIP,
              "and of tree_tours");

enum {
    MAX_NODES_WITHIN_TURN = 1 << 14 /* whose tables take less time than waiting for the device again */
};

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

static bool fill_benchmark(tree_forest *forest, job_run *run)
{
    forest->plan.nodes = (uint32_t)forest->size->nodes;
    benchmark_record *const records =
        tree_forest_add_table(forest, run, &forest->plan.original, forest->plan.nodes, sizeof *records);
    for (int i = 0; records != NULL && i < (int)forest->plan.nodes; i++) {
        records[i] = (benchmark_record){(int16_t)i, (int16_t)i, (int16_t)i, 0, i};
    }
    return records != NULL;
}

static bool fill_tables(tree_forest *forest, job_run *run)
{
    const bool measures = run_wants(run, TREE_MEAN_DISTANCES_NPY) || run_wants(run, TREE_DISTANCES_NPY) ||
                          tree_makes_tours(forest->size);
    const bool takes_long = forest->size->all_nodes + forest->size->species > MAX_NODES_WITHIN_TURN;
    if (takes_long) {
        run_begin_host_work(run);
    }
    const bool are_filled = tree_fill_plan(forest, run) &&
                            (forest->read->new_genus_count == 0 || tree_fill_families(forest, run)) &&
                            (!measures || tree_fill_metric(forest, run));
    return (!takes_long || run_end_host_work(run)) && are_filled;
}

static void allocate_batch(tree_forest *forest, job_run *run, int64_t count)
{
    const tree_plan *const plan = &forest->plan;
    tree_batch *const batch = &forest->workspace;
    batch->count = count;
    batch->grafts = tree_forest_allocate(forest, run, count * plan->species, sizeof *batch->grafts);
    batch->sums = tree_forest_allocate(forest, run, count * plan->zones, sizeof *batch->sums);
    batch->latest = tree_forest_allocate(forest, run, count * plan->zones, sizeof *batch->latest);
    batch->order = tree_forest_allocate(forest, run, count * plan->shuffled, sizeof *batch->order);
    if (!forest->size->prunes) {
        forest->copies =
            tree_forest_allocate(forest, run, count * forest->size->most_nodes, sizeof(tree_record));
    }
}

static void allocate_family_scratch(tree_forest *forest, job_run *run, int64_t count)
{
    tree_family_scratch *const scratch = &forest->family_scratch;
    const int64_t species = count * forest->plan.species;
    scratch->progress = tree_forest_allocate(forest, run, count, sizeof *scratch->progress);
    scratch->stretches = tree_forest_allocate(forest, run, 2 * species + count, sizeof *scratch->stretches);
    scratch->crowns = tree_forest_allocate(forest, run, 2 * species, sizeof *scratch->crowns);
    scratch->crown_of = tree_forest_allocate(forest, run, species, sizeof *scratch->crown_of);
    scratch->cuts = tree_forest_allocate(forest, run, species, sizeof *scratch->cuts);
}

static void allocate_tours(tree_forest *forest, job_run *run, int64_t count)
{
    tree_tours *const tours = &forest->tours;
    const int64_t tips = count * forest->size->tips;
    tours->anchors =
        tree_forest_allocate(forest, run, 2 * count * forest->plan.species, sizeof *tours->anchors);
    tours->rank_of = tree_forest_allocate(forest, run, tips, sizeof *tours->rank_of);
    tours->tip_at = tree_forest_allocate(forest, run, tips, sizeof *tours->tip_at);
    tours->meetings =
        tree_forest_allocate(forest, run, forest->size->prunes ? tips : 0, sizeof *tours->meetings);
}

static bool allocate_sites(tree_forest *forest, job_run *run, int64_t max_layers)
{
    const int64_t wanted =
        divide_up(forest->backend->sites_per_processor * run->stream->processors, forest->sites.count);
    return tree_lay_out_sites(forest, run, lesser(max_layers, wanted));
}

static bool allocate_workspace(tree_forest *forest, job_run *run)
{
    const tree_size *const size = forest->size;
    const tree_replica_limits limits = tree_limit_replicas(size, run->extra_bytes);
    const int64_t each = divide_up(forest->backend->bytes_per_processor, tree_replica_bytes(size));
    const int64_t count =
        tree_only_copies(size) ? limits.in_batch : lesser(limits.in_batch, each * run->stream->processors);
    allocate_batch(forest, run, count);
    if (size->family_species > 0) {
        allocate_family_scratch(forest, run, count);
    }
    if (tree_makes_tours(size)) {
        allocate_tours(forest, run, count);
    }
    if (run_wants(run, TREE_MEAN_DISTANCES_NPY)) {
        forest->metric.distances =
            tree_forest_allocate(forest, run, tree_varying_pairs(size), sizeof(tree_sum));
    }
    forest->totals = tree_forest_allocate(forest, run, 1, sizeof *forest->totals);
    return size->sites == 0 || allocate_sites(forest, run, lesser(limits.at_sites, count));
}

bool tree_forest_create(tree_forest *forest, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    forest->backend = tree_backend_for(run->stream);
    forest->read = &spec->read;
    forest->size = &spec->size;
    forest->plan.trees = (uint32_t)lesser(spec->size.trees, spec->size.replicas);
    forest->plan.keys = philox_keys_of(spec->seed.value);
    if (!run_count_memory(run, spec->size.held_bytes, &run->why) ||
        !(spec->tree.origin != ABSENT ? fill_tables(forest, run) : fill_benchmark(forest, run)) ||
        !allocate_workspace(forest, run)) {
        return false;
    }
    tree_forest_upload(forest, run);
    return device_wait(run->stream); /* which also reports any allocation that failed */
}
