#include "gpu/kinds/tree/forest.h"

#include <assert.h>

void *tree_forest_add_table(tree_forest *forest, job_run *run, void *member, int64_t count, size_t size)
{
    assert(forest->table_count < TREE_MAX_ARRAYS);
    void *const table = run_allocate(run, count, size);
    forest->tables[forest->table_count++] = (tree_table){member, table, (size_t)greater(count, 1) * size};
    memcpy(member, &table, sizeof table);
    return table;
}

static void *keep(tree_forest *forest, void *on_device)
{
    assert(forest->allocation_count < TREE_MAX_ARRAYS);
    forest->allocations[forest->allocation_count++] = on_device;
    return on_device;
}

void tree_forest_upload(tree_forest *forest, job_run *run)
{
    while (forest->table_count > 0) {
        const tree_table table = forest->tables[--forest->table_count];
        void *const on_device = keep(forest, device_copy_of(run->stream, table.on_host, table.bytes));
        memcpy(table.member, &on_device, sizeof on_device);
        run_free(run, table.on_host);
    }
}

void *tree_forest_allocate(tree_forest *forest, job_run *run, int64_t count, size_t size)
{
    return keep(forest, device_allocate(run->stream, (size_t)greater(count, 1) * size));
}

void tree_forest_destroy(tree_forest *forest, job_run *run)
{
    while (forest->allocation_count > 0) {
        device_release(run->stream, forest->allocations[--forest->allocation_count]);
    }
    while (forest->table_count > 0) {
        run_free(run, forest->tables[--forest->table_count].on_host);
    }
    run_free(run, forest->depths);
    run_free(run, forest->heights);
}

int64_t tree_records_before(const tree_forest *forest, int64_t replica)
{
    if (forest->size->prunes) {
        return 0;
    }
    const int64_t into_round = replica % forest->plan.trees;
    return replica / forest->plan.trees * forest->plan.nodes +
           (into_round > 0 ? forest->read->roots[into_round] : 0);
}
