#include "gpu/genetics/diffusion/solver.h"

#include "gpu/genetics/diffusion/cache.h"
#include "gpu/genetics/diffusion/wave.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <omp.h>
#include <stdlib.h>

enum {
    MAX_PLANNED = 4096,
    POINTS_FOR_THREADS = 8, /* fewer take less time than waking the host's threads */
    MAX_LEVELS_AT_A_TIME = 3,
    MAX_OVERFLOWING_LEVEL = 8 /* a coarse grid may overflow where a fine one does not, but not for long */
};

static const double MAX_CACHED_BYTES = 32 << 20;
static const double MAX_PLANNED_BYTES = 64 << 20;
static const double MAX_REFINED_WORK = 2e11; /* in masses visited */
static const double ERROR_RATIO = 2.5;       /* of successive levels */
static const double AIMED_SHARE = 0.75;      /* of the tolerance, since a level that just misses is wasted */
static const double SLICE_SECONDS = 0.01;
static const double SECONDS_A_CELL = 5e-9; /* rough figures for the host */
static const double SECONDS_A_PLANNED_BYTE = 5e-10;

struct spectrum_solver {
    job_run *run;
    const expectation_spec *spec;
    component_cache cache;
    solve_wave wave;
    int max_planned;
    double slice_quota; /* for spectra_solve */

    uint64_t batch; /* its number */
    spectrum_point *points;
    point_model *models;
    int count; /* 0 once it is done */
    int64_t counted_bytes;

    /* The components that the batch needs. Of those that are not solved, a wave takes the first few. */
    spectrum_component **needed;
    int needed_count;
    spectrum_component **waiting;
    int first_waiting;
    int end_planned;
    int end_waiting;
};

spectrum_solver *spectra_create(job_run *run, const expectation_spec *spec)
{
    spectrum_solver *const solver = must_allocate(sizeof *solver);
    solver->run = run;
    solver->spec = spec;
    solver->max_planned = (int)fmin(1 + MAX_PLANNED_BYTES / expectation_model_bytes(spec), MAX_PLANNED);
    solver->slice_quota = SLICE_SECONDS * 1e6;
    if (!wave_create(&solver->wave, run, &spec->model.sample)) {
        spectra_destroy(solver);
        return NULL;
    }
    return solver;
}

static void drop_batch(spectrum_solver *solver)
{
    for (int i = 0; solver->models != NULL && i < solver->count; i++) {
        point_model_free(&solver->models[i]);
    }
    failure unused;
    run_count_memory(solver->run, -solver->counted_bytes, &unused);
    run_free(solver->run, solver->models);
    free(solver->needed);
    free(solver->waiting);
    solver->models = NULL;
    solver->needed = solver->waiting = NULL;
    solver->count = solver->needed_count = 0;
    solver->counted_bytes = 0;
}

void spectra_destroy(spectrum_solver *solver)
{
    if (solver != NULL) {
        drop_batch(solver);
        cache_clear(&solver->cache, solver->run);
        wave_destroy(&solver->wave);
        free(solver);
    }
}

/* Work on the host gives up the job's turn, unless it is over sooner than a new turn would come. */
static bool work_on_host(spectrum_solver *solver, bool (*work)(spectrum_solver *), double seconds)
{
    if (seconds < SLICE_SECONDS / 2) {
        return work(solver);
    }
    run_begin_host_work(solver->run);
    const bool has_worked = work(solver);
    return run_end_host_work(solver->run) && has_worked;
}

static double seconds_for_spectra(const spectrum_solver *solver, int count)
{
    return (double)count * (double)solver->spec->model.sample.cells * SECONDS_A_CELL;
}

/* Only a fit with a fixed demography asks for the same components again. */
static void trim_cache(spectrum_solver *solver)
{
    const diffusion_model *const model = &solver->spec->model;
    const double bytes_each = sizeof(spectrum_component) + 2.0 * (double)model->sample.cells * sizeof(double);
    const bool is_reused = model->used != 0 && model->used_over_dfe == 0;
    const double allowed = MAX_CACHED_BYTES + 2 * bytes_each * selection_intervals(FIRST_LEVEL);
    if (!is_reused || (double)solver->cache.component_count * bytes_each > allowed) {
        cache_clear(&solver->cache, solver->run);
    }
}

static bool find_components(spectrum_solver *solver, const spectrum_point *point, point_model *prepared)
{
    const diffusion_model *const model = &solver->spec->model;
    component_family *const family = cache_family(&solver->cache, model, point->values, point->level);
    for (int i = 0; i < prepared->quadrature.count; i++) {
        spectrum_component *const component =
            cache_component(&solver->cache, solver->run, family, prepared->quadrature.terms[i].selection,
                            model->sample.cells);
        if (component == NULL) {
            return false;
        }
        prepared->components[i] = component;
        if (component->last_batch != solver->batch) {
            component->last_batch = solver->batch;
            component->history = &prepared->history;
            solver->needed =
                must_grow(solver->needed, (size_t)solver->needed_count, sizeof(spectrum_component *));
            solver->needed[solver->needed_count++] = component;
        }
    }
    return true;
}

static void list_waiting(spectrum_solver *solver)
{
    solver->waiting =
        must_resize(solver->waiting, (size_t)(solver->needed_count + 1) * sizeof(spectrum_component *));
    solver->first_waiting = solver->end_planned = solver->end_waiting = 0;
    for (int i = 0; i < solver->needed_count; i++) {
        if (!solver->needed[i]->is_solved && solver->needed[i]->why == NULL) {
            solver->waiting[solver->end_waiting++] = solver->needed[i];
        }
    }
}

bool spectra_begin(spectrum_solver *solver, spectrum_point *points, int count)
{
    job_run *const run = solver->run;
    trim_cache(solver);
    const int64_t bytes = (int64_t)expectation_model_bytes(solver->spec) * count;
    if (!run_count_memory(run, bytes, &run->why)) {
        return false;
    }
    solver->counted_bytes = bytes;
    solver->batch++;
    solver->points = points;
    solver->count = count;
    solver->models = run_allocate(run, count, sizeof *solver->models);
    if (solver->models == NULL) {
        return false;
    }
#pragma omp parallel for schedule(dynamic, 4) \
    num_threads(run->stream->host_threads) if (count > POINTS_FOR_THREADS)
    for (int i = 0; i < count; i++) {
        point_prepare(&solver->models[i], &points[i], &solver->spec->model);
    }
    for (int i = 0; i < count; i++) {
        if (!find_components(solver, &points[i], &solver->models[i])) {
            return false;
        }
    }
    list_waiting(solver);
    return true;
}

bool spectra_is_done(const spectrum_solver *solver)
{
    return solver->models == NULL;
}

/* Plans the next components, and leaves out those for which that fails. */
static bool plan_ahead(spectrum_solver *solver)
{
    spectrum_component **const waiting = solver->waiting;
    const int first = solver->end_planned;
    const int end = (int)lesser(solver->first_waiting + solver->max_planned, solver->end_waiting);
#pragma omp parallel for schedule(dynamic, 4) \
    num_threads(solver->run->stream->host_threads) if (end - first > POINTS_FOR_THREADS)
    for (int i = first; i < end; i++) {
        component_plan(waiting[i], &solver->spec->model);
    }
    int kept = end;
    for (int i = end - 1; i >= solver->first_waiting; i--) {
        if (waiting[i]->why == NULL) {
            waiting[--kept] = waiting[i];
        }
    }
    solver->first_waiting = kept;
    solver->end_planned = end;
    return true;
}

static int planned_count(const spectrum_solver *solver)
{
    return solver->end_planned - solver->first_waiting;
}

static bool finish_points(spectrum_solver *solver)
{
    const int64_t cells = solver->spec->model.sample.cells;
    const int threads = solver->count > POINTS_FOR_THREADS ? solver->run->stream->host_threads : 1;
    double *const errors = run_allocate(solver->run, threads * cells, sizeof *errors);
    if (errors == NULL) {
        return false;
    }
#pragma omp parallel for num_threads(threads)
    for (int i = 0; i < solver->count; i++) {
        point_finish(&solver->models[i], &solver->points[i], errors + omp_get_thread_num() * cells);
    }
    run_free(solver->run, errors);
    drop_batch(solver);
    return true;
}

static bool end_wave(spectrum_solver *solver)
{
    solver->first_waiting += solver->wave.progress.count;
    wave_end(&solver->wave);
    return true;
}

/* Begins a wave, or finishes the batch if none is needed. */
static bool move_on(spectrum_solver *solver)
{
    if (solver->first_waiting == solver->end_waiting) {
        return work_on_host(solver, finish_points,
                            seconds_for_spectra(solver, (int)greater(solver->count, solver->needed_count)));
    }
    const int64_t unplanned = lesser(solver->end_waiting - solver->end_planned, solver->max_planned);
    const double planned_bytes = (double)unplanned * expectation_model_bytes(solver->spec);
    if (2 * planned_count(solver) <= solver->max_planned &&
        !work_on_host(solver, plan_ahead, planned_bytes * SECONDS_A_PLANNED_BYTE)) {
        return false;
    }
    if (planned_count(solver) == 0) {
        return true;
    }
    spectrum_component *const *const next = solver->waiting + solver->first_waiting;
    const int waiting = solver->end_waiting - solver->first_waiting;
    return wave_begin(&solver->wave, next, wave_choose(&solver->wave, next, planned_count(solver), waiting));
}

uint64_t spectra_advance(spectrum_solver *solver, uint64_t quota)
{
    solve_wave *const wave = &solver->wave;
    double spent = 0;
    while (!spectra_is_done(solver)) {
        if (wave->progress.count == 0) {
            if (!move_on(solver)) {
                return 0;
            }
        } else if (wave_is_over(wave)) {
            if (!wave_read(wave) ||
                !work_on_host(solver, end_wave, seconds_for_spectra(solver, wave->progress.count))) {
                return 0;
            }
        } else if (spent == 0 || spent < (double)quota) {
            spent += wave_advance(wave, (double)quota - spent);
        } else {
            break;
        }
    }
    return (uint64_t)spent + 1;
}

uint64_t spectra_time_left(const spectrum_solver *solver)
{
    const wave_progress *const progress = &solver->wave.progress;
    if (spectra_is_done(solver) || progress->count == 0) {
        return !spectra_is_done(solver);
    }
    const double waves = (double)(solver->end_waiting - solver->first_waiting) / progress->count;
    return (uint64_t)fmax(waves * solver->wave.total_time - progress->time_spent, 1);
}

bool spectra_solve(spectrum_solver *solver, spectrum_point *points, int count)
{
    job_run *const run = solver->run;
    run_begin_host_work(run);
    const bool has_begun = spectra_begin(solver, points, count);
    if (!run_end_host_work(run) || !has_begun) {
        return false;
    }
    for (;;) {
        const double started = clock_seconds();
        const uint64_t spent = spectra_advance(solver, (uint64_t)solver->slice_quota);
        if (spent == 0 || spectra_is_done(solver)) {
            return spent > 0;
        }
        if (!device_wait(run->stream)) {
            return false;
        }
        const double fitting = (double)spent * SLICE_SECONDS / (clock_seconds() - started);
        solver->slice_quota = fmin(fitting, 2 * solver->slice_quota + 1);
        run_begin_host_work(run); /* which gives up the job's turn */
        if (!run_end_host_work(run)) {
            return false;
        }
    }
}

static bool transfer_components(spectrum_solver *solver, checkpoint *saved)
{
    const size_t bytes = (size_t)solver->spec->model.sample.cells * sizeof(double);
    for (int i = 0; i < solver->needed_count; i++) {
        spectrum_component *const component = solver->needed[i];
        if (!checkpoint_host(saved, &component->is_solved, sizeof component->is_solved) ||
            (component->is_solved && !(checkpoint_host(saved, component->cells, bytes) &&
                                       checkpoint_host(saved, component->errors, bytes)))) {
            return false;
        }
    }
    return true;
}

bool spectra_transfer(spectrum_solver *solver, checkpoint *saved)
{
    wave_progress progress = solver->wave.progress;
    if (!transfer_components(solver, saved) || !checkpoint_host(saved, &progress, sizeof progress)) {
        return false;
    }
    if (checkpoint_is_restoring(saved)) {
        list_waiting(solver);
        while (planned_count(solver) < progress.count) {
            plan_ahead(solver);
        }
        if (progress.count > 0 &&
            !wave_begin(&solver->wave, solver->waiting + solver->first_waiting, progress)) {
            return false;
        }
    }
    return progress.count == 0 || wave_transfer(&solver->wave, saved);
}

static bool can_afford(const spectrum_solver *solver, const double *values, int level)
{
    expectation_size size;
    failure too_large;
    return expectation_measure(solver->spec, values, level, &size, &too_large) &&
           size.solves * size.work <= MAX_REFINED_WORK &&
           size.device_bytes <= (double)solver->run->stream->owner->memory_total / 2;
}

int spectra_next_level(const spectrum_solver *solver, const spectrum_point *point, failure *why)
{
    int level = point->level + 1;
    double error = point->error / ERROR_RATIO;
    while (error > AIMED_SHARE * point->tolerance && level < point->level + MAX_LEVELS_AT_A_TIME) {
        error /= ERROR_RATIO;
        level++;
    }
    const int finest = point->why.code == FAIL_NONE ? MAX_LEVEL : MAX_OVERFLOWING_LEVEL;
    for (level = (int)lesser(level, finest); level > point->level; level--) {
        if (can_afford(solver, point->values, level)) {
            return level;
        }
    }
    if (point->why.code != FAIL_NONE) {
        *why = point->why;
    } else {
        fail(why, FAIL_NOT_CONVERGED, NULL,
             "on the finest grid that can be afforded, the spectrum's error is about %.2g%% and not within "
             "%g%%; smaller samples, or weaker selection or migration, need less",
             100 * point->error, 100 * point->tolerance);
    }
    return -1;
}
