#include "gpu/kinds/population/report.h"

#include "gpu/kinds/population/roster.h"
#include "gpu/kinds/population/spectrum.h"
#include "gpu/kinds/population/statistics.h"
#include "protocol/formats/npy.h"
#include "protocol/genetics/conditions.h"

#include <stdlib.h>

enum {
    MAX_CELLS_IN_RESULT = 10000,
    ROWS_AT_A_TIME = 1 << 18
};

static bool write_counts(const roster *mutations, job_run *run)
{
    FILE *const file = run_output(run, POPULATION_COUNTS_NPY);
    if (file == NULL) {
        return false;
    }
    npy_write_header(file, "<i4", (const int64_t[]){mutations->count, mutations->living.count}, 2);
    for (int64_t rank = 0; rank < mutations->count; rank++) {
        if (rank % ROWS_AT_A_TIME == 0 && !run_keep_going(run)) {
            return false;
        }
        int32_t row[MAX_LIVING];
        for (int slot = 0; slot < mutations->living.count; slot++) {
            row[slot] = roster_copies(mutations, rank, slot);
        }
        fwrite_unlocked(row, sizeof *row, (size_t)mutations->living.count, file);
    }
    return true;
}

static bool write_selections(const roster *mutations, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, POPULATION_SELECTION_NPY);
    deme_conditions first;
    if (file == NULL || !conditions_at(&spec->model, mutations->living.demes[0], spec->generations.value,
                                       &first, &run->why)) {
        return false;
    }
    npy_write_header(file, "<f8", &mutations->count, 1);
    for (int64_t rank = 0; rank < mutations->count; rank++) {
        if (rank % ROWS_AT_A_TIME == 0 && !run_keep_going(run)) {
            return false;
        }
        const double *const own = mutations->selections;
        fwrite_unlocked(own != NULL ? &own[mutations->order[rank]] : &first.selection, sizeof(double), 1,
                        file);
    }
    return true;
}

bool report_mutations(const gene_pool *pool, job_run *run)
{
    const bool wants_counts = run_wants(run, POPULATION_COUNTS_NPY);
    const bool wants_selections = run_wants(run, POPULATION_SELECTION_NPY);
    if (!wants_counts && !wants_selections) {
        return true;
    }
    roster mutations;
    const bool written = roster_fetch(&mutations, pool, run) && roster_sort_by_birth(&mutations, run) &&
                         (!wants_counts || write_counts(&mutations, run)) &&
                         (!wants_selections || write_selections(&mutations, run));
    roster_free(&mutations, run);
    return written;
}

static json_t *cells_of(const population_spec *spec, const double *spectrum)
{
    json_t *const cells = json_array();
    for (int64_t cell = 0; cell < spec->sampling.cells; cell++) {
        const double sites = spectrum[cell];
        json_array_append_new(cells,
                              sites == floor(sites) ? json_integer((json_int_t)sites) : json_real(sites));
    }
    return cells;
}

bool report_sample(json_t *result, const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    double *const spectrum = spectrum_of(pool, run);
    if (spectrum == NULL) {
        return false;
    }
    json_t *const names = json_array();
    json_t *const shape = json_array();
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        json_array_append_new(names, json_string(spectrum_deme_name(spec, axis)));
        json_array_append_new(shape, json_integer(spec->sampling.axes[axis].chromosomes + 1));
    }
    json_object_set_new(result, "sampled", names);
    json_object_set_new(result, "shape", shape);
    statistics_add(result, spec, spectrum);
    if (spec->folded.value) {
        spectrum_fold(spec, spectrum);
    }
    if (spec->sampling.cells <= MAX_CELLS_IN_RESULT) {
        json_object_set_new(result, "spectrum", cells_of(spec, spectrum));
    }
    const bool written = !run_wants(run, POPULATION_SPECTRUM_FS) || spectrum_write(run, spectrum);
    run_free(run, spectrum);
    return written;
}
