/*
 * `tree` as a simulation. If a job only copies, a step copies one record. Otherwise the replicas go in
 * batches: copied, grafted a species or a new genus at a time, and then finished a few replicas at a time,
 * which is to check, prune, measure and write them. A step is then a graft, or as much other work.
 *
 * A replica follows from its number and the seed, so a checkpoint holds only what finished replicas add up
 * to.
 */
#include "gpu/kinds/tree/tree.h"

#include "gpu/kinds/tree/output/files.h"
#include "gpu/kinds/tree/output/links.h"
#include "gpu/kinds/tree/output/reports.h"
#include "gpu/kinds/tree/setup.h"

enum {
    CHUNK_RECORDS = 1 << 26, /* between checks for a cancel: under a second on one core */
    RECORDS_PER_STEP = 64,
    PAIRS_PER_STEP = 32,
    TOURED_TIPS_PER_STEP = 4,
    WRITTEN_NODES_PER_SLICE = 1 << 19
};

typedef struct {
    tree_forest forest;
    tree_files files;
    int64_t progress; /* the replicas finished; if it only copies, the records */

    int64_t first_record;  /* of the batch, among those of all the replicas */
    tree_batch unfinished; /* what is left of the batch */
    int64_t grafted;       /* steps, on each of its replicas */
    tree_batch unwritten;  /* what the last slice left for `record` */
} tree_state;

static bool writes_replicas(const job_run *run)
{
    return run_wants(run, TREE_TREES_NWK) || run_wants(run, TREE_DISTANCES_NPY);
}

static int64_t steps_to_graft_one(const tree_forest *forest)
{
    return forest->plan.free_species + forest->read->new_genus_count;
}

static int64_t steps_to_finish_one(const tree_forest *forest)
{
    const tree_size *const size = forest->size;
    return (size->prunes ? 0 : size->most_nodes / RECORDS_PER_STEP) +
           divide_up(tree_sums_of_group(&forest->metric), PAIRS_PER_STEP) +
           (tree_makes_tours(size) ? size->species + size->tips / TOURED_TIPS_PER_STEP : 0) + size->members +
           size->sites;
}

static int64_t steps_left(const tree_state *tree)
{
    const int64_t each = steps_to_graft_one(&tree->forest) + steps_to_finish_one(&tree->forest);
    return (tree->forest.size->replicas - tree->progress) * each - tree->unfinished.count * tree->grafted;
}

static bool create(void *state, job_run *run)
{
    tree_state *const tree = state;
    tree_forest *const forest = &tree->forest;
    if (!tree_forest_create(forest, run)) {
        return false;
    }
    const tree_size *const size = forest->size;
    const int64_t records = tree_records_before(forest, size->replicas);
    run->steps = (uint64_t)(tree_only_copies(size) ? records : steps_left(tree));
    run->work =
        size->rows > 0 ? (double)size->replicas * (double)size->species : (double)records * TREE_RECORD_BYTES;
    run->work_unit = size->rows > 0 ? "grafts" : "bytes";
    tree_warn_of_names(forest->read, run);
    return tree_files_open(&tree->files, forest, run);
}

/* Of these replicas' copies. */
static tree_span records_of(const tree_forest *forest, const tree_batch *batch)
{
    const int64_t first = tree_records_before(forest, (int64_t)batch->first);
    return (tree_span){first, tree_records_before(forest, (int64_t)batch->first + batch->count) - first};
}

static void begin_batch(tree_state *tree, job_run *run)
{
    const tree_forest *const forest = &tree->forest;
    const tree_plan *const plan = &forest->plan;
    tree_batch *const batch = &tree->unfinished;
    *batch = forest->workspace;
    batch->first = (uint64_t)tree->progress;
    batch->count = lesser(batch->count, forest->size->replicas - tree->progress);
    tree->grafted = 0;
    if (!forest->size->prunes) {
        tree->first_record = records_of(forest, batch).first;
        forest->backend->copy(run->stream, plan, forest->copies, records_of(forest, batch));
    }
    const size_t count = (size_t)batch->count;
    device_clear(run->stream, batch->sums, count * plan->zones * sizeof *batch->sums);
    device_clear(run->stream, batch->latest, count * plan->zones * sizeof *batch->latest);
    device_clear(run->stream, batch->order, count * plan->shuffled * sizeof *batch->order);
}

static void graft_some(tree_state *tree, job_run *run, int64_t quota)
{
    const tree_forest *const forest = &tree->forest;
    const int64_t free_species = forest->plan.free_species;
    const int64_t end = tree->grafted < free_species ? free_species : steps_to_graft_one(forest);
    const int64_t count = lesser(divide_up(quota, tree->unfinished.count), end - tree->grafted);
    if (tree->grafted < free_species) {
        forest->backend->graft(run->stream, &forest->plan, &tree->unfinished,
                               (tree_span){tree->grafted, count});
    } else {
        forest->backend->graft_genera(run->stream, &forest->plan, &forest->families, &tree->unfinished,
                                      &forest->family_scratch,
                                      (tree_span){tree->grafted - free_species, count});
    }
    tree->grafted += count;
}

static int64_t replicas_to_finish(const tree_state *tree, const job_run *run, int64_t quota)
{
    const tree_forest *const forest = &tree->forest;

    /* The largest site takes as long on one layer as on all, so a smaller quota would only waste the device.
     */
    const int64_t least_quota = forest->sites.most_layers * (forest->size->members + forest->size->sites);
    int64_t count = divide_up(greater(quota, least_quota), steps_to_finish_one(forest));

    /* A checkpoint must wait for the files, so keep each write short. */
    if (run_wants(run, TREE_DISTANCES_NPY)) {
        count = lesser(
            count, divide_up(8 * (int64_t)TREE_VALUES_AT_A_TIME, forest->size->tips * forest->size->tips));
    }
    if (run_wants(run, TREE_TREES_NWK)) {
        count = lesser(count, divide_up(WRITTEN_NODES_PER_SLICE, tree_link_count(forest->size)));
    }
    return lesser(count, tree->unfinished.count);
}

static void finish_some(tree_state *tree, job_run *run, int64_t quota)
{
    const tree_forest *const forest = &tree->forest;
    const tree_backend *const side = forest->backend;
    const tree_plan *const plan = &forest->plan;
    tree_batch part = tree->unfinished;
    part.count = replicas_to_finish(tree, run, quota);
    if (!forest->size->prunes) {
        const tree_span records = records_of(forest, &part);
        side->add_mismatches(run->stream, plan, forest->copies + (records.first - tree->first_record),
                             records, &forest->totals->mismatches);
    }
    if (tree_makes_tours(forest->size)) {
        side->make_tours(run->stream, plan, &forest->metric, &part, &forest->tours, &forest->totals->length);
    }
    if (forest->sites.count > 0) {
        side->measure_sites(run->stream, plan, &forest->metric, &part, &forest->tours, &forest->sites);
    }
    side->accumulate(run->stream, plan, &forest->metric, &part, &forest->totals->length);

    const int64_t left = tree->unfinished.count - part.count;
    tree->unfinished = tree_replica(plan, &part, part.count);
    tree->unfinished.count = left;
    tree->progress += part.count;
    tree->unwritten = part;
    tree->unwritten.count = writes_replicas(run) ? part.count : 0;
}

static int64_t step_batches(tree_state *tree, job_run *run, int64_t quota)
{
    const int64_t before = steps_left(tree);
    const int64_t goal = greater(before - quota, 0);
    for (int64_t left = before; left > goal && tree->unwritten.count == 0; left = steps_left(tree)) {
        if (tree->unfinished.count == 0) {
            begin_batch(tree, run);
        }
        if (tree->grafted < steps_to_graft_one(&tree->forest)) {
            graft_some(tree, run, left - goal);
        } else {
            finish_some(tree, run, left - goal);
        }
    }
    return before - steps_left(tree);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    tree_state *const tree = state;
    const tree_forest *const forest = &tree->forest;
    const int64_t wanted = (int64_t)(quota < run->steps - done ? quota : run->steps - done);
    if (!tree_only_copies(forest->size)) {
        /* After a restore, an unfinished batch's steps are taken again. */
        const uint64_t taken = (uint64_t)step_batches(tree, run, wanted);
        run->steps = done + taken + (uint64_t)steps_left(tree);
        return taken;
    }
    /* Whole cache lines, so that the next slice is aligned. */
    const tree_span records = {tree->progress,
                               lesser(divide_up(wanted, 64) * 64, (int64_t)(run->steps - done))};
    forest->backend->copy(run->stream, &forest->plan, forest->copies + records.first, records);
    tree->progress += records.count;
    return (uint64_t)records.count;
}

static bool record(void *state, job_run *run)
{
    tree_state *const tree = state;
    const tree_batch unwritten = tree->unwritten;
    tree->unwritten.count = 0;
    return unwritten.count == 0 || tree_files_add(&tree->files, &tree->forest, run, &unwritten);
}

/* Copies or checks the first `count` records, outside the timed slices. */
static bool copy_or_check(const tree_forest *forest, job_run *run, int64_t count, bool checks)
{
    for (int64_t first = 0; first < count; first += CHUNK_RECORDS) {
        const tree_span records = {first, lesser(CHUNK_RECORDS, count - first)};
        if (!run_keep_going(run)) {
            return false;
        }
        if (checks) {
            forest->backend->add_mismatches(run->stream, &forest->plan, forest->copies + first, records,
                                            &forest->totals->mismatches);
        } else {
            forest->backend->copy(run->stream, &forest->plan, forest->copies + first, records);
        }
    }
    return true;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    tree_state *const tree = state;
    const tree_forest *const forest = &tree->forest;
    if (!checkpoint_host(saved, &tree->progress, sizeof tree->progress)) {
        return false;
    }
    if (tree_only_copies(forest->size)) {
        return !checkpoint_is_restoring(saved) || copy_or_check(forest, run, tree->progress, false);
    }
    const size_t sums = (size_t)tree_sums_of_group(&forest->metric) - 1;
    const size_t moments = (size_t)forest->sites.count * TREE_MEASURES;
    return checkpoint_device(saved, forest->totals, sizeof *forest->totals) &&
           (sums == 0 || checkpoint_device(saved, forest->metric.distances, sums * sizeof(tree_sum))) &&
           (moments == 0 || checkpoint_device(saved, forest->sites.moments, moments * sizeof(tree_moments)));
}

static double mean_length(const tree_forest *forest, const tree_totals *totals)
{
    const uint64_t replicas = (uint64_t)forest->size->replicas;
    const __uint128_t original = forest->size->prunes ? 0 : forest->original_length;
    const uint64_t whole_units = (uint64_t)(original / replicas);
    const double units = (double)whole_units + (double)(original % replicas) / (double)replicas +
                         tree_sum_mean(totals->length, forest->size->replicas);
    return units * forest->metric.unit;
}

static json_t *result_of(const tree_forest *forest, const tree_totals *totals)
{
    const tree_size *const size = forest->size;
    const json_int_t bytes = tree_records_before(forest, size->replicas) * TREE_RECORD_BYTES;
    json_t *const result =
        json_pack("{s:I, s:I, s:I, s:I}", "replicas", (json_int_t)size->replicas, "nodes",
                  (json_int_t)size->nodes, "bytes", bytes, "mismatches", (json_int_t)totals->mismatches);
    if (size->tips > 0) {
        json_object_set_new(result, "trees", json_integer(size->trees));
        json_object_set_new(result, "tips", json_integer(size->tips));
        json_object_set_new(result, "mean_length", json_real(mean_length(forest, totals)));
    }
    if (size->has_table) {
        json_object_set_new(result, "statuses", tree_count_statuses(forest->read));
    }
    return result;
}

static json_t *finish(void *state, job_run *run)
{
    tree_state *const tree = state;
    const tree_forest *const forest = &tree->forest;
    if (tree_only_copies(forest->size) && (!copy_or_check(forest, run, tree->progress, true) ||
                                           !tree_files_add(&tree->files, forest, run, &forest->workspace))) {
        return NULL;
    }
    tree_totals totals;
    if (!device_read(run->stream, &totals, forest->totals, sizeof totals) ||
        !tree_files_finish(&tree->files, forest, run)) {
        return NULL;
    }
    return result_of(forest, &totals);
}

static void destroy(void *state, job_run *run)
{
    tree_state *const tree = state;
    tree_files_close(&tree->files, run);
    tree_forest_destroy(&tree->forest, run);
}

const simulation TREE_SIMULATION = {
    .kind = &TREE_KIND,
    .state_size = sizeof(tree_state),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
