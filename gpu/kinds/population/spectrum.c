#include "gpu/kinds/population/spectrum.h"

#include "protocol/base/number.h"
#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CELLS_AT_A_TIME = 1 << 18
};

const char *spectrum_deme_name(const population_spec *spec, int axis)
{
    return spec->model.graph
        .demes[history_living(&spec->model, spec->generations.value).demes[spec->sampling.axes[axis].slot]]
        .name;
}

static bool plan_sampling(sampling *plan, const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const living_demes living = history_living(&spec->model, pool->generation);
    *plan = (sampling){.keys = philox_keys_of(population_seed(spec)),
                       .from = pool->list,
                       .deme_count = spec->sampling.axis_count,
                       .normals = pool->normals};
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        const sample_axis wanted = spec->sampling.axes[axis];
        deme_conditions deme;
        if (!conditions_at(&spec->model, living.demes[wanted.slot], pool->generation, &deme, &run->why)) {
            return false;
        }
        plan->demes[axis] = (sampled_deme){wanted.slot, wanted.takes_all, (int32_t)wanted.chromosomes,
                                           frequency_of_one(deme.chromosomes)};
    }
    return true;
}

static bool add_drawn(double *spectrum, const gene_pool *pool, job_run *run, sampling *plan)
{
    const int64_t cells = ((const population_spec *)run->spec->own)->sampling.cells;
    uint32_t *const counts = run_allocate(run, cells, sizeof *counts);
    plan->spectrum = device_allocate(run->stream, (size_t)cells * sizeof *counts);
    bool sound = counts != NULL && plan->spectrum != NULL;
    for (int64_t first = 0; sound && first < pool->count; first += MUTATIONS_AT_A_TIME) {
        pool->backend->sample(run->stream, plan, first, lesser(first + MUTATIONS_AT_A_TIME, pool->count));
        sound = run_keep_going(run);
    }
    sound = sound && device_read(run->stream, counts, plan->spectrum, (size_t)cells * sizeof *counts);
    for (int64_t cell = 0; sound && cell < cells; cell++) {
        spectrum[cell] = counts[cell];
    }
    device_release(run->stream, plan->spectrum);
    run_free(run, counts);
    return sound;
}

double *spectrum_of(const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    double *const spectrum = run_allocate(run, spec->sampling.cells, sizeof *spectrum);
    sampling plan;
    if (spectrum == NULL || !plan_sampling(&plan, pool, run) ||
        !(spec->expected.value ? spectrum_add_expected(spectrum, pool, run, &plan)
                               : add_drawn(spectrum, pool, run, &plan))) {
        run_free(run, spectrum);
        return NULL;
    }
    spectrum[0] = 0;
    spectrum[spec->sampling.cells - 1] = 0;
    return spectrum;
}

/* Positive where the derived allele is the sample's major one. */
static int64_t excess_of(const population_spec *spec, const int64_t *copies)
{
    int64_t excess = 0;
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        excess += 2 * copies[axis] - spec->sampling.axes[axis].chromosomes;
    }
    return excess;
}

void spectrum_fold(const population_spec *spec, double *spectrum)
{
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0, mirror = spec->sampling.cells - 1; cell < mirror; cell++, mirror--) {
        const double both = spectrum[cell] + spectrum[mirror];
        const int64_t excess = excess_of(spec, copies);
        const double kept = excess == 0 ? both / 2 : both;
        spectrum[cell] = excess <= 0 ? kept : 0;
        spectrum[mirror] = excess >= 0 ? kept : 0;
        spectrum_next_cell(spec, copies);
    }
}

bool spectrum_write(job_run *run, const double *spectrum)
{
    const population_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, POPULATION_SPECTRUM_FS);
    if (file == NULL) {
        return false;
    }
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        fprintf(file, "%" PRId64 " ", spec->sampling.axes[axis].chromosomes + 1);
    }
    fputs(spec->folded.value ? "folded" : "unfolded", file);
    for (int axis = 0; axis < spec->sampling.axis_count; axis++) {
        fprintf(file, " \"%s\"", spectrum_deme_name(spec, axis));
    }
    for (int64_t cell = 0; cell < spec->sampling.cells; cell++) {
        if (cell % CELLS_AT_A_TIME == 0 && !run_keep_going(run)) {
            return false;
        }
        fputc(cell == 0 ? '\n' : ' ', file);
        if (spectrum[cell] == floor(spectrum[cell])) {
            fprintf(file, "%" PRId64, (int64_t)spectrum[cell]);
        } else {
            fputs(number_write_real(spectrum[cell]).text, file);
        }
    }
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0; cell < spec->sampling.cells; cell++) {
        const bool is_masked = cell == 0 || cell == spec->sampling.cells - 1 ||
                               (spec->folded.value && excess_of(spec, copies) > 0);
        fputc(cell == 0 ? '\n' : ' ', file);
        fputc(is_masked ? '1' : '0', file);
        spectrum_next_cell(spec, copies);
    }
    fputc('\n', file);
    return true;
}
