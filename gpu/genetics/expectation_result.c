#include "gpu/genetics/expectation_result.h"

#include "gpu/genetics/spectrum_result.h"
#include "gpu/genetics/warnings.h"

/* Scales the cells to the data, if their scale is free. */
static bool compare_with_data(job_run *run, const observed_data *observed, frequency_spectrum *spectrum,
                              double *scale, double *log_likelihood)
{
    const int64_t cells = spectrum->sample->cells;
    double *const expected = run_allocate(run, cells, sizeof *expected);
    if (expected == NULL) {
        return false;
    }
    memcpy(expected, spectrum->sites, (size_t)cells * sizeof *expected);
    *scale = observed_expect(observed, expected);
    *log_likelihood = observed_log_likelihood(observed, expected);
    run_free(run, expected);
    for (int64_t cell = 0; cell < cells; cell++) {
        spectrum->sites[cell] *= *scale;
    }
    return true;
}

json_t *expectation_result(job_run *run, const expectation_spec *spec, const spectrum_point *point,
                           const observed_data *observed, frequency_spectrum *spectrum)
{
    const bool has_data = spec->data.origin != ABSENT;
    *spectrum = (frequency_spectrum){.sample = &spec->model.sample, .sites = point->cells};
    double scale = 1;
    double log_likelihood = NAN;
    if (has_data && !compare_with_data(run, observed, spectrum, &scale, &log_likelihood)) {
        return NULL;
    }
    json_t *const result = json_object();
    if (has_data) { /* it is not finite if there are no mutations */
        json_object_set_new(result, "log_likelihood",
                            isfinite(log_likelihood) ? json_real(log_likelihood) : json_null());
    }
    json_object_set_new(result, "theta", json_real(point->theta * scale));
    json_object_set_new(result, "error", json_real(point->error));
    spectrum_add_to_result(result, spectrum, spec->folded.value, run->stream->host_threads);
    warn_if_clipped(run, point->clipped);
    return result;
}
