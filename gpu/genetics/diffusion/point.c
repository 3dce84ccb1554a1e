#include "gpu/genetics/diffusion/point.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

/* Of the total. A smaller cell's error is measured against the first, and no cell is below the second. */
static const double SIGNIFICANT_SHARE = 1e-5;
static const double LEAST_SHARE = 1e-30;

/* fmax is a call, since it must look for NaN. */
static double larger(double one, double other)
{
    return one > other ? one : other;
}

void point_prepare(point_model *prepared, spectrum_point *point, const diffusion_model *model)
{
    point->why.code = FAIL_NONE;
    point->error = INFINITY;
    if (!diffusion_instantiate(model, point->values, &prepared->instance, &point->why) ||
        !timeline_build(&prepared->instance, &model->sample, &prepared->history, &point->why) ||
        !quadrature_find(model, &prepared->history, point->level, &prepared->quadrature, &point->why)) {
        return;
    }
    prepared->components = must_allocate((size_t)prepared->quadrature.count * sizeof(spectrum_component *));

    const double mutations = prepared->instance.mutations;
    point->theta = model->has_rate ? 2 * timeline_root_chromosomes(&prepared->history) * mutations : 1;
    point->tolerance = tolerance_of(&prepared->history);
    point->clipped = prepared->quadrature.clipped;
}

void point_model_free(point_model *prepared)
{
    free(prepared->components);
    free(prepared->quadrature.terms);
    timeline_free(&prepared->history);
    diffusion_instance_free(&prepared->instance);
}

static bool sum_components(const point_model *prepared, int64_t count, double *cells, double *errors,
                           failure *why)
{
    memset(cells, 0, (size_t)count * sizeof *cells);
    memset(errors, 0, (size_t)count * sizeof *errors);
    for (int i = 0; i < prepared->quadrature.count; i++) {
        const quadrature_term term = prepared->quadrature.terms[i];
        const spectrum_component *const component = prepared->components[i];
        if (component->why != NULL) {
            *why = *component->why;
            return false;
        }
#pragma omp simd
        for (int64_t cell = 0; cell < count; cell++) {
            cells[cell] += term.weight * component->cells[cell];
            errors[cell] +=
                term.weight * component->errors[cell] + term.error_weight * component->cells[cell];
        }
    }
    return true;
}

static void misidentify(double *cells, int64_t count, double share)
{
    for (int64_t cell = 0, mirror = count - 1; cell < mirror; cell++, mirror--) {
        const double own = cells[cell];
        cells[cell] = (1 - share) * own + share * cells[mirror];
        cells[mirror] = (1 - share) * cells[mirror] + share * own;
    }
}

void point_finish(const point_model *prepared, spectrum_point *point, double *errors)
{
    if (point->why.code != FAIL_NONE) {
        return;
    }
    const int64_t count = prepared->history.sample->cells;
    double *const cells = point->cells;
    if (!sum_components(prepared, count, cells, errors, &point->why)) {
        return;
    }

    /*
     * A cell below 0 is smaller than its own error. Its magnitude is as good a value as 0, and spares a
     * likelihood the logarithm of that.
     */
    double total = 0;
    for (int64_t cell = 0; cell < count; cell++) {
        errors[cell] = larger(fabs(errors[cell]), -2 * cells[cell]);
        cells[cell] = fabs(cells[cell]);
        total += cells[cell];
    }
    const double scale = point->theta / (2 * timeline_root_chromosomes(&prepared->history));
    if (!isfinite(total * scale)) {
        fail(&point->why, FAIL_NOT_CONVERGED, NULL,
             "the spectrum overflows, as it does where overdominance keeps mutations from being lost or "
             "fixed");
        return;
    }
    misidentify(cells, count, prepared->instance.misidentification);
    misidentify(errors, count, prepared->instance.misidentification);

    point->error = 0;
    for (int64_t cell = 1; cell < count - 1; cell++) {
        point->error = larger(errors[cell] / larger(cells[cell], SIGNIFICANT_SHARE * total), point->error);
        cells[cell] = scale * larger(cells[cell], LEAST_SHARE * total);
    }
}
