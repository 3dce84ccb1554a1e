#include "gpu/kinds/population/sample.h"

#include "gpu/genetics/spectrum_file.h"
#include "gpu/genetics/spectrum_result.h"
#include "gpu/kinds/population/expected_sample.h"
#include "protocol/genetics/history.h"

#include <inttypes.h>

enum {
    LARGE_SAMPLE_DIVISOR = 5
};

static sampling plan_sampling(const gene_pool *pool, const earlier_samples *earlier,
                              const population_spec *spec)
{
    const living_demes living = history_living(&spec->model, pool->generation);
    sampling plan = {.keys = philox_keys_of(population_seed(spec)),
                     .from = spec->has_earlier_samples ? earlier->table : pool->list,
                     .deme_count = spec->sampling.axis_count,
                     .normals = pool->normals};
    for (int axis = 0; axis < plan.deme_count; axis++) {
        const sample_axis *const wanted = &spec->sampling.axes[axis];
        plan.demes[axis] = (sampled_deme){
            .slot = spec->has_earlier_samples ? axis : history_slot(&living, wanted->deme),
            .chromosomes = (int32_t)spec->sampled[axis].chromosomes,
            .size = (int32_t)wanted->chromosomes,
            .replaces = samples_with_replacement(spec) && !wanted->takes_all,
        };
    }
    return plan;
}

/* Drawing without replacement takes a step for each likely count. */
static int64_t mutations_per_chunk(const gene_pool *pool, const job_run *run, const sampling *plan)
{
    int64_t terms = 1;
    for (const sampled_deme *deme = plan->demes; deme < plan->demes + plan->deme_count; deme++) {
        terms += !deme->replaces && deme->size < deme->chromosomes ? 2 * likely_counts(deme->size) : 0;
    }
    return lesser(pool->backend->terms_per_chunk * run->stream->processors / terms, MUTATIONS_PER_CHUNK);
}

static bool sample_drawn(double *spectrum, const gene_pool *pool, job_run *run, sampling *plan, int64_t count)
{
    const int64_t cells = ((const population_spec *)run->spec->own)->sampling.cells;
    const int64_t chunk = mutations_per_chunk(pool, run, plan);
    uint32_t *const counts = run_allocate(run, cells, sizeof *counts);
    plan->spectrum = device_allocate(run->stream, (size_t)cells * sizeof *counts);
    bool ok = counts != NULL && plan->spectrum != NULL;
    for (int64_t first = 0; ok && first < count; first += chunk) {
        pool->backend->sample(run->stream, plan, first, lesser(first + chunk, count));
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
static double *spectrum_of(const gene_pool *pool, const earlier_samples *earlier, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    sampling plan = plan_sampling(pool, earlier, spec);
    const int64_t count = spec->has_earlier_samples ? earlier->table.capacity : pool->count;
    double *const spectrum = run_allocate(run, spec->sampling.cells, sizeof *spectrum);
    if (spectrum == NULL || !(spec->expected.value ? sample_expected(spectrum, pool, run, &plan, count)
                                                   : sample_drawn(spectrum, pool, run, &plan, count))) {
        run_free(run, spectrum);
        return NULL;
    }
    earlier_samples_add_to_spectrum(earlier, spec, spectrum);
    spectrum[0] = 0;
    spectrum[spec->sampling.cells - 1] = 0;
    return spectrum;
}

static void warn_of_a_large_sample(job_run *run)
{
    const population_spec *const spec = run->spec->own;
    for (int i = 0; spec->replacement.origin == ABSENT && i < spec->sampling.axis_count; i++) {
        const sample_axis *const axis = &spec->sampling.axes[i];
        if (!axis->takes_all && LARGE_SAMPLE_DIVISOR * axis->chromosomes > spec->sampled[i].chromosomes) {
            run_warn(run, "large_sample",
                     "%" PRId64 " of the %" PRId64
                     " chromosomes of deme %s are sampled with replacement, which "
                     "gives too few singletons; set replacement to false, or to true if that is meant",
                     axis->chromosomes, spec->sampled[i].chromosomes, axis->name);
            return;
        }
    }
}

bool sample_report(json_t *result, const gene_pool *pool, const earlier_samples *earlier, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    frequency_spectrum spectrum = {&spec->sampling, .sites = spectrum_of(pool, earlier, run)};
    if (spectrum.sites == NULL) {
        return false;
    }
    warn_of_a_large_sample(run);
    spectrum_add_to_result(result, &spectrum, spec->folded.value, run->stream->host_threads);
    const bool written =
        !run_wants(run, POPULATION_SPECTRUM_FS) || spectrum_write(&spectrum, run, POPULATION_SPECTRUM_FS);
    run_free(run, spectrum.sites);
    return written;
}
