/*
 * Multigrid for coefficients that vary: conjugate gradients, preconditioned by a V-cycle over the blocks of
 * aggregate.h.
 *
 * Where a block joins two good conductors that a poor one keeps apart, the coarser grids cannot see that
 * they differ, and each such pair costs cycles. If those add up, a level is handed to the host, whose
 * network.h keeps them apart: first a small one, and if that is not enough, as fine a one as it can afford.
 */
#include "gpu/kinds/relax/solvers/host_level.h"
#include "gpu/kinds/relax/solvers/levels.h"
#include "gpu/kinds/relax/solvers/method.h"
#include "gpu/kinds/relax/solvers/program.h"
#include "protocol/base/memory.h"

enum {
    FINEST_SWEEPS = 2,
    COARSER_SWEEPS = 3,
    TASKS_DOWN = 3, /* of each level but the last */
    TASKS_UP = 2,
    WATCHED_CYCLES = 4
};

static const double SMOOTHING_OMEGA = 1.15;

/* A step that gains more than this share of the energy that it did WATCHED_CYCLES ago is slow. */
static const double SLOW_GAIN = 3e-3;

/* A step that changes u by less than the larger of these shares is taken for rounding. */
static const double MIN_MOVE = 1e-9;
static const double MIN_MOVE_EPSILONS = 32;

/*
 * Rounding u leaves noise in its residual. Once a step gains less than this many times the energy that such
 * noise can have, the noise would steer the steps, and the residual is carried by recurrence instead.
 */
static const double GAIN_OVER_NOISE = 1e2;

/* The recurrence has rounding of its own, so it starts afresh when the steps have shrunk to this share. */
static const double RECURRENCE_SHRINKAGE = 1e-3;

/* The most cells of the level that goes to the host, the first time and the second. */
static const int64_t HOST_CELLS[] = {70000, 4300000};

/* What earlier cycles leave for the next, beside the arrays. */
typedef struct {
    double curvature; /* direction . response; 0 to begin afresh */
    double step;      /* the largest change of u in the last cycle */

    /* When the residual was last worked out from u. */
    double step_at_true_residual;
    double largest_diagonal_term;

    double gains[WATCHED_CYCLES]; /* the latest, in a ring */
    uint64_t cycles;              /* since it began afresh */
    size_t handovers;
} past_cycles;

typedef struct {
    relax_level levels[MAX_LEVELS];
    void *corrections[MAX_LEVELS];
    void *residuals[MAX_LEVELS];
    int count;
    task_program v_cycle;
    int fused_levels; /* the finest, which are smoothed in fused passes and not by the program */
    void *between_passes;

    void *direction;
    void *response;      /* -L direction */
    double diagonal_sum; /* of the finest level, if it is singular */
    past_cycles past;

    host_level *on_host; /* or NULL */
    int host_depth;
} conjugate;

static int sweeps_at(int k)
{
    return k == 0 ? FINEST_SWEEPS : COARSER_SWEEPS;
}

static relax_task smoothing(const conjugate *self, int k, bool is_backwards)
{
    return task_red_black(&self->levels[k], self->corrections[k], self->residuals[k], sweeps_at(k),
                          is_backwards);
}

static relax_task aggregation_below(const conjugate *self, int k)
{
    return task_aggregate(&self->levels[k], self->levels[k + 1].shape, self->residuals[k + 1],
                          self->corrections[k], self->residuals[k]);
}

static relax_task spreading_onto(const conjugate *self, int k, void *to)
{
    return task_spread(&self->levels[k], self->levels[k + 1].shape, to, self->corrections[k],
                       self->corrections[k + 1]);
}

static void write_v_cycle(conjugate *self, relax_problem *problem)
{
    const int last = self->count - 1;
    for (int k = 0; k <= last; k++) {
        program_add(&self->v_cycle,
                    task_combine(self->levels[k].shape, self->corrections[k], 0, NULL, 0, NULL, 0));
        program_add(&self->v_cycle, smoothing(self, k, false));
        if (k < last) {
            program_add(&self->v_cycle, aggregation_below(self, k));
        }
    }
    for (int k = last - 1; k >= 0; k--) {
        program_add(&self->v_cycle, spreading_onto(self, k, self->corrections[k]));
        program_add(&self->v_cycle, smoothing(self, k, true));
    }
    program_seal(&self->v_cycle, problem);
}

/*
 * No step can change the sum of a singular problem's residual, and one that tried would have no end. That
 * sum is rounding, which arises where the cells conduct best, so each gives up a share by its diagonal.
 */
static void remove_imbalance(const conjugate *self, relax_problem *problem, double sum)
{
    if (self->diagonal_sum > 0) {
        void *const residual = self->residuals[0];
        problem_run(problem,
                    task_add_diagonal(&problem->level, residual, residual, -sum / self->diagonal_sum));
    }
}

static double sum_of(relax_problem *problem, void *field)
{
    return problem_tally(problem, task_summarise(problem->level.shape, field, NULL, 0)).sums[SUM_OF_VALUES];
}

static relax_tally find_true_residual(relax_problem *problem, void *to, relax_tally *on_device)
{
    problem_tally_into(problem, task_residual(&problem->level, to, problem->solution, problem->load),
                       on_device);
    return problem_read_tally(problem, on_device);
}

static void use_true_residual(conjugate *self, relax_problem *problem, relax_tally *on_device)
{
    const relax_tally found = find_true_residual(problem, self->residuals[0], on_device);
    remove_imbalance(self, problem, found.sums[SUM_OF_RESIDUALS]);
    self->past.largest_diagonal_term = found.peaks[LARGEST_DIAGONAL_TERM];
    self->past.step_at_true_residual = self->past.step;
}

static void restart(void *state, relax_problem *problem, relax_tally *residual)
{
    conjugate *const self = state;
    self->past.curvature = 0;
    self->past.cycles = 0;
    self->past.step = 0;
    use_true_residual(self, problem, residual != NULL ? residual : problem->tally);
}

static int sweeps_in_a_pass(const conjugate *self, const relax_problem *problem, int k)
{
    return problem->backend->fused_sweeps(&self->levels[k], FUSED_RED_BLACK, sweeps_at(k));
}

static void create(void *state, relax_problem *problem, relax_tally *residual)
{
    conjugate *const self = state;
    self->levels[self->count++] = problem->level;
    for (; shape_cells(self->levels[self->count - 1].shape) > 1; self->count++) {
        self->levels[self->count] = level_of_blocks(problem, &self->levels[self->count - 1]);
    }
    for (int k = 0; k < self->count; k++) {
        level_prepare_sweeps(problem, &self->levels[k], k < self->count - 1 ? SMOOTHING_OMEGA : 1, false);
        self->corrections[k] =
            k > 0 ? problem_allocate_array(problem, self->levels[k].shape) : problem->spare;
        self->residuals[k] = problem_allocate_array(problem, self->levels[k].shape);
    }
    self->direction = problem_allocate_array(problem, problem->level.shape);
    self->response = problem_allocate_array(problem, problem->level.shape);
    while (sweeps_in_a_pass(self, problem, self->fused_levels) > 0) {
        self->fused_levels++;
    }
    self->between_passes =
        self->fused_levels > 0 ? problem_allocate_array(problem, problem->level.shape) : NULL;
    write_v_cycle(self, problem);
    if (problem_is_singular(problem)) {
        problem_run(problem, task_add_diagonal(&problem->level, self->response, NULL, 1));
        self->diagonal_sum = sum_of(problem, self->response);
    }
    restart(self, problem, residual);
}

/* Down from 0, or up from the coarser correction. The arrays take turns, ending in this level's own. */
static void smooth_in_passes(const conjugate *self, relax_problem *problem, int k, bool is_upwards)
{
    const int in_a_pass = sweeps_in_a_pass(self, problem, k);
    void *const arrays[2] = {self->corrections[k], self->between_passes};
    int passes_left = (int)divide_up(sweeps_at(k), in_a_pass);
    fused_pass pass = {FUSED_RED_BLACK, .level = self->levels[k], .load = self->residuals[k],
                       .is_backwards = is_upwards};
    if (is_upwards) {
        problem_run(problem, spreading_onto(self, k, arrays[passes_left % 2]));
        pass.from = arrays[passes_left % 2];
    }
    for (int done = 0; done < sweeps_at(k); done += pass.sweeps) {
        pass.sweeps = (int)lesser(in_a_pass, sweeps_at(k) - done);
        pass.to = arrays[--passes_left % 2];
        problem->backend->run_fused(problem->run->stream, &pass);
        pass.from = pass.to;
    }
}

static void precondition(const conjugate *self, relax_problem *problem)
{
    const int end = self->v_cycle.count;
    const int depth = self->host_depth;
    const int fused = self->on_host != NULL ? (int)lesser(self->fused_levels, depth) : self->fused_levels;
    for (int k = 0; k < fused; k++) {
        smooth_in_passes(self, problem, k, false);
        problem_run(problem, aggregation_below(self, k));
    }
    if (self->on_host == NULL) {
        program_run(&self->v_cycle, problem, fused * TASKS_DOWN, end - fused * TASKS_UP);
    } else {
        program_run(&self->v_cycle, problem, fused * TASKS_DOWN, depth * TASKS_DOWN);
        host_level_solve(self->on_host, problem, self->corrections[depth], self->residuals[depth]);
        program_run(&self->v_cycle, problem, end - depth * TASKS_UP, end - fused * TASKS_UP);
    }
    for (int k = fused - 1; k >= 0; k--) {
        smooth_in_passes(self, problem, k, true);
    }
}

static double dot(relax_problem *problem, void *first, const void *second)
{
    return problem_tally(problem, task_dot(problem->level.shape, first, second)).sums[SUM_OF_PRODUCTS];
}

typedef struct {
    double length;    /* along the direction */
    double gain;      /* by which the error's energy fell */
    double magnitude; /* of u afterwards */
} step_taken;

static step_taken take_step(conjugate *self, relax_problem *problem)
{
    const grid_shape shape = problem->level.shape;
    void *const correction = self->corrections[0];
    precondition(self, problem);
    const double kept =
        self->past.curvature > 0 ? -dot(problem, correction, self->response) / self->past.curvature : 0;
    problem_run(problem, task_combine(shape, self->direction, 1, correction, kept, self->direction, 0));

    const relax_task responding = task_residual(&problem->level, self->response, self->direction, NULL);
    self->past.curvature = problem_tally(problem, responding).sums[SUM_OF_RESIDUALS_TIMES_U];
    const double slope = dot(problem, self->direction, self->residuals[0]);
    const double length = self->past.curvature > 0 ? -slope / self->past.curvature : 0;
    problem_run(problem,
                task_combine(shape, problem->solution, 1, problem->solution, length, self->direction, 0));

    const step_taken taken = {length, -slope * length, problem_magnitude(problem, shape, problem->solution)};
    const double min_move = fmax(MIN_MOVE, MIN_MOVE_EPSILONS * problem_epsilon(problem)) * taken.magnitude;
    self->past.step = fabs(length) * problem_magnitude(problem, shape, self->direction);
    problem->is_moving = self->past.step > (problem->wanted_error > 0 ? problem->wanted_error : min_move);
    return taken;
}

static bool needs_recurrence(const conjugate *self, const relax_problem *problem, step_taken taken)
{
    const double rounding = problem_epsilon(problem) * taken.magnitude;
    const double noise_energy = (double)shape_cells(problem->level.shape) * problem_epsilon(problem) *
                                self->past.largest_diagonal_term * rounding;
    const bool has_drifted = self->past.step < RECURRENCE_SHRINKAGE * self->past.step_at_true_residual &&
                             self->past.step > rounding;

    /* Once the error is met, what is left to do is the true residual. */
    const bool seeks_error = problem->wanted_error > 0 && self->past.step > problem->wanted_error / 16;
    return seeks_error && taken.gain < GAIN_OVER_NOISE * noise_energy && !has_drifted;
}

static void update_residual(conjugate *self, relax_problem *problem, step_taken taken, relax_tally *on_device)
{
    void *const residual = self->residuals[0];
    if (!needs_recurrence(self, problem, taken)) {
        use_true_residual(self, problem, on_device);
        return;
    }
    problem_run(problem,
                task_combine(problem->level.shape, residual, 1, residual, taken.length, self->response, 0));
    if (problem_is_singular(problem)) {
        remove_imbalance(self, problem, sum_of(problem, residual));
    }
    find_true_residual(problem, NULL, on_device);
}

static int depth_within(const conjugate *self, int64_t max_cells)
{
    int depth = 0;
    while (shape_cells(self->levels[depth].shape) > max_cells) {
        depth++;
    }
    return depth;
}

static void hand_over(conjugate *self, relax_problem *problem)
{
    const int depth = depth_within(self, HOST_CELLS[self->past.handovers - 1]);
    if (self->on_host == NULL || depth < self->host_depth) {
        host_level_free(self->on_host);
        self->on_host = host_level_create(problem, &self->levels[depth]);
        self->host_depth = depth;
    }
}

static void watch_progress(conjugate *self, relax_problem *problem, double gain)
{
    double *const earlier = &self->past.gains[self->past.cycles % WATCHED_CYCLES];
    const bool is_slow = self->past.cycles++ >= WATCHED_CYCLES && gain > SLOW_GAIN * *earlier;
    *earlier = gain;
    if (is_slow && problem->is_moving && self->past.handovers < COUNT_OF(HOST_CELLS)) {
        self->past.handovers++;
        hand_over(self, problem);
        self->past.curvature = 0;
        self->past.cycles = 0;
    }
}

static void advance(void *state, relax_problem *problem, uint64_t iterations, relax_tally *residual)
{
    conjugate *const self = state;
    for (uint64_t cycle = 0; cycle < iterations && problem_is_sound(problem); cycle++) {
        const step_taken taken = take_step(self, problem);
        update_residual(self, problem, taken, residual != NULL ? residual : problem->tally);
        watch_progress(self, problem, taken.gain);
    }
}

static double last_step(void *state, relax_problem *problem)
{
    (void)problem;
    return ((const conjugate *)state)->past.step;
}

/* The host's level is made again, and comes out the same. */
static bool transfer(void *state, relax_problem *problem, checkpoint *saved)
{
    conjugate *const self = state;
    const bool moved = checkpoint_host(saved, &self->past, sizeof self->past) &&
                       checkpoint_array(saved, problem, self->residuals[0], problem->level.shape) &&
                       checkpoint_array(saved, problem, self->direction, problem->level.shape) &&
                       checkpoint_array(saved, problem, self->response, problem->level.shape);
    if (moved && checkpoint_is_restoring(saved) && self->past.handovers > 0) {
        hand_over(self, problem);
    }
    return moved;
}

static void destroy(void *state)
{
    conjugate *const self = state;
    program_free(&self->v_cycle);
    host_level_free(self->on_host);
}

const solving_method CONJUGATE_METHOD = {sizeof(conjugate),  .create = create,       .advance = advance,
                                         .restart = restart, .last_step = last_step, .transfer = transfer,
                                         .destroy = destroy};
