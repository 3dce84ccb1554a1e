/*
 * `tree` as a simulation. Without species, a step copies one record. With them, the replicas go in batches:
 * copied, grafted a species at a time, and then finished a few replicas at a time, which is to check, measure
 * and write them. A step is then a graft, or as much other work.
 *
 * A replica follows from its number and the seed, so a checkpoint holds only what finished replicas add up
 * to.
 */
#include "gpu/kinds/tree/tree.h"

#include "gpu/kinds/tree/files.h"

enum {
    CHUNK_RECORDS = 1 << 26, /* between checks for a cancel: under a second on one core */
    RECORDS_PER_STEP = 64,
    PAIRS_PER_STEP = 32
};

typedef struct {
    tree_forest forest;
    tree_files files;
    int64_t progress; /* the records copied; with species, the replicas finished */

    tree_batch unfinished; /* what is left of the batch */
    int64_t grafted;       /* species, on each of its replicas */
    tree_batch unwritten;  /* what the last slice left for `record` */
} tree_state;

static bool writes_replicas(const job_run *run)
{
    return run_wants(run, TREE_TREES_NWK) || run_wants(run, TREE_DISTANCES_NPY);
}

static int64_t steps_to_finish_one(const tree_forest *forest)
{
    return forest->plan.nodes / RECORDS_PER_STEP +
           divide_up(tree_sums_of_group(&forest->plan, &forest->metric), PAIRS_PER_STEP);
}

static int64_t steps_left(const tree_state *tree, const job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const int64_t each = spec->size.species + steps_to_finish_one(&tree->forest);
    return (spec->replicas.value - tree->progress) * each - tree->unfinished.count * tree->grafted;
}

static bool create(void *state, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    tree_state *const tree = state;
    if (!tree_forest_create(&tree->forest, run)) {
        return false;
    }
    const bool grafts = spec->size.species > 0;
    run->steps = (uint64_t)(grafts ? steps_left(tree, run) : spec->replicas.value * spec->size.nodes);
    run->work = (double)spec->replicas.value *
                (double)(grafts ? spec->size.species : spec->size.nodes * TREE_RECORD_BYTES);
    run->work_unit = grafts ? "grafts" : "bytes";
    return tree_files_open(&tree->files, &tree->forest, run);
}

static void begin_batch(tree_state *tree, job_run *run)
{
    const tree_spec *const spec = run->spec->own;
    const tree_plan *const plan = &tree->forest.plan;
    tree_batch *const batch = &tree->unfinished;
    *batch = tree->forest.workspace;
    batch->first = (uint64_t)tree->progress;
    batch->count = lesser(batch->count, spec->replicas.value - tree->progress);
    tree->grafted = 0;

    const size_t count = (size_t)batch->count;
    tree->forest.backend->copy(run->stream, plan, batch->copies, (tree_span){0, batch->count * plan->nodes});
    device_clear(run->stream, batch->sums, count * plan->zones * sizeof *batch->sums);
    device_clear(run->stream, batch->latest, count * plan->zones * sizeof *batch->latest);
    device_clear(run->stream, batch->order, count * plan->species * sizeof *batch->order);
}

static void graft_some(tree_state *tree, job_run *run, int64_t quota)
{
    const tree_forest *const forest = &tree->forest;
    const int64_t wanted = divide_up(quota, tree->unfinished.count);
    const tree_span species = {tree->grafted, lesser(wanted, forest->plan.species - tree->grafted)};
    forest->backend->graft(run->stream, &forest->plan, &tree->unfinished, species);
    tree->grafted += species.count;
}

static void finish_some(tree_state *tree, job_run *run, int64_t quota)
{
    const tree_forest *const forest = &tree->forest;
    const tree_plan *const plan = &forest->plan;
    tree_batch part = tree->unfinished;
    part.count = lesser(divide_up(quota, steps_to_finish_one(forest)), part.count);
    if (run_wants(run, TREE_DISTANCES_NPY)) {
        /* A checkpoint must wait for the files, so keep each write short. */
        part.count = lesser(part.count, divide_up(8 * (int64_t)TREE_VALUES_AT_A_TIME,
                                                  forest->metric.tips * forest->metric.tips));
    }
    if (run_wants(run, TREE_TREES_NWK)) {
        part.count = lesser(part.count, divide_up(1 << 19, plan->nodes + plan->species));
    }
    forest->backend->add_mismatches(run->stream, plan, part.copies, (tree_span){0, part.count * plan->nodes},
                                    &forest->totals->mismatches);
    forest->backend->accumulate(run->stream, plan, &forest->metric, &part, &forest->totals->grafted_length);

    const int64_t left = tree->unfinished.count - part.count;
    tree->unfinished = tree_replica(plan, &part, part.count);
    tree->unfinished.count = left;
    tree->progress += part.count;
    tree->unwritten = part;
    tree->unwritten.count = writes_replicas(run) ? part.count : 0;
}

static int64_t step_batches(tree_state *tree, job_run *run, int64_t quota)
{
    const int64_t goal = greater(steps_left(tree, run) - quota, 0);
    const int64_t before = steps_left(tree, run);
    for (int64_t left = before; left > goal && tree->unwritten.count == 0; left = steps_left(tree, run)) {
        if (tree->unfinished.count == 0) {
            begin_batch(tree, run);
        }
        if (tree->grafted < tree->forest.plan.species) {
            graft_some(tree, run, left - goal);
        } else {
            finish_some(tree, run, left - goal);
        }
    }
    return before - steps_left(tree, run);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    tree_state *const tree = state;
    const tree_forest *const forest = &tree->forest;
    const int64_t wanted = (int64_t)(quota < run->steps - done ? quota : run->steps - done);
    if (forest->plan.species > 0) {
        /* After a restore, an unfinished batch's steps are taken again. */
        const uint64_t taken = (uint64_t)step_batches(tree, run, wanted);
        run->steps = done + taken + (uint64_t)steps_left(tree, run);
        return taken;
    }
    /* Whole cache lines, so that the next slice is aligned. */
    const tree_span records = {tree->progress,
                               lesser(divide_up(wanted, 64) * 64, (int64_t)(run->steps - done))};
    forest->backend->copy(run->stream, &forest->plan, forest->workspace.copies, records);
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
            forest->backend->add_mismatches(run->stream, &forest->plan, forest->workspace.copies, records,
                                            &forest->totals->mismatches);
        } else {
            forest->backend->copy(run->stream, &forest->plan, forest->workspace.copies, records);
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
    if (forest->plan.species == 0) {
        return !checkpoint_is_restoring(saved) || copy_or_check(forest, run, tree->progress, false);
    }
    const size_t sums = (size_t)tree_sums_of_group(&forest->plan, &forest->metric) - 1;
    return checkpoint_device(saved, forest->totals, sizeof *forest->totals) &&
           (sums == 0 || checkpoint_device(saved, forest->metric.distances, sums * sizeof(tree_sum)));
}

static json_t *result_of(const tree_forest *forest, const tree_spec *spec, const tree_totals *totals)
{
    const json_int_t replicas = spec->replicas.value;
    json_t *const result = json_pack(
        "{s:I, s:I, s:I, s:I}", "replicas", replicas, "nodes", (json_int_t)spec->size.nodes, "bytes",
        replicas * spec->size.nodes * TREE_RECORD_BYTES, "mismatches", (json_int_t)totals->mismatches);
    if (spec->tree.origin != ABSENT) {
        const double units = (double)forest->length + tree_sum_mean(totals->grafted_length, replicas);
        json_object_set_new(result, "tips", json_integer(spec->size.tips));
        json_object_set_new(result, "mean_length", json_real(units * forest->metric.unit));
    }
    return result;
}

static json_t *finish(void *state, job_run *run)
{
    tree_state *const tree = state;
    const tree_forest *const forest = &tree->forest;
    if (forest->plan.species == 0 && (!copy_or_check(forest, run, tree->progress, true) ||
                                      !tree_files_add(&tree->files, forest, run, &forest->workspace))) {
        return NULL;
    }
    tree_totals totals;
    if (!device_read(run->stream, &totals, forest->totals, sizeof totals) ||
        (run_wants(run, TREE_MEAN_DISTANCES_NPY) && !tree_files_write_means(&tree->files, forest, run))) {
        return NULL;
    }
    return result_of(forest, run->spec->own, &totals);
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
