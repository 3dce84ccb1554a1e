#include "gpu/kinds/fit/scoring.h"

#include "gpu/kinds/fit/trust_region.h"

#include <string.h>

static const double RELATIVE_SHIFT = 1e-5; /* for forward differences */
static const double MAX_RADIUS = 0.5;

/* Of the gain over its prediction. */
static const double POOR_RATIO = 0.2;
static const double GOOD_RATIO = 0.7;
static const double TIMID_RATIO = 1.3;

enum {
    STALL_ITERATIONS = 10
};

/* Gains are in log-likelihood. One of 1e-4 is a move of a seventieth of a standard error. */
typedef struct {
    double min_gain;       /* that the quadratic's maximum must promise */
    double stalled_gain;   /* over STALL_ITERATIONS, */
    double stalled_misfit; /* and beside it this share of what the search lacks of a perfect fit */
    int max_iterations;
} stopping_rule;

static const stopping_rule COARSE = {1e-3, 1e-2, 1e-4, 400};
static const stopping_rule FINE = {1e-4, 3e-3, 0, 200};

typedef enum {
    TRIAL_FIRST,
    TRIAL_RESIZED,
    TRIAL_BENT,
    TRIALS
} trial_type;

typedef struct {
    trial_step step;
    bool is_requested;
    double gain; /* -INFINITY if it was not tried, or is not valid */
} trial;

typedef struct iteration {
    search *subject;
    int first_buffer;
    double shifts[MAX_PARAMETERS];
    bool has_frozen_axis; /* its shifted point is not valid, so its derivative is left 0 */

    /* In the evaluator's buffers, over the used cells. The rows of derivatives are multiplied by the weights.
     */
    const double *weights; /* 1 / sqrt(expected) */
    double *derivatives;

    double gradient[MAX_PARAMETERS];
    matrix information;
    trial trials[TRIALS];
} iteration;

bool scoring_open(scoring *self, evaluator *model)
{
    self->model = model;
    self->saturated_likelihood = observed_log_likelihood(&model->data, model->data.sites);
    self->iterations = run_allocate(model->run, model->spec->searches_at_once, sizeof *self->iterations);
    return self->iterations != NULL;
}

void scoring_close(scoring *self)
{
    if (self->model != NULL) {
        run_free(self->model->run, self->iterations);
    }
}

void scoring_add(scoring *self, search *active)
{
    iteration *const added = &self->iterations[self->count];
    added->subject = active;
    added->first_buffer = self->count++ * fit_spectra_per_search(self->model->spec);
}

/* ---- The quadratic ---- */

static void request_neighbours(void *context, int index)
{
    const scoring *const self = context;
    iteration *const current = &self->iterations[index];
    const search *const subject = current->subject;
    const fit_spec *const spec = self->model->spec;
    double values[MAX_PARAMETERS];
    search_values(subject, spec, values);
    evaluator_request(self->model, current->first_buffer, values);
    for (int i = 0; i < spec->parameter_count; i++) {
        const parameter_range *const range = &spec->ranges[i];
        const double value = values[i];
        const double shift =
            fmin(RELATIVE_SHIFT * range_magnitude(range, value), (range->max - range->min) / 4);
        const bool goes_down =
            subject->backwards >> i & 1 ? value - shift >= range->min : value + shift > range->max;
        values[i] = goes_down ? value - shift : value + shift;
        current->shifts[i] = range_place(range, values[i]) - range_place(range, value);
        evaluator_request(self->model, current->first_buffer + 1 + i, values);
        values[i] = value;
    }
}

/* The gradient of the likelihood where the data are expected to be `expected`, which this overwrites. */
static void find_gradient(const evaluator *model, const iteration *current, double *expected,
                          double *gradient)
{
    const observed_data *const data = &model->data;
    for (int64_t k = 0; k < data->count; k++) {
        expected[k] = (data->sites[k] - expected[k]) * current->weights[k];
    }
    for (int i = 0; i < model->spec->parameter_count; i++) {
        gradient[i] = dot_product(current->derivatives + i * model->stride, expected, data->count);
    }
}

static int trial_buffer(const evaluator *model, const iteration *current, trial_type type)
{
    return current->first_buffer + 1 + model->spec->parameter_count + (type == TRIAL_RESIZED);
}

static void find_quadratic(evaluator *model, iteration *current, double *at_point)
{
    const int64_t cells = model->data.count;
    const int parameters = model->spec->parameter_count;

    /* The point's own buffer gets the weights, so a trial's holds the spectrum until it is needed. */
    double *const expected = model->spectra + trial_buffer(model, current, TRIAL_FIRST) * model->stride;
    for (int64_t k = 0; k < cells; k++) {
        expected[k] = at_point[k];
        at_point[k] = 1 / sqrt(expected[k]);
    }
    current->weights = at_point;
    current->derivatives = at_point + model->stride;
    current->has_frozen_axis = false;
    for (int i = 0; i < parameters; i++) {
        double *const row = current->derivatives + i * model->stride;
        if (evaluator_take(model, current->first_buffer + 1 + i) == NULL) {
            memset(row, 0, (size_t)cells * sizeof *row);
            current->subject->backwards ^= (parameter_set)1 << i;
            current->has_frozen_axis = true;
            continue;
        }
        const double per_shift = 1 / current->shifts[i];
        for (int64_t k = 0; k < cells; k++) {
            row[k] = (row[k] - expected[k]) * per_shift * at_point[k];
        }
    }
    matrix_of_products(&current->information, parameters, current->derivatives, model->stride, cells);
    find_gradient(model, current, expected, current->gradient);
}

static quadratic quadratic_of(const iteration *current)
{
    return (quadratic){current->subject->place, current->gradient, &current->information};
}

/* ---- The trials ---- */

static void move(search *subject, const trial_step *step, int parameters)
{
    for (int i = 0; i < parameters; i++) {
        subject->place[i] = fmin(fmax(subject->place[i] + step->move[i], 0), 1);
    }
}

static void request_trial(evaluator *model, iteration *current, trial_type type, trial_step step)
{
    current->trials[type].step = step;
    if (step.length > 0 && isfinite(step.length)) {
        search moved = *current->subject;
        move(&moved, &step, model->spec->parameter_count);
        double values[MAX_PARAMETERS];
        search_values(&moved, model->spec, values);
        evaluator_request(model, trial_buffer(model, current, type), values);
        current->trials[type].is_requested = true;
    }
}

/* Returns its expected sites, or NULL. */
static double *take_trial(evaluator *model, iteration *current, trial_type type)
{
    trial *const tried = &current->trials[type];
    double *const expected =
        tried->is_requested ? evaluator_take(model, trial_buffer(model, current, type)) : NULL;
    if (expected != NULL) {
        tried->gain = observed_log_likelihood(&model->data, expected) - current->subject->log_likelihood;
    }
    return expected;
}

static void request_first_trial(void *context, int index)
{
    const scoring *const self = context;
    iteration *const current = &self->iterations[index];
    search *const subject = current->subject;
    for (int type = 0; type < TRIALS; type++) {
        current->trials[type] = (trial){.gain = -INFINITY};
    }
    double *const expected = evaluator_take(self->model, current->first_buffer);
    const double log_likelihood =
        expected != NULL ? observed_log_likelihood(&self->model->data, expected) : NAN;
    if (expected == NULL || !isfinite(log_likelihood)) {
        subject->lost_likelihood = subject->log_likelihood;
        subject->log_likelihood = -INFINITY;
        subject->status = SEARCH_INVALID;
        return;
    }
    subject->log_likelihood = log_likelihood;
    if (subject->iterations == 0) {
        subject->checked_likelihood = subject->log_likelihood;
    }
    find_quadratic(self->model, current, expected);
    const quadratic model = quadratic_of(current);
    request_trial(self->model, current, TRIAL_FIRST, step_within(&model, subject->radius));
}

/* Steps again from the same quadratic, but with the residuals that the first trial met: a chord iteration. */
static void request_bent_trial(evaluator *model, iteration *current, double *expected)
{
    const trial_step *const first = &current->trials[TRIAL_FIRST].step;
    const int parameters = model->spec->parameter_count;
    double gradient[MAX_PARAMETERS];
    find_gradient(model, current, expected, gradient);
    for (int i = 0; i < parameters; i++) {
        gradient[i] += dot_product(current->information.at[i], first->move, parameters);
    }
    const quadratic corrected = {current->subject->place, gradient, &current->information};
    trial_step bent = step_with_damping(&corrected, first->damping);
    bent.gain = first->gain;
    if (bent.length < 2 * first->length) {
        request_trial(model, current, TRIAL_BENT, bent);
    }
}

static trial_step lengthened(trial_step step, double factor, int parameters)
{
    for (int i = 0; i < parameters; i++) {
        step.move[i] *= factor;
    }
    step.length *= factor;
    return step;
}

static const stopping_rule *rule_of(const evaluator *model)
{
    return model->level == 0 ? &COARSE : &FINE;
}

static bool has_converged(const evaluator *model, const iteration *current)
{
    const trial_step *const step = &current->trials[TRIAL_FIRST].step;
    const double min_gain = rule_of(model)->min_gain * (step->is_restricted ? 0.01 : 1);
    return !(step->gain >= min_gain) && !current->has_frozen_axis;
}

static void request_second_trials(void *context, int index)
{
    const scoring *const self = context;
    iteration *const current = &self->iterations[index];
    const trial *const first = &current->trials[TRIAL_FIRST];
    double *const expected = take_trial(self->model, current, TRIAL_FIRST);
    if (!first->is_requested || has_converged(self->model, current)) {
        return;
    }
    /* The top of a parabola that has the predicted slope and the gain that was found. */
    const double ratio = first->gain / first->step.gain;
    const double factor = 1 / fmax(2 - ratio, 0.2);
    if (ratio < GOOD_RATIO) {
        const quadratic model = quadratic_of(current);
        request_trial(self->model, current, TRIAL_RESIZED,
                      step_within(&model, fmax(factor, 0.25) * first->step.length));
        if (expected != NULL) {
            request_bent_trial(self->model, current, expected);
        }
    } else if (ratio > TIMID_RATIO && !first->step.is_restricted) {
        request_trial(self->model, current, TRIAL_RESIZED,
                      lengthened(first->step, factor, self->model->spec->parameter_count));
    }
}

/* ---- The outcome ---- */

static double next_radius(double radius, const trial *best, const trial *first)
{
    if (!(best->gain > 0)) {
        return first->step.length > 0 ? fmin(first->step.length, radius) / 10 : radius;
    }
    const double ratio = best->gain / best->step.gain;
    const double length = fmin(best->step.length, radius);
    if (ratio < GOOD_RATIO) {
        return ratio < POOR_RATIO ? length / 2 : length;
    }
    return fmin(best == first ? fmax(radius, 2 * length) : 1.5 * length, MAX_RADIUS);
}

static bool has_stalled(const scoring *self, search *subject)
{
    if (subject->iterations % STALL_ITERATIONS != 0) {
        return false;
    }
    const stopping_rule *const rule = rule_of(self->model);
    const double gain = subject->log_likelihood - subject->checked_likelihood;
    const double misfit = self->saturated_likelihood - subject->log_likelihood;
    subject->checked_likelihood = subject->log_likelihood;
    return gain < rule->stalled_gain + rule->stalled_misfit * misfit;
}

static void conclude(void *context, int index)
{
    const scoring *const self = context;
    iteration *const current = &self->iterations[index];
    search *const subject = current->subject;
    if (subject->status == SEARCH_INVALID) {
        return;
    }
    const trial *const first = &current->trials[TRIAL_FIRST];
    const trial *best = first;
    for (trial_type type = TRIAL_RESIZED; type < TRIALS; type++) {
        take_trial(self->model, current, type);
        best = current->trials[type].gain > best->gain ? &current->trials[type] : best;
    }
    if (best->gain > 0) {
        move(subject, &best->step, self->model->spec->parameter_count);
        subject->log_likelihood += best->gain;
    }
    subject->last_gain = fmax(best->gain, first->step.gain);
    subject->radius = next_radius(subject->radius, best, first);
    subject->iterations++;
    if (has_converged(self->model, current) || has_stalled(self, subject)) {
        subject->status = SEARCH_ENDED;
    } else if (subject->iterations == rule_of(self->model)->max_iterations) {
        subject->status = SEARCH_EXHAUSTED;
    }
}

bool scoring_iterate(scoring *self)
{
    evaluator *const model = self->model;
    const int count = self->count;
    self->count = 0;
    return evaluator_for_each(model, count, request_neighbours, self) && evaluator_solve(model) &&
           evaluator_for_each(model, count, request_first_trial, self) && evaluator_solve(model) &&
           evaluator_for_each(model, count, request_second_trials, self) && evaluator_solve(model) &&
           evaluator_for_each(model, count, conclude, self);
}
