#include "gpu/genetics/diffusion/backend.h"
#include "gpu/genetics/diffusion/ops/perform.h"

enum {
    CHUNKS_A_CORE = 4
};

static void begin_pass(diffusion_pass *pass, const diffusion_solve *solve, const instruction *step, int index)
{
    const stage *const current = &solve->stages[step->stage];
    pass_begin_stage(pass, solve, current, solve->workspace, solve->workspace + table_doubles(solve));
    for (int axis = 0; current->type == STAGE_EVOLVE && axis < current->axis_count; axis++) {
        pass_begin_step(pass, current, step, solve->resolution, part_of_step(current, index), axis);
    }
}

/* The copy is one that no store to the masses can change, so its numbers stay in registers. */
static __attribute__((noinline)) void perform_range(const diffusion_pass *shared, int index, int first,
                                                    int end)
{
    const diffusion_pass pass = *shared;
    perform_items(&pass, index, first, end, 1);
}

static void run_solve(const diffusion_solve *solve, int first, int end)
{
    diffusion_pass pass = {0};
    for (int i = first; i < end && i < solve->instruction_count; i++) {
        const stage *const current = &solve->stages[solve->instructions[i].stage];
        for (int index = 0; index < stage_passes(current, solve->resolution); index++) {
            if (axis_of_pass(current, index) == EXPLICIT_PASS) {
                begin_pass(&pass, solve, &solve->instructions[i], index);
            }
            perform_range(&pass, index, 0, pass_items(current, solve->resolution, index));
        }
    }
}

static void run_solves(device_stream *stream, const solve_list *solves, int first, int end)
{
#pragma omp parallel for schedule(dynamic) num_threads(stream->processors)
    for (int i = 0; i < solves->count; i++) {
        run_solve(&solves->on_device[i], first, end);
    }
}

static void run_pass(device_stream *stream, const diffusion_solve *solve, pass_part part)
{
    diffusion_pass pass = {0};
    begin_pass(&pass, solve, &solve->instructions[part.instruction], part.pass);
    const int chunk =
        (int)divide_up(part.end_item - part.first_item, (int64_t)CHUNKS_A_CORE * stream->processors);
#pragma omp parallel for schedule(dynamic) num_threads(stream->processors)
    for (int first = part.first_item; first < part.end_item; first += chunk) {
        perform_range(&pass, part.pass, first, (int)lesser(first + chunk, part.end_item));
    }
}

const diffusion_backend *diffusion_on_cpu(void)
{
    static const diffusion_backend BACKEND = {run_solves,    run_pass,         .visit_time = 0.008,
                                              .row_time = 0, .start_time = 20, .wave_time = 5000};
    return &BACKEND;
}
