/*
 * A fit goes through these stages. Each step takes up as many searches or points as the device needs to be
 * busy, and the result does not depend on how many that is.
 *
 *   placing    each search finds a point where the model is valid
 *   searching  rounds of one iteration of every active search, until none is active. That is first done with
 * the solver's coarsest spectra, and again at finer levels until the best point's spectrum is accurate
 *   curvature  the second derivatives at the best point, for its standard errors
 */
#include "gpu/kinds/fit/fit.h"

#include "gpu/kinds/fit/report.h"
#include "gpu/kinds/fit/scoring.h"
#include "protocol/base/portable.h"

/* For the estimate of progress. */
enum {
    USUAL_ITERATIONS = 30,
    USUAL_FINE_ITERATIONS = 4
};

typedef enum {
    STAGE_PLACING,
    STAGE_SEARCHING,
    STAGE_CURVATURE,
    STAGE_DONE
} fit_stage;

typedef struct {
    const fit_spec *spec;
    int starts;
    evaluator model;
    scoring scorer;
    uncertainty errors;
    search *searches;
    fit_stage stage;
    int next_search; /* in this round */
} fit_state;

static int count_active(const fit_state *fit)
{
    int active = 0;
    for (int i = 0; i < fit->starts; i++) {
        active += fit->searches[i].status == SEARCH_ACTIVE;
    }
    return active;
}

static uint64_t estimate_steps_left(const fit_state *fit)
{
    if (fit->stage == STAGE_DONE) {
        return 0;
    }
    const bool is_coarse = fit->model.level == 0;
    const int usual = is_coarse ? USUAL_ITERATIONS : USUAL_FINE_ITERATIONS;
    int64_t left = 1 + uncertainty_points_left(&fit->errors) / fit_spectra_per_search(fit->spec);
    for (const search *each = fit->searches; each < fit->searches + fit->starts; each++) {
        left += each->status == SEARCH_ACTIVE ? greater(usual - each->iterations, usual / 3) : 0;
        left += is_coarse ? USUAL_FINE_ITERATIONS : 0;
    }
    return (uint64_t)left;
}

static void note_interim(const fit_state *fit, job_run *run)
{
    const double best = searches_best(fit->searches, fit->starts)->log_likelihood;
    if (isfinite(best)) {
        json_decref(run->interim);
        run->interim = json_pack("{s:f, s:i}", "log_likelihood", best, "searching", count_active(fit));
    }
}

static bool create(void *state, job_run *run)
{
    fit_state *const fit = state;
    fit->spec = run->spec->own;
    fit->starts = (int)fit->spec->starts.value;
    fit->searches = run_allocate(run, fit->starts, sizeof *fit->searches);
    if (fit->searches == NULL || !evaluator_open(&fit->model, run) ||
        !scoring_open(&fit->scorer, &fit->model) || !uncertainty_open(&fit->errors, &fit->model)) {
        return false;
    }
    searches_spread(fit->searches, fit->spec);
    run->steps = estimate_steps_left(fit);
    run->work_unit = "spectra";
    return true;
}

/* ---- The stages. Each returns how many steps it made, or 0 if the job has failed or must stop. ---- */

static void place_search(void *state, int index)
{
    fit_state *const fit = state;
    search_find_valid_place(fit->searches, fit->next_search + index, &fit->model);
}

static int place_searches(fit_state *fit)
{
    const int count = (int)lesser(fit->spec->searches_at_once, fit->starts - fit->next_search);
    if (!evaluator_for_each(&fit->model, count, place_search, fit)) {
        return 0;
    }
    fit->next_search += count;
    if (fit->next_search == fit->starts) {
        fit->next_search = 0;
        fit->stage = STAGE_SEARCHING;
    }
    return 1;
}

static bool refuse_model(job_run *run, const spectrum_point *first)
{
    const bool is_unaffordable = first->why.code == FAIL_NOT_CONVERGED;
    return fail(&run->why, is_unaffordable ? FAIL_NOT_CONVERGED : FAIL_INVALID, first->why.field,
                "no start found a point where the model %s; at the first, %s",
                is_unaffordable ? "can be solved" : "is valid",
                first->why.code != FAIL_NONE ? first->why.detail : "the likelihood is not finite");
}

/* Once no search is active: goes on to a finer level, or to the errors if the best point needs none. */
static bool end_level(fit_state *fit, job_run *run)
{
    searches_unmerge(fit->searches, fit->starts);
    const search *const best = searches_best(fit->searches, fit->starts);
    double values[MAX_PARAMETERS] = {0};
    search_values(best, fit->spec, values);
    int next_level = FIRST_LEVEL;
    if (fit->model.level >= FIRST_LEVEL || best->status == SEARCH_INVALID) {
        const spectrum_point *const point = evaluator_solve_one(&fit->model, values);
        if (point == NULL) {
            return false;
        }
        if (best->status == SEARCH_INVALID) {
            return refuse_model(run, point);
        }
        failure reported_later;
        next_level = point->error > point->tolerance
                         ? spectra_next_level(fit->model.solver, point, &reported_later)
                         : -1;
    }
    if (next_level < 0) {
        fit->stage = STAGE_CURVATURE;
        return uncertainty_begin(&fit->errors, values);
    }
    fit->model.level = next_level;
    searches_restart(fit->searches, fit->spec);
    return true;
}

static int advance_searches(fit_state *fit, job_run *run, int wanted)
{
    if (count_active(fit) == 0) {
        fit->next_search = 0;
        return end_level(fit, run);
    }
    int count = 0;
    for (; fit->next_search < fit->starts; fit->next_search++) {
        search *const next = &fit->searches[fit->next_search];
        if (next->status == SEARCH_ACTIVE) {
            if (count == wanted) {
                break;
            }
            scoring_add(&fit->scorer, next);
            count++;
        }
    }
    if (!scoring_iterate(&fit->scorer)) {
        return 0;
    }
    if (fit->next_search == fit->starts) {
        fit->next_search = 0;
        if (fit->model.level > 0) {
            searches_drop_hopeless(fit->searches, fit->starts);
        }
    }
    return count;
}

static int advance_curvature(fit_state *fit, int wanted)
{
    const int per_step = fit_spectra_per_search(fit->spec);
    const int points = (int)lesser((int64_t)wanted * per_step, uncertainty_points_left(&fit->errors));
    if (!uncertainty_advance(&fit->errors, points)) {
        return 0;
    }
    if (uncertainty_points_left(&fit->errors) == 0) {
        fit->stage = STAGE_DONE;
    }
    return (int)greater(points / per_step, 1);
}

/* A step is an iteration of one search, or as much other work. */
static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    fit_state *const fit = state;
    const uint64_t most = (uint64_t)fit->spec->searches_at_once;
    const uint64_t least =
        run->stream->owner->type == BACKEND_CPU ? (uint64_t)run->stream->host_threads : most;
    const uint64_t enough = quota > least ? quota : least;
    const int wanted = (int)(enough < most ? enough : most);
    int steps = 0;
    if (fit->stage == STAGE_PLACING) {
        steps = place_searches(fit);
    } else if (fit->stage == STAGE_SEARCHING) {
        steps = advance_searches(fit, run, wanted);
    } else {
        steps = advance_curvature(fit, wanted);
    }
    if (steps > 0) {
        run->steps = done + (uint64_t)steps + estimate_steps_left(fit);
        note_interim(fit, run);
    }
    run->work = (double)fit->model.evaluations;
    return (uint64_t)steps;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    fit_state *const fit = state;
    const bool is_transferred =
        checkpoint_tie_to_backend(saved) && checkpoint_host(saved, &fit->stage, sizeof fit->stage) &&
        checkpoint_host(saved, &fit->next_search, sizeof fit->next_search) &&
        checkpoint_host(saved, &fit->model.level, sizeof fit->model.level) &&
        checkpoint_host(saved, &fit->model.evaluations, sizeof fit->model.evaluations) &&
        checkpoint_host(saved, fit->searches, (size_t)fit->starts * sizeof *fit->searches) &&
        (fit->stage < STAGE_CURVATURE || uncertainty_transfer(&fit->errors, saved));
    if (is_transferred) {
        note_interim(fit, run);
    }
    return is_transferred;
}

static json_t *finish(void *state, job_run *run)
{
    fit_state *const fit = state;
    json_t *const result = fit_report(&fit->model, fit->searches, &fit->errors);
    run->work = (double)fit->model.evaluations;
    return result;
}

static void destroy(void *state, job_run *run)
{
    fit_state *const fit = state;
    uncertainty_close(&fit->errors);
    scoring_close(&fit->scorer);
    evaluator_close(&fit->model);
    run_free(run, fit->searches);
}

const simulation FIT_SIMULATION = {
    .kind = &FIT_KIND,
    .state_size = sizeof(fit_state),
    .create = create,
    .step = step,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
