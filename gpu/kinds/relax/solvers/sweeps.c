/* The methods that only sweep: Jacobi, and red-black SOR. */
#include "gpu/kinds/relax/solvers/levels.h"
#include "gpu/kinds/relax/solvers/method.h"

typedef struct {
    const relax_level *level;
    fusion type;
    void **solution;
    void **spare;
    const void *load;
} sweeping;

static void sweep_in_one_pass(relax_problem *problem, const sweeping *work, int sweeps)
{
    const fused_pass pass = {
        work->type, sweeps, *work->level, .to = *work->spare, .from = *work->solution, .load = work->load};
    problem_run_fused(problem, &pass);
    swap_arrays(work->solution, work->spare);
}

static void sweep_in_phases(relax_problem *problem, const sweeping *work, int sweeps)
{
    if (work->type == FUSED_RED_BLACK) {
        problem_run(problem, task_red_black(work->level, *work->solution, work->load, sweeps, false));
        return;
    }
    problem_run(problem, task_jacobi(work->level, *work->solution, *work->spare, work->load, sweeps));
    if (sweeps % 2 == 1) {
        swap_arrays(work->solution, work->spare);
    }
}

static void sweep(relax_problem *problem, sweeping work, uint64_t sweeps)
{
    while (sweeps > 0 && problem_is_ok(problem)) {
        const int wanted = (int)lesser((int64_t)sweeps, MAX_TASK_SWEEPS);
        const int in_a_pass = problem->backend->fused_sweeps(work.level, work.type, wanted);
        const bool is_fused = in_a_pass > 0 && (sweeps > 1 || work.type == FUSED_RED_BLACK);
        const int count = is_fused ? in_a_pass : wanted;
        (is_fused ? sweep_in_one_pass : sweep_in_phases)(problem, &work, count);
        sweeps -= (uint64_t)count;
    }
}

void sweep_red_black(relax_problem *problem, const relax_level *level, void **solution, void **spare,
                     const void *load, uint64_t sweeps)
{
    sweep(problem, (sweeping){level, FUSED_RED_BLACK, solution, spare, load}, sweeps);
}

static void advance(void *state, relax_problem *problem, uint64_t iterations, relax_reduction *residual)
{
    (void)state;
    const fusion type = problem->spec->method.value == RELAX_JACOBI ? FUSED_JACOBI : FUSED_RED_BLACK;
    sweep(problem, (sweeping){&problem->level, type, &problem->solution, &problem->spare, problem->load},
          iterations);
    if (residual != NULL) {
        problem_reduce_into(problem, task_residual(&problem->level, NULL, problem->solution, problem->load),
                            residual);
    }
}

static void create(void *state, relax_problem *problem, relax_reduction *residual)
{
    level_prepare_sweeps(problem, &problem->level, problem->spec->omega.value,
                         problem->spec->method.value == RELAX_JACOBI);
    advance(state, problem, 0, residual);
}

const solving_method SWEEPING_METHOD = {.create = create, .advance = advance, .restart = create};
