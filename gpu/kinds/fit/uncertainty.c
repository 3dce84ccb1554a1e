#include "gpu/kinds/fit/uncertainty.h"

#include "gpu/genetics/projection.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/fit/bootstraps.h"

static const double STENCIL_STEP = 0.01; /* of a parameter's magnitude, as in dadi */
static const double SLOPE_STEP = 0.01;   /* of the stencil's step */

/* Below these, a difference is rounding error. */
static const double MIN_EFFECT = 1e-9;        /* the relative change of the spectrum over a stencil's step */
static const double MIN_INDEPENDENCE = 1e-10; /* the share of a parameter's effect that no others can mimic */

static const double MIN_INVOLVEMENT = 1e-3; /* in mimicking a parameter, for another to be named with it */

enum {
    STEP_REDUCTIONS = 3
};

static bool load_bootstraps(uncertainty *self)
{
    const evaluator *const model = self->model;
    job_run *const run = model->run;
    const expectation_spec *const expectation = &model->spec->expectation;
    const int64_t replicates = model->spec->replicates;
    double *const in_file = run_allocate(run, replicates * expectation->layout.header.cells, sizeof *in_file);
    if (in_file != NULL && bootstraps_read(model->spec, run->inputs, in_file, &run->why)) {
        self->bootstraps =
            project_to_sample(run, &expectation->layout, &expectation->model.sample, in_file, replicates);
    }
    run_free(run, in_file);
    for (int64_t i = 0; i < replicates && self->bootstraps != NULL; i++) {
        observed_select(&model->data, self->bootstraps + i * model->stride);
    }
    return self->bootstraps != NULL;
}

bool uncertainty_open(uncertainty *self, evaluator *model)
{
    self->model = model;
    self->residuals = run_allocate(model->run, model->data.count, sizeof *self->residuals);
    if (self->residuals == NULL || model->spec->replicates == 0) {
        return self->residuals != NULL;
    }
    run_begin_host_work(model->run);
    const bool is_loaded = load_bootstraps(self);
    return run_end_host_work(model->run) && is_loaded;
}

void uncertainty_close(uncertainty *self)
{
    if (self->model != NULL) {
        run_free(self->model->run, self->bootstraps);
        run_free(self->model->run, self->residuals);
    }
}

bool uncertainty_transfer(uncertainty *self, checkpoint *saved)
{
    return checkpoint_host(saved, &self->found, sizeof self->found) &&
           checkpoint_host(saved, self->residuals, (size_t)self->model->data.count * sizeof *self->residuals);
}

/* ---- First derivatives ---- */

static bool accepts_shift(const evaluator *model, const double *estimates, int axis, double shift)
{
    double values[MAX_PARAMETERS];
    memcpy(values, estimates, sizeof values);
    values[axis] += shift;
    return evaluator_accepts(model, values);
}

/* The stencil may cross a parameter's bounds, but must stay where the model is valid. */
static void place_stencil(uncertainty *self, const double *estimates, int axis)
{
    const evaluator *const model = self->model;
    double step = STENCIL_STEP * range_magnitude(&model->spec->ranges[axis], estimates[axis]);
    int side = 0;
    for (int i = 0; i < STEP_REDUCTIONS; i++) {
        const bool up = accepts_shift(model, estimates, axis, 2 * step);
        const bool down = accepts_shift(model, estimates, axis, -2 * step);
        side = up - down;
        if (up || down) {
            break;
        }
        step /= 10;
    }
    self->found.steps[axis] = step;
    self->found.centre[axis] = estimates[axis] + side * step;
}

/*
 * Buffer 0 is at the estimates, the next are above them on each axis, and the rest below. Where the stencil
 * had to move to one side, the difference is one-sided too.
 */
static void request_slopes(uncertainty *self, const double *estimates, double *spans)
{
    evaluator *const model = self->model;
    const int parameters = model->spec->parameter_count;
    double values[MAX_PARAMETERS];
    memcpy(values, estimates, sizeof values);
    evaluator_request(model, 0, values);
    for (int i = 0; i < parameters; i++) {
        place_stencil(self, estimates, i);
        const double shift = SLOPE_STEP * self->found.steps[i];
        const double above = self->found.centre[i] >= estimates[i] ? estimates[i] + shift : estimates[i];
        const double below = self->found.centre[i] <= estimates[i] ? estimates[i] - shift : estimates[i];
        spans[i] = above - below;
        values[i] = above;
        evaluator_request(model, 1 + i, values);
        values[i] = below;
        evaluator_request(model, 1 + parameters + i, values);
        values[i] = estimates[i];
    }
}

/* Leaves m' / m in the buffers that were above the estimates. */
static bool take_slopes(evaluator *model, const double *expected, const double *spans)
{
    const int parameters = model->spec->parameter_count;
    for (int i = 0; i < parameters; i++) {
        double *const above = evaluator_take(model, 1 + i);
        const double *const below = evaluator_take(model, 1 + parameters + i);
        if (above == NULL || below == NULL) {
            return false;
        }
        for (int64_t k = 0; k < model->data.count; k++) {
            above[k] = (above[k] - below[k]) / spans[i] / expected[k];
        }
    }
    return true;
}

/* The sum over cells of `weights` times the outer product of the slopes. It uses the buffers after theirs. */
static void sum_outer_products(const evaluator *model, const double *weights, matrix *sum)
{
    const int parameters = model->spec->parameter_count;
    const double *const slopes = model->spectra + model->stride;
    double *const weighted = model->spectra + (1 + parameters) * model->stride;
    for (int i = 0; i < parameters; i++) {
        for (int64_t k = 0; k < model->data.count; k++) {
            weighted[i * model->stride + k] = slopes[i * model->stride + k] * sqrt(weights[k]);
        }
    }
    matrix_of_products(sum, parameters, weighted, model->stride, model->data.count);
}

static void find_scatter(uncertainty *self, const double *expected)
{
    const evaluator *const model = self->model;
    const int parameters = model->spec->parameter_count;
    const double *const slopes = model->spectra + model->stride;
    double *const deviations = model->spectra + (1 + parameters) * model->stride;
    matrix *const scatter = &self->found.scatter;
    scatter->size = parameters;
    for (int64_t replicate = 0; replicate < model->spec->replicates; replicate++) {
        for (int64_t k = 0; k < model->data.count; k++) {
            deviations[k] = self->bootstraps[replicate * model->stride + k] - expected[k];
        }
        double gradient[MAX_PARAMETERS];
        for (int i = 0; i < parameters; i++) {
            gradient[i] = dot_product(slopes + i * model->stride, deviations, model->data.count);
            for (int j = 0; j <= i; j++) {
                scatter->at[i][j] += gradient[i] * gradient[j] / (double)model->spec->replicates;
                scatter->at[j][i] = scatter->at[i][j];
            }
        }
    }
}

/* Those without effect; or else the first whose effect the earlier ones can mimic, and those that do it. */
static parameter_set find_inseparable(const matrix *information, const double *steps, double total)
{
    parameter_set found = 0;
    for (int i = 0; i < information->size; i++) {
        const double effect = steps[i] * sqrt(information->at[i][i] / total);
        found |= (parameter_set)(effect < MIN_EFFECT) << i;
    }
    matrix factored = *information;
    const int mimicked = matrix_factor(&factored, MIN_INDEPENDENCE);
    if (found != 0 || mimicked == information->size) {
        return found;
    }
    double regression[MAX_PARAMETERS];
    memcpy(regression, information->at[mimicked], sizeof regression);
    factored.size = mimicked;
    matrix_solve(&factored, regression);
    for (int i = 0; i < mimicked; i++) {
        const double part =
            fabs(regression[i]) * sqrt(information->at[i][i] / information->at[mimicked][mimicked]);
        found |= (parameter_set)(part > MIN_INVOLVEMENT) << i;
    }
    return found | (parameter_set)1 << mimicked;
}

static void use_slopes(uncertainty *self, const double *spans)
{
    evaluator *const model = self->model;
    const observed_data *const data = &model->data;
    const double *const expected = evaluator_take(model, 0);
    if (expected == NULL || !take_slopes(model, expected, spans)) {
        self->found.lacks_points = true;
        return;
    }
    double total = 0;
    for (int64_t k = 0; k < data->count; k++) {
        self->residuals[k] = data->sites[k] / expected[k] - 1;
        total += expected[k];
    }
    matrix information;
    sum_outer_products(model, expected, &information);
    self->found.inseparable = find_inseparable(&information, self->found.steps, total);
    sum_outer_products(model, data->sites, &self->found.first_term);
    find_scatter(self, expected);
}

bool uncertainty_begin(uncertainty *self, const double *estimates)
{
    double spans[MAX_PARAMETERS] = {0};
    request_slopes(self, estimates, spans);
    if (!evaluator_solve(self->model)) {
        return false;
    }
    run_begin_host_work(self->model->run);
    use_slopes(self, spans);
    return run_end_host_work(self->model->run);
}

/* ---- Second derivatives ---- */

/*
 * The stencil's point 0 is its centre. Each pair of axes j <= i then has two: a step up both axes, and a step
 * down both. Where the two axes are one, that is a single step.
 */
static int stencil_index(int i, int j)
{
    return 1 + i * (i + 1) + 2 * j;
}

static void request_stencil_point(uncertainty *self, int point, int buffer)
{
    double values[MAX_PARAMETERS];
    memcpy(values, self->found.centre, sizeof values);
    if (point > 0) {
        int i = 0;
        while (stencil_index(i + 1, 0) <= point) {
            i++;
        }
        const int j = (point - stencil_index(i, 0)) / 2;
        const double sign = point == stencil_index(i, j) ? 1 : -1;
        values[i] = self->found.centre[i] + sign * self->found.steps[i];
        values[j] = self->found.centre[j] + sign * self->found.steps[j];
    }
    evaluator_request(self->model, buffer, values);
}

static void take_stencil_point(void *context, int buffer)
{
    uncertainty *const self = context;
    const double *const expected = evaluator_take(self->model, buffer);
    self->found.stencil[self->found.points_done + buffer] =
        expected != NULL ? dot_product(self->residuals, expected, self->model->data.count) : NAN;
}

int uncertainty_points_left(const uncertainty *self)
{
    const bool is_futile = self->found.lacks_points || self->found.inseparable != 0;
    return is_futile ? 0 : stencil_index(self->model->spec->parameter_count, 0) - self->found.points_done;
}

bool uncertainty_advance(uncertainty *self, int points)
{
    const int count = (int)lesser(points, uncertainty_points_left(self));
    for (int buffer = 0; buffer < count; buffer++) {
        request_stencil_point(self, self->found.points_done + buffer, buffer);
    }
    if (!evaluator_solve(self->model) || !evaluator_for_each(self->model, count, take_stencil_point, self)) {
        return false;
    }
    self->found.points_done += count;
    return true;
}

static double second_difference(const curvature *found, int i, int j)
{
    const double *const pair = &found->stencil[stencil_index(i, j)];
    return (pair[0] - found->stencil[0]) + (pair[1] - found->stencil[0]);
}

/* The lower triangle of H. False if a point of the stencil was not valid. */
static bool find_hessian(const curvature *found, matrix *hessian)
{
    *hessian = found->first_term;
    bool is_whole = !found->lacks_points;
    for (int i = 0; i < hessian->size; i++) {
        for (int j = 0; j <= i; j++) {
            double bend = second_difference(found, i, j);
            if (j < i) {
                bend = (bend - second_difference(found, i, i) - second_difference(found, j, j)) / 2;
            }
            hessian->at[i][j] -= bend / found->steps[i] / found->steps[j];
            is_whole = is_whole && !isnan(bend);
        }
    }
    return is_whole;
}

/* ---- The errors ---- */

static void warn_of_inseparable(const uncertainty *self)
{
    const fit_spec *const spec = self->model->spec;
    phrase names = {""};
    for (int i = 0; i < spec->parameter_count; i++) {
        const size_t used = strlen(names.text);
        if (self->found.inseparable >> i & 1) {
            snprintf(names.text + used, sizeof names.text - used, "%s%s", used > 0 ? ", " : "",
                     spec->parameters.names[i]);
        }
    }
    run_warn(
        self->model->run, "unidentifiable",
        "there are no standard errors, since at the estimates %s can change without changing the spectrum; "
        "make %s a constant, or narrow the ranges if the estimates are too extreme for the data to tell",
        names.text, count_bits(self->found.inseparable) > 1 ? "one of them" : "it");
}

static double variance_of(const uncertainty *self, const matrix *factored, int parameter)
{
    double column[MAX_PARAMETERS] = {0};
    column[parameter] = 1;
    matrix_solve(factored, column);
    if (self->bootstraps == NULL) {
        return column[parameter];
    }
    double variance = 0;
    for (int i = 0; i < factored->size; i++) {
        variance += column[i] * dot_product(self->found.scatter.at[i], column, factored->size);
    }
    return fmax(variance, 0);
}

bool uncertainty_errors(const uncertainty *self, double *errors)
{
    job_run *const run = self->model->run;
    if (self->found.inseparable != 0) {
        warn_of_inseparable(self);
        return false;
    }
    matrix hessian;
    if (!find_hessian(&self->found, &hessian)) {
        run_warn(
            run, "unidentifiable",
            "there are no standard errors, since the model is not valid at the points around the estimates");
        return false;
    }
    const int row = matrix_factor(&hessian, 0);
    if (row < hessian.size) {
        run_warn(
            run, "unidentifiable",
            "there are no standard errors, since the likelihood does not fall away from the estimates in "
            "every direction: it is flat or rises in one that involves %s",
            self->model->spec->parameters.names[row]);
        return false;
    }
    for (int i = 0; i < hessian.size; i++) {
        errors[i] = sqrt(variance_of(self, &hessian, i));
    }
    return true;
}
