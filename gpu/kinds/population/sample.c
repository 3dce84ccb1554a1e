#include "gpu/kinds/population/sample.h"

#include "gpu/genetics/spectrum_file.h"
#include "gpu/genetics/spectrum_result.h"
#include "gpu/kinds/population/expected_sample.h"
#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"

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
        if (!conditions_at(&spec->model, wanted.deme, pool->generation, &deme, &run->why)) {
            return false;
        }
        plan->demes[axis] = (sampled_deme){history_slot(&living, wanted.deme), wanted.takes_all,
                                           (int32_t)wanted.chromosomes, frequency_of_one(deme.chromosomes)};
    }
    return true;
}

static bool add_drawn(double *spectrum, const gene_pool *pool, job_run *run, sampling *plan)
{
    const int64_t cells = ((const population_spec *)run->spec->own)->sampling.cells;
    uint32_t *const counts = run_allocate(run, cells, sizeof *counts);
    plan->spectrum = device_allocate(run->stream, (size_t)cells * sizeof *counts);
    bool ok = counts != NULL && plan->spectrum != NULL;
    for (int64_t first = 0; ok && first < pool->count; first += MUTATIONS_PER_CHUNK) {
        pool->backend->sample(run->stream, plan, first, lesser(first + MUTATIONS_PER_CHUNK, pool->count));
        ok = run_keep_going(run);
    }
    ok = ok && device_read(run->stream, counts, plan->spectrum, (size_t)cells * sizeof *counts);
    for (int64_t cell = 0; ok && cell < cells; cell++) {
        spectrum[cell] = counts[cell];
    }
    device_release(run->stream, plan->spectrum);
    run_free(run, counts);
    return ok;
}

/* Unfolded, with both corners 0; or NULL. The caller frees it. */
static double *spectrum_of(const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    double *const spectrum = run_allocate(run, spec->sampling.cells, sizeof *spectrum);
    sampling plan;
    if (spectrum == NULL || !plan_sampling(&plan, pool, run) ||
        !(spec->expected.value ? sample_add_expected(spectrum, pool, run, &plan)
                               : add_drawn(spectrum, pool, run, &plan))) {
        run_free(run, spectrum);
        return NULL;
    }
    spectrum[0] = 0;
    spectrum[spec->sampling.cells - 1] = 0;
    return spectrum;
}

bool sample_report(json_t *result, const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    frequency_spectrum spectrum = {&spec->sampling, .sites = spectrum_of(pool, run)};
    if (spectrum.sites == NULL) {
        return false;
    }
    spectrum_add_to_result(result, &spectrum, spec->folded.value);
    const bool written =
        !run_wants(run, POPULATION_SPECTRUM_FS) || spectrum_write(&spectrum, run, POPULATION_SPECTRUM_FS);
    run_free(run, spectrum.sites);
    return written;
}
