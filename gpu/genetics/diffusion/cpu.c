#include "gpu/genetics/diffusion/backend.h"
#include "gpu/genetics/diffusion/ops/perform.h"

enum {
    CHUNKS_A_CORE = 4
};

/* Items of one pass, with settings of its own, which no store to the masses can change. */
static void perform_part(const diffusion_solve *solve, pass_part part)
{
    const instruction *const step = &solve->instructions[part.instruction];
    const stage *const current = &solve->stages[step->stage];
    diffusion_pass pass;
    pass_begin_stage(&pass, solve, current, solve->workspace, solve->workspace + table_doubles(solve));
    const item_range items = {part.first_item, part.end_item, 1};
    if (current->type != STAGE_EVOLVE) {
        perform_instants(&pass, items);
        return;
    }
    const int step_part = part_of_step(current, part.pass);
    for (int axis = 0; axis < current->axis_count; axis++) {
        pass_begin_step(&pass, current, step, solve->resolution, step_part, axis);
    }
    perform_evolution(&pass, step_part, axis_of_pass(current, part.pass), items);
}

static void run_solve(const diffusion_solve *solve, int first, int end)
{
    for (int i = first; i < end && i < solve->instruction_count; i++) {
        const stage *const current = &solve->stages[solve->instructions[i].stage];
        for (int pass = 0; pass < stage_passes(current, solve->resolution); pass++) {
            perform_part(solve, (pass_part){i, pass, 0, pass_items(current, solve->resolution, pass)});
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
    const int chunk =
        (int)divide_up(part.end_item - part.first_item, (int64_t)CHUNKS_A_CORE * stream->processors);
#pragma omp parallel for schedule(dynamic) num_threads(stream->processors)
    for (int first = part.first_item; first < part.end_item; first += chunk) {
        perform_part(solve, (pass_part){part.instruction, part.pass, first,
                                        (int)lesser(first + chunk, part.end_item)});
    }
}

const diffusion_backend *diffusion_on_cpu(void)
{
    static const diffusion_backend BACKEND = {run_solves,    run_pass,         .visit_time = 0.008,
                                              .row_time = 0, .start_time = 20, .wave_time = 5000};
    return &BACKEND;
}
