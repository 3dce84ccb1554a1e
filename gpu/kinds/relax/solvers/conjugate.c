/*
 * Multigrid for coefficients that vary: flexible conjugate gradients, preconditioned by a cycle.
 *
 * Smooth coefficients and simple shapes get the cycle of block_cycle.h. A scanned or porous medium, and
 * any problem on which that cycle proves slow, gets the algebraic one of aggregates.h. That too has a quick
 * form, and a thorough one for a problem on which any cycle has proved slow.
 */
#include "gpu/kinds/relax/amg/aggregates.h"
#include "gpu/kinds/relax/floating.h"
#include "gpu/kinds/relax/solvers/block_cycle.h"
#include "gpu/kinds/relax/solvers/method.h"

enum {
    FINEST_SWEEPS = 2,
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

/* A correction is used whole if taking out the last direction would leave less of its energy than this. */
static const double MIN_NEW_ENERGY = 1e-7;

/* What earlier cycles leave for the next, beside the arrays. */
typedef struct {
    bool has_direction; /* else it begins afresh */
    double step;        /* the largest change of u in the last cycle */

    double largest_diagonal_term; /* when the residual was last worked out from u */
    double largest_step;          /* of the one before that, and all since */
    bool has_recurred;            /* whether the residual has been carried since */

    double gains[WATCHED_CYCLES]; /* the latest, in a ring */
    uint64_t cycles;              /* since it began afresh */
    bool has_changed_cycle;       /* after the last step */
} past_cycles;

/* The problem's spare holds the cycle's correction. */
typedef struct {
    relax_level level;
    smoother finest;
    void *residual;
    void *direction;     /* the last step itself */
    double diagonal_sum; /* if the problem is singular */
    past_cycles past;
    bool is_thorough; /* since a cycle proved slow */

    block_cycle blocks; /* unless the problem needs aggregates from the start */
} conjugate;

static double sum_of(relax_problem *problem, void *field)
{
    return problem_reduce(problem, task_summarise(problem->level.shape, field, NULL, 0)).sums[SUM_OF_VALUES];
}

/*
 * No step can change the sum of the residual over a floating piece, and one that tried would have no end.
 * That sum is rounding, which arises where the cells conduct best, so each gives up a share by its diagonal.
 */
static void remove_imbalance(const conjugate *self, relax_problem *problem)
{
    if (problem->floating_pieces_move) {
        aggregates_remove_means(problem, self->residual, EQUALLY, BY_DIAGONAL, NULL);
    } else if (self->diagonal_sum > 0) {
        const double factor = -sum_of(problem, self->residual) / self->diagonal_sum;
        problem_run(problem, task_add_diagonal(&self->level, self->residual, self->residual, factor));
    }
}

static void use_true_residual(conjugate *self, relax_problem *problem, relax_reduction *on_device)
{
    problem_find_residual(problem, self->residual, on_device);
    remove_imbalance(self, problem);
    self->past.largest_diagonal_term =
        problem_read_reduction(problem, on_device).peaks[LARGEST_DIAGONAL_TERM];
    self->past.largest_step = self->past.step;

    /* The noise that the recurrence left out is back, and could call for any multiple of the direction. */
    self->past.has_direction &= !self->past.has_recurred;
    self->past.has_recurred = false;
}

static void restart(void *state, relax_problem *problem, relax_reduction *residual)
{
    conjugate *const self = state;
    self->past = (past_cycles){0};
    use_true_residual(self, problem, residual != NULL ? residual : problem->reduction);
}

static void create(void *state, relax_problem *problem, relax_reduction *residual)
{
    conjugate *const self = state;
    const grid_shape shape = problem->level.shape;
    if (problem->needs_aggregates) {
        aggregates_of(problem); /* first, so that the arrays below take the place of its scratch memory */
    }
    self->level = problem->level;
    level_prepare_sweeps(problem, &self->level, shape_cells(shape) > 1 ? SMOOTHING_OMEGA : 1, false);
    self->residual = problem_allocate_array(problem, shape);
    self->direction = problem_allocate_array(problem, shape);
    self->finest = smoother_of(problem, &self->level, problem->spare, self->residual, FINEST_SWEEPS);
    if (problem->is_singular) {
        problem_run(problem, task_add_diagonal(&self->level, self->residual, NULL, 1));
        self->diagonal_sum = sum_of(problem, self->residual);
    }
    if (!problem->needs_aggregates) {
        block_cycle_open(&self->blocks, problem, &self->finest);
    }
    restart(self, problem, residual);
}

/* The step that leaves the error with the least energy is `length` x (correction + `kept` x direction). */
typedef struct {
    double kept;
    double length;
    double gain; /* by which that energy falls */
} step_plan;

static step_plan plan_step(const conjugate *self, relax_problem *problem)
{
    relax_reduction products[MAX_TASK_REDUCTIONS];
    problem_reduce_all(
        problem,
        task_measure_directions(&self->level, self->finest.correction, self->direction, self->residual),
        products);
    const double *const slopes = products[WITH_RESIDUAL].sums;
    const double *const energies = products[WITH_ITSELF].sums;
    const double coupling = products[WITH_EACH_OTHER].sums[0];

    double kept = 0;
    double slope = slopes[OF_CORRECTION];
    double curvature = energies[OF_CORRECTION];
    if (self->past.has_direction && energies[OF_DIRECTION] > 0) {
        const double overlap = coupling / energies[OF_DIRECTION];
        if (curvature - overlap * coupling > MIN_NEW_ENERGY * curvature) {
            kept = -overlap;
            slope -= overlap * slopes[OF_DIRECTION];
            curvature -= overlap * coupling;
        }
    }
    const double length = curvature > 0 ? -slope / curvature : 0;
    return (step_plan){kept, length, -slope * length};
}

typedef struct {
    double gain;
    double magnitude; /* of u afterwards */
} step_taken;

static step_taken take_step(conjugate *self, relax_problem *problem)
{
    if (problem->needs_aggregates) {
        aggregates_run_cycle(problem, &self->finest, self->is_thorough);
    } else {
        block_cycle_run(&self->blocks, problem);
    }
    const step_plan plan = plan_step(self, problem);
    const relax_reduction moved =
        problem_reduce(problem, task_step(&self->level, problem->solution, self->direction,
                                          plan.length * plan.kept, self->finest.correction, plan.length));
    step_taken taken = {plan.gain, moved.peaks[LARGEST_U]};
    if (problem->floating_pieces_move && problem->is_centred) {
        floating_centre(problem, problem->solution);
        taken.magnitude = summary_magnitude(problem_summarise_solution(problem));
    }

    const double min_move = fmax(MIN_MOVE, MIN_MOVE_EPSILONS * problem_epsilon(problem)) * taken.magnitude;
    self->past.has_direction = true;
    self->past.step = moved.peaks[LARGEST_STEP];
    problem->is_moving = self->past.step > (problem->wanted_error > 0 ? problem->wanted_error : min_move);
    return taken;
}

static bool needs_recurrence(const conjugate *self, const relax_problem *problem, step_taken taken)
{
    const past_cycles *const past = &self->past;
    const double rounding = problem_epsilon(problem) * taken.magnitude;
    const double noise_energy = (double)shape_cells(self->level.shape) * problem_epsilon(problem) *
                                past->largest_diagonal_term * rounding;
    const bool has_drifted = past->step < RECURRENCE_SHRINKAGE * past->largest_step && past->step > rounding;

    /* Once the error is met, what is left to do is the true residual. */
    const bool seeks_error = problem->wanted_error > 0 && past->step > problem->wanted_error / 16;
    return seeks_error && taken.gain < GAIN_OVER_NOISE * noise_energy && !has_drifted;
}

static void update_residual(conjugate *self, relax_problem *problem, step_taken taken,
                            relax_reduction *on_device)
{
    if (!needs_recurrence(self, problem, taken)) {
        use_true_residual(self, problem, on_device);
        return;
    }
    self->past.has_recurred = true;
    self->past.largest_step = fmax(self->past.largest_step, self->past.step);
    problem_reduce_into(problem, task_residual(&self->level, self->residual, self->direction, self->residual),
                        on_device);
    remove_imbalance(self, problem);
    problem_find_residual(problem, NULL, on_device);
}

static void watch_progress(conjugate *self, relax_problem *problem, double gain)
{
    past_cycles *const past = &self->past;
    double *const earlier = &past->gains[past->cycles % WATCHED_CYCLES];
    const bool is_slow = past->cycles++ >= WATCHED_CYCLES && gain > SLOW_GAIN * *earlier;
    *earlier = gain;
    past->has_changed_cycle = is_slow && problem->is_moving && !problem->needs_aggregates;
    self->is_thorough |= is_slow && problem->is_moving;
    if (past->has_changed_cycle) {
        problem->needs_aggregates = true;
        past->has_direction = false;
    }
}

static void advance(void *state, relax_problem *problem, uint64_t iterations, relax_reduction *residual)
{
    conjugate *const self = state;
    for (uint64_t cycle = 0; cycle < iterations && problem_is_ok(problem); cycle++) {
        const step_taken taken = take_step(self, problem);
        update_residual(self, problem, taken, residual != NULL ? residual : problem->reduction);
        watch_progress(self, problem, taken.gain);
    }
}

/* A step of a cycle that has been given up says nothing of the error. */
static double last_step(void *state, relax_problem *problem)
{
    (void)problem;
    const past_cycles *const past = &((const conjugate *)state)->past;
    return past->has_changed_cycle ? INFINITY : past->step;
}

/* Aggregates are made again, and come out the same. */
static bool transfer(void *state, relax_problem *problem, checkpoint *saved)
{
    conjugate *const self = state;
    return checkpoint_host(saved, &self->past, sizeof self->past) &&
           checkpoint_host(saved, &self->is_thorough, sizeof self->is_thorough) &&
           checkpoint_host(saved, &problem->needs_aggregates, sizeof problem->needs_aggregates) &&
           checkpoint_array(saved, problem, self->residual, self->level.shape) &&
           checkpoint_array(saved, problem, self->direction, self->level.shape);
}

static void destroy(void *state)
{
    block_cycle_close(&((conjugate *)state)->blocks);
}

const solving_method CONJUGATE_METHOD = {sizeof(conjugate),  .create = create,       .advance = advance,
                                         .restart = restart, .last_step = last_step, .transfer = transfer,
                                         .destroy = destroy};
