#include "gpu/kinds/population/mutation_files.h"

#include "gpu/kinds/population/host_pool.h"
#include "protocol/formats/npy.h"
#include "protocol/genetics/conditions.h"

#include <stdlib.h>

enum {
    ROWS_PER_CANCEL_CHECK = 1 << 18
};

static bool write_counts(const host_pool *mutations, job_run *run)
{
    FILE *const file = run_output(run, POPULATION_COUNTS_NPY);
    if (file == NULL) {
        return false;
    }
    npy_write_header(file, "<i4", (const int64_t[]){mutations->count, mutations->living.count}, 2);
    for (int64_t rank = 0; rank < mutations->count; rank++) {
        if (rank % ROWS_PER_CANCEL_CHECK == 0 && !run_keep_going(run)) {
            return false;
        }
        int32_t row[MAX_LIVING];
        for (int slot = 0; slot < mutations->living.count; slot++) {
            row[slot] = host_pool_copies(mutations, rank, slot);
        }
        fwrite_unlocked(row, sizeof *row, (size_t)mutations->living.count, file);
    }
    return true;
}

static bool write_selections(const host_pool *mutations, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, POPULATION_SELECTION_NPY);
    deme_conditions first = {0};
    if (file == NULL ||
        (mutations->count > 0 && !conditions_at(&spec->model, mutations->living.demes[0],
                                                spec->generations.value, &first, &run->why))) {
        return false;
    }
    npy_write_header(file, "<f8", &mutations->count, 1);
    for (int64_t rank = 0; rank < mutations->count; rank++) {
        if (rank % ROWS_PER_CANCEL_CHECK == 0 && !run_keep_going(run)) {
            return false;
        }
        const double *const own = mutations->selections;
        fwrite_unlocked(own != NULL ? &own[mutations->order[rank]] : &first.selection, sizeof(double), 1,
                        file);
    }
    return true;
}

bool mutation_files_write(const gene_pool *pool, job_run *run)
{
    const bool wants_counts = run_wants(run, POPULATION_COUNTS_NPY);
    const bool wants_selections = run_wants(run, POPULATION_SELECTION_NPY);
    if (!wants_counts && !wants_selections) {
        return true;
    }
    host_pool mutations;
    const bool written = host_pool_fetch(&mutations, pool, run) && host_pool_sort_by_birth(&mutations, run) &&
                         (!wants_counts || write_counts(&mutations, run)) &&
                         (!wants_selections || write_selections(&mutations, run));
    host_pool_free(&mutations, run);
    return written;
}
