#include "gpu/kinds/population/mutation_files.h"

#include "protocol/formats/npy.h"
#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"

enum {
    VALUES_AT_A_TIME = 1 << 18
};

/* `column` has room for `count` values, and `rows` for that many in each slot. */
static bool read_rows(const gene_pool *pool, job_run *run, int64_t first, int64_t count, int slots,
                      int32_t *column, int32_t *rows)
{
    for (int slot = 0; slot < slots; slot++) {
        if (!device_read(run->stream, column, pool->list.copies + slot * pool->list.capacity + first,
                         (size_t)count * sizeof *column)) {
            return false;
        }
        for (int64_t row = 0; row < count; row++) {
            rows[row * slots + slot] = column[row];
        }
    }
    return true;
}

static bool write_counts(const gene_pool *pool, job_run *run, const living_demes *living)
{
    FILE *const file = run_output(run, POPULATION_COUNTS_NPY);
    if (file == NULL) {
        return false;
    }
    const int slots = living->count;
    npy_write_header(file, "<i4", (const int64_t[]){pool->count, slots}, 2);
    const int64_t most = lesser(VALUES_AT_A_TIME / greater(slots, 1), pool->count);
    int32_t *const column = run_allocate(run, most, sizeof *column);
    int32_t *const rows = run_allocate(run, most * slots, sizeof *rows);
    bool ok = column != NULL && rows != NULL;
    for (int64_t first = 0; ok && first < pool->count; first += most) {
        const int64_t count = lesser(most, pool->count - first);
        ok = read_rows(pool, run, first, count, slots, column, rows) && run_keep_going(run);
        fwrite(rows, sizeof *rows, (size_t)(count * slots), file);
    }
    run_free(run, column);
    run_free(run, rows);
    return ok;
}

static bool write_selections(const gene_pool *pool, job_run *run, const living_demes *living)
{
    const population_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, POPULATION_SELECTION_NPY);
    deme_conditions first_deme = {0};
    if (file == NULL || (pool->count > 0 && !conditions_at(&spec->model, living->demes[0], pool->generation,
                                                           &first_deme, &run->why))) {
        return false;
    }
    npy_write_header(file, "<f8", &pool->count, 1);
    const int64_t most = lesser(VALUES_AT_A_TIME, pool->count);
    double *const values = run_allocate(run, most, sizeof *values);
    bool ok = values != NULL;
    for (int64_t i = 0; ok && i < most; i++) {
        values[i] = first_deme.selection;
    }
    const double *const own = pool->list.selections;
    for (int64_t first = 0; ok && first < pool->count; first += most) {
        const size_t count = (size_t)lesser(most, pool->count - first);
        ok = (own == NULL || device_read(run->stream, values, own + first, count * sizeof *values)) &&
             run_keep_going(run);
        fwrite(values, sizeof *values, count, file);
    }
    run_free(run, values);
    return ok;
}

bool mutation_files_write(gene_pool *pool, job_run *run)
{
    const bool wants_counts = run_wants(run, POPULATION_COUNTS_NPY);
    const bool wants_selections = run_wants(run, POPULATION_SELECTION_NPY);
    if (!wants_counts && !wants_selections) {
        return true;
    }
    const living_demes living =
        history_living(&((const population_spec *)run->spec->own)->model, pool->generation);
    return pool_sort_by_birth(pool, run) && (!wants_counts || write_counts(pool, run, &living)) &&
           (!wants_selections || write_selections(pool, run, &living));
}
