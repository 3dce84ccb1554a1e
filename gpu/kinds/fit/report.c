#include "gpu/kinds/fit/report.h"

#include "gpu/genetics/expectation_result.h"
#include "gpu/genetics/spectrum_file.h"
#include "gpu/genetics/spectrum_picture.h"
#include "protocol/base/number.h"
#include "protocol/formats/csv.h"

#include <stdlib.h>

static const double AGREEMENT = 0.1;   /* in log-likelihood */
static const double NEAR_BOUND = 0.01; /* of a range */

static bool write_model(job_run *run, const diffusion_model *model, const double *estimates)
{
    FILE *const file = run_output(run, FIT_MODEL_YAML);
    diffusion_instance instance = {0};
    const bool is_written = file != NULL && diffusion_instantiate(model, estimates, &instance, &run->why);
    if (is_written) {
        char *const text = diffusion_demes_yaml(model, &instance);
        fputs(text, file);
        free(text);
    }
    diffusion_instance_free(&instance);
    return is_written;
}

/* A search that found no valid point has a row of empty fields. */
static void write_search(FILE *file, const fit_spec *spec, const search *ended)
{
    const bool is_valid = ended->status != SEARCH_INVALID;
    double values[MAX_PARAMETERS];
    search_values(ended, spec, values);
    fputs(is_valid ? number_write_real(ended->log_likelihood).text : "", file);
    for (int i = 0; i < spec->parameter_count; i++) {
        fprintf(file, ",%s", is_valid ? number_write_real(values[i]).text : "");
    }
    fputc('\n', file);
}

static bool write_starts(job_run *run, const fit_spec *spec, const search *searches)
{
    FILE *const file = run_output(run, FIT_STARTS_CSV);
    if (file == NULL) {
        return false;
    }
    fputs("log_likelihood", file);
    for (int i = 0; i < spec->parameter_count; i++) {
        fputc(',', file);
        csv_write_text(file, spec->parameters.names[i]);
    }
    fputc('\n', file);
    int ranked[MAX_STARTS];
    searches_rank(searches, (int)spec->starts.value, ranked);
    for (int rank = 0; rank < spec->starts.value; rank++) {
        write_search(file, spec, &searches[ranked[rank]]);
    }
    return true;
}

static json_t *report_spectrum(const evaluator *model, const spectrum_point *point)
{
    job_run *const run = model->run;
    frequency_spectrum spectrum;
    json_t *const result = expectation_result(run, &model->spec->expectation, point, &model->data, &spectrum);
    if (result == NULL ||
        (run_wants(run, FIT_SPECTRUM_FS) && !spectrum_write(&spectrum, run, FIT_SPECTRUM_FS)) ||
        (run_wants(run, FIT_PNG) &&
         !spectrum_write_comparison(&spectrum, model->data.spectrum.sites, run, FIT_PNG))) {
        json_decref(result);
        return NULL;
    }
    return result;
}

static int count_agreeing(const fit_spec *spec, const search *searches, const search *best)
{
    int agreeing = 0;
    for (int i = 0; i < spec->starts.value; i++) {
        agreeing += searches[i].log_likelihood >= best->log_likelihood - AGREEMENT;
    }
    return agreeing;
}

static void warn_of_doubt(job_run *run, const fit_spec *spec, const search *best, int agreeing)
{
    if (agreeing == 1 && spec->starts.value > 1) {
        run_warn(
            run, "not_converged",
            "only 1 of the %d starts reached the best likelihood, so there may be a better one; try more "
            "starts or narrower ranges",
            (int)spec->starts.value);
    } else if (best->status == SEARCH_EXHAUSTED) {
        run_warn(run, "not_converged",
                 "the best search was still climbing after %d iterations; run it again with the estimates as "
                 "each parameter's start",
                 best->iterations);
    }
}

static void warn_of_bounds(job_run *run, const fit_spec *spec, const search *best)
{
    for (int i = 0; i < spec->parameter_count; i++) {
        const parameter_range *const range = &spec->ranges[i];
        const bool is_low = best->place[i] <= NEAR_BOUND;
        if (!is_low && best->place[i] < 1 - NEAR_BOUND) {
            continue;
        }
        const bool is_inside = best->place[i] > 0 && best->place[i] < 1;
        const char *const advice =
            is_inside && !range_is_logarithmic(range)
                ? "a narrower range, or a min above 0 for a logarithmic scale, may suit it better"
                : "its best value may lie beyond";
        run_warn(run, "at_bound", "the estimate of %s, %g, is %s its %s of %g; %s", spec->parameters.names[i],
                 range_value(range, best->place[i]), is_inside ? "within 1% of its range from" : "at",
                 is_low ? "min" : "max", is_low ? range->min : range->max, advice);
    }
}

/* The estimates cannot be called the best if a better point was lost when the spectra were refined. */
static void fail_if_better_was_lost(job_run *run, const fit_spec *spec, const search *searches,
                                    const search *best)
{
    for (int i = 0; i < spec->starts.value; i++) {
        if (searches[i].lost_likelihood > best->log_likelihood + AGREEMENT) {
            fail(&run->why, FAIL_NOT_CONVERGED, NULL,
                 "with coarse spectra a search reached a higher log-likelihood, %.2f, at a point whose "
                 "spectrum "
                 "cannot be computed accurately; narrow the ranges",
                 searches[i].lost_likelihood);
            return;
        }
    }
}

/* NULL gives nulls. */
static json_t *by_parameter(const fit_spec *spec, const double *values)
{
    json_t *const object = json_object();
    for (int i = 0; i < spec->parameter_count; i++) {
        json_object_set_new(object, spec->parameters.names[i],
                            values != NULL && isfinite(values[i]) ? json_real(values[i]) : json_null());
    }
    return object;
}

json_t *fit_report(evaluator *model, const search *searches, const uncertainty *errors)
{
    job_run *const run = model->run;
    const fit_spec *const spec = model->spec;
    const search *const best = searches_best(searches, (int)spec->starts.value);
    double estimates[MAX_PARAMETERS];
    search_values(best, spec, estimates);
    spectrum_point *const point = evaluator_solve_one(model, estimates);
    if (point == NULL ||
        (run_wants(run, FIT_MODEL_YAML) && !write_model(run, &spec->expectation.model, estimates)) ||
        (run_wants(run, FIT_STARTS_CSV) && !write_starts(run, spec, searches))) {
        return NULL;
    }
    json_t *const at_best = report_spectrum(model, point);
    if (at_best == NULL) {
        return NULL;
    }
    const int agreeing = count_agreeing(spec, searches, best);
    warn_of_doubt(run, spec, best, agreeing);
    warn_of_bounds(run, spec, best);
    double standard_errors[MAX_PARAMETERS];
    const bool has_errors = uncertainty_errors(errors, standard_errors);
    json_t *const result =
        json_pack("{s:o, s:o, s:s, s:i, s:I}", "estimates", by_parameter(spec, estimates), "standard_errors",
                  by_parameter(spec, has_errors ? standard_errors : NULL), "uncertainty",
                  spec->replicates > 0 ? "godambe" : "fisher", "agreeing", agreeing, "evaluations",
                  (json_int_t)model->evaluations);
    json_object_update_new(result, at_best);
    fail_if_better_was_lost(run, spec, searches, best);
    if (point->error > point->tolerance) {
        spectra_next_level(model->solver, point, &run->why);
    }
    return result;
}
