/*
 * Multigrid for uniform coefficients, in a sawtooth cycle: the residual is restricted all the way down
 * unsmoothed, and each level on the way up takes the coarser one's correction and sweeps. So nothing is kept
 * between the two ways, and the finest grid's share of a cycle, with the next one's residual and its
 * restriction, can be a single pass over memory.
 */
#include "gpu/kinds/relax/solvers/levels.h"
#include "gpu/kinds/relax/solvers/method.h"
#include "gpu/kinds/relax/solvers/program.h"

typedef struct {
    int sweeps;
    double omega;
} smoothing;

/*
 * By the box's dimensions, found by trial. On the finest grid the sweeps only have to smooth. Stronger
 * over-relaxation on the coarser ones also makes up for what each falls short of an exact solve. A cycle then
 * cuts the residual by a factor of about 20, or 15 in 3-D. The finest grid's omegas give square cells weights
 * that fp32 holds exactly.
 */
static const smoothing ON_FINEST[] = {[2] = {CORRECTING_SWEEPS, 1.1875}, [3] = {2, 1.171875}};
static const smoothing ON_COARSER[] = {[2] = {CORRECTING_SWEEPS, 1.46}, [3] = {4, 1.45}};

/* What is left of that shortfall, in smooth errors. The coarser grids are made this much less stiff. */
static const double OVER_CORRECTION[] = {[2] = 1.006, [3] = 1.02};

/* Of the coarser levels, `solution` is the correction to the next finer, and `load` that one's residual. */
typedef struct {
    relax_level level;
    int sweeps;
    void *solution;
    void *load;
} multigrid_level;

/* Iterative refinement: u = base + correction, where L correction = defect, the residual of `base`. */
typedef struct {
    bool is_active;
    void *base;
    void *correction;
    void *defect;
} refinement;

typedef struct {
    multigrid_level levels[MAX_LEVELS]; /* the finest one's solution and load are the problem's, which move */
    int count;
    int first_small;     /* of the coarser ones */
    task_program bottom; /* from that one down and up again */
    refinement refining;
} multigrid;

static relax_task restriction_below(const multigrid *self, int k, void *residual)
{
    return task_restrict(&self->levels[k].level, self->levels[k + 1].level.shape, self->levels[k + 1].load,
                         residual);
}

static relax_task prolongation_onto(const multigrid *self, int k, void *to, void *solution)
{
    const multigrid_level *const coarse = &self->levels[k + 1];
    return task_prolong(&self->levels[k].level, coarse->level.shape, to, solution, coarse->solution);
}

static void write_bottom(multigrid *self, relax_problem *problem)
{
    const int last = self->count - 1;
    for (int k = self->first_small; k < last; k++) {
        program_add(&self->bottom, restriction_below(self, k, self->levels[k].load));
    }
    for (int k = last; k >= self->first_small; k--) {
        const multigrid_level *const here = &self->levels[k];
        if (k < last) {
            program_add(&self->bottom, prolongation_onto(self, k, here->solution, NULL));
        }
        program_add(&self->bottom,
                    task_red_black(&here->level, here->solution, here->load, here->sweeps, false));
    }
    program_seal(&self->bottom, problem);
}

static fused_pass pass_on_level(const multigrid *self, int k, fusion type, void *to, const void *from)
{
    const multigrid_level *const fine = &self->levels[k];
    const multigrid_level *const coarse = &self->levels[k + 1];
    return (fused_pass){type,
                        fine->sweeps,
                        fine->level,
                        .to = to,
                        .from = from,
                        .load = fine->load,
                        .transfer = transfer_between(fine->level.shape, coarse->level.shape),
                        .correction = coarse->solution,
                        .coarse_load = coarse->load};
}

static bool can_fuse(const multigrid *self, const relax_problem *problem, int k, fusion type)
{
    const multigrid_level *const here = &self->levels[k];
    return problem->backend->fused_sweeps(&here->level, type, here->sweeps) > 0;
}

/* The finest grid's fused restrictions need a second grid that halves every axis. */
static bool can_fuse_restriction(const multigrid *self, const relax_problem *problem, fusion type)
{
    bool can = self->count > 1 && can_fuse(self, problem, 0, type);
    for (int axis = 0; axis < problem->spec->grid.box.dimensions; axis++) {
        can &= self->levels[1].level.shape.cells[axis] < self->levels[0].level.shape.cells[axis];
    }
    return can;
}

static void run_pass_on_finest(const multigrid *self, relax_problem *problem, fusion type,
                               relax_reduction *residual)
{
    fused_pass pass = pass_on_level(self, 0, type, problem->spare, problem->solution);
    pass.load = problem->load;
    pass.reduction = residual;
    problem_run_fused(problem, &pass);
}

static void measure_and_restrict(const multigrid *self, relax_problem *problem, relax_reduction *residual)
{
    if (can_fuse_restriction(self, problem, FUSED_RESTRICTION)) {
        run_pass_on_finest(self, problem, FUSED_RESTRICTION, residual);
        return;
    }
    problem_reduce_into(
        problem, task_residual(&self->levels[0].level, problem->spare, problem->solution, problem->load),
        residual);
    if (self->count > 1) {
        problem_run(problem, restriction_below(self, 0, problem->spare));
    }
}

static void restart(void *state, relax_problem *problem, relax_reduction *residual)
{
    multigrid *const self = state;
    self->refining.is_active = false;
    measure_and_restrict(self, problem, residual != NULL ? residual : problem->reduction);
}

/* For about the slowest error that a plain sweep leaves. It is less than 2 where lambda counts. */
static double optimal_omega(const relax_level *level)
{
    double slowest = INFINITY;
    double diagonal = -level->lambda;
    for (int axis = 0; axis < AXES; axis++) {
        const double cells = level->shape.cells[axis];
        if (cells > 1) {
            slowest = fmin(slowest, level->coupling[axis] * (M_PI * M_PI / 4) / (cells * cells));
            diagonal += 2 * level->coupling[axis];
        }
    }
    const double gap = fmin((slowest - level->lambda) / diagonal, 1);
    return relax_optimal_omega(gap);
}

static smoothing smoothing_for(const relax_level *level, const smoothing by_dimensions[])
{
    if (shape_cells(level->shape) == 1) {
        return (smoothing){1, 1}; /* which solves it */
    }
    smoothing chosen = by_dimensions[level_is_flat(level) ? 2 : 3];
    chosen.omega = fmin(chosen.omega, optimal_omega(level));
    return chosen;
}

/* The residual of u = 0 is the load, whose peak a run that tests for convergence has measured already. */
static bool starts_from_known_residual(const multigrid *self, const relax_spec *spec)
{
    return self->count > 1 && spec->iterations.origin == ABSENT &&
           grid_field_is_zero(&spec->fields[FIELD_INITIAL]);
}

static void create(void *state, relax_problem *problem, relax_reduction *residual)
{
    multigrid *const self = state;
    const relax_spec *const spec = problem->spec;
    self->levels[self->count++] = (multigrid_level){.level = problem->level};
    self->first_small = 1;
    for (grid_shape shape = spec->grid.box.shape; shape_cells(shape) > 1;) {
        shape = box_coarser_shape(&spec->grid.box, shape);
        multigrid_level *const added = &self->levels[self->count++];
        added->level = level_of(spec, shape);
        for (int axis = 0; axis < AXES; axis++) {
            added->level.coupling[axis] /= OVER_CORRECTION[spec->grid.box.dimensions];
        }
        added->solution = problem_allocate_array(problem, shape);
        added->load = problem_allocate_array(problem, shape);
        self->first_small += !level_is_small(&added->level);
    }
    for (int k = 0; k < self->count; k++) {
        multigrid_level *const here = &self->levels[k];
        const smoothing chosen = smoothing_for(&here->level, k == 0 ? ON_FINEST : ON_COARSER);
        here->sweeps = chosen.sweeps;
        level_prepare_sweeps(problem, &here->level, chosen.omega, false);
    }
    write_bottom(self, problem);
    if (residual != NULL && starts_from_known_residual(self, spec)) {
        const relax_reduction of_zero = {.peaks[LARGEST_RESIDUAL] = problem->largest_load};
        problem_run(problem, restriction_below(self, 0, problem->load));
        device_write(problem->run->stream, residual, &of_zero, sizeof of_zero);
    } else {
        restart(self, problem, residual);
    }
}

static void correct_coarser(const multigrid *self, relax_problem *problem, int k)
{
    const multigrid_level *const here = &self->levels[k];
    if (can_fuse(self, problem, k, FUSED_CORRECTION)) {
        const fused_pass pass = pass_on_level(self, k, FUSED_CORRECTION, here->solution, NULL);
        problem_run_fused(problem, &pass);
        return;
    }
    /* The finest level's spare is lent. From there, an odd number of passes ends in the right array too. */
    const int in_a_pass = problem->backend->fused_sweeps(&here->level, FUSED_RED_BLACK, here->sweeps);
    void *solution = here->solution;
    void *spare = problem->spare;
    if (in_a_pass > 0 && divide_up(here->sweeps, in_a_pass) % 2 == 1) {
        swap_arrays(&solution, &spare);
    }
    problem_run(problem, prolongation_onto(self, k, solution, NULL));
    sweep_red_black(problem, &here->level, &solution, &spare, here->load, (uint64_t)here->sweeps);
}

static void correct_finest(const multigrid *self, relax_problem *problem, relax_reduction *residual)
{
    const relax_level *const level = &self->levels[0].level;
    if (!can_fuse(self, problem, 0, FUSED_CORRECTION)) {
        if (self->count > 1) {
            problem_run(problem, prolongation_onto(self, 0, problem->solution, problem->solution));
        }
        sweep_red_black(problem, level, &problem->solution, &problem->spare, problem->load,
                        (uint64_t)self->levels[0].sweeps);
        measure_and_restrict(self, problem, residual);
        return;
    }
    const bool is_whole = can_fuse_restriction(self, problem, FUSED_CYCLE);
    run_pass_on_finest(self, problem, is_whole ? FUSED_CYCLE : FUSED_CORRECTION, residual);
    swap_arrays(&problem->solution, &problem->spare);
    if (!is_whole) {
        measure_and_restrict(self, problem, residual);
    }
}

static void cycle(const multigrid *self, relax_problem *problem, relax_reduction *residual)
{
    for (int k = 1; k < self->first_small; k++) {
        problem_run(problem, restriction_below(self, k, self->levels[k].load));
    }
    program_run(&self->bottom, problem, 0, self->bottom.count);
    for (int k = self->first_small - 1; k > 0; k--) {
        correct_coarser(self, problem, k);
    }
    correct_finest(self, problem, residual);
}

static void allocate_refinement(refinement *self, relax_problem *problem)
{
    if (self->base == NULL) {
        self->base = problem_allocate_array(problem, problem->level.shape);
        self->correction = problem_allocate_array(problem, problem->level.shape);
        self->defect = problem_allocate_array(problem, problem->level.shape);
    }
}

/* Puts the correction's equation in the problem's place, or back. */
static void swap_equations(refinement *self, relax_problem *problem)
{
    swap_arrays(&problem->solution, &self->correction);
    swap_arrays(&problem->load, &self->defect);
}

static void refine(void *state, relax_problem *problem)
{
    multigrid *const self = state;
    refinement *const refining = &self->refining;
    const grid_shape shape = problem->level.shape;
    allocate_refinement(refining, problem);
    refining->is_active = true;
    problem_run(problem, task_combine(shape, refining->base, 1, problem->solution, 0, NULL, 0));
    problem_run(problem, task_combine(shape, refining->correction, 0, NULL, 0, NULL, 0));
    problem_reduce_into(problem,
                        task_residual(&problem->level, refining->defect, problem->solution, problem->load),
                        problem->reduction);
    swap_equations(refining, problem);
    measure_and_restrict(self, problem, problem->reduction);
    swap_equations(refining, problem);
}

static void cycle_on_correction(multigrid *self, relax_problem *problem, relax_reduction *residual)
{
    refinement *const refining = &self->refining;
    const void *const spare = problem->spare;
    swap_equations(refining, problem);
    cycle(self, problem, residual);
    swap_equations(refining, problem);

    /* A fused pass trades arrays with the problem, which must have its own back: ours may be freed first. */
    if (refining->correction == spare) {
        problem_run(problem,
                    task_combine(problem->level.shape, problem->spare, 1, refining->correction, 0, NULL, 0));
        swap_arrays(&refining->correction, &problem->spare);
    }
    problem_run(problem, task_combine(problem->level.shape, problem->solution, 1, refining->base, 1,
                                      refining->correction, 0));
    problem_reduce_into(problem, task_residual(&problem->level, NULL, problem->solution, problem->load),
                        residual);
}

static void advance(void *state, relax_problem *problem, uint64_t iterations, relax_reduction *residual)
{
    multigrid *const self = state;
    relax_reduction *const reduction = residual != NULL ? residual : problem->reduction;
    for (uint64_t done = 0; done < iterations && problem_is_ok(problem); done++) {
        if (self->refining.is_active) {
            cycle_on_correction(self, problem, reduction);
        } else {
            cycle(self, problem, reduction);
        }
    }
}

/* The second level's correction is the smooth part of the step. The rough part shows in the residual. */
static double last_step(void *state, relax_problem *problem)
{
    const multigrid *const self = state;
    const multigrid_level *const second = &self->levels[1];
    return self->count > 1 ? problem_magnitude(problem, second->level.shape, second->solution) : 0;
}

static bool transfer_refinement(refinement *self, relax_problem *problem, checkpoint *saved)
{
    const grid_shape shape = problem->level.shape;
    if (!checkpoint_host(saved, &self->is_active, sizeof self->is_active)) {
        return false;
    }
    if (!self->is_active) {
        return true;
    }
    allocate_refinement(self, problem);
    return problem_is_ok(problem) && checkpoint_array(saved, problem, self->base, shape) &&
           checkpoint_array(saved, problem, self->correction, shape) &&
           checkpoint_array(saved, problem, self->defect, shape);
}

/* A cycle leaves the next its restricted residual, and the last level's one cell, which is swept as it is. */
static bool transfer(void *state, relax_problem *problem, checkpoint *saved)
{
    multigrid *const self = state;
    if (self->count == 1) {
        return true;
    }
    const multigrid_level *const second = &self->levels[1];
    const multigrid_level *const last = &self->levels[self->count - 1];
    return transfer_refinement(&self->refining, problem, saved) &&
           checkpoint_array(saved, problem, second->load, second->level.shape) &&
           checkpoint_array(saved, problem, last->solution, last->level.shape);
}

static void destroy(void *state)
{
    program_free(&((multigrid *)state)->bottom);
}

const solving_method MULTIGRID_METHOD = {sizeof(multigrid),    .create = create,       .advance = advance,
                                         .restart = restart,   .last_step = last_step, .refine = refine,
                                         .transfer = transfer, .destroy = destroy};
