/*
 * The GPU back end of `evolve`, in one precision. It has three ways to run a program, which give the same
 * bits: a fused kernel for whole steps, a compiled kernel for one stage, and the interpreter for everything
 * else.
 */
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/evolve/backend.h"
#include "gpu/kinds/evolve/cuda/fused_pass.h"
#include "gpu/kinds/evolve/nvrtc/text.h"
#include "gpu/runtime/compile.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

typedef struct {
    job_run *run;
    evolve_plan plan;
    program_arguments arguments;
    evolve_interpreter interpreter;

    kernel_module *module; /* or NULL */
    module_kernel one_program;
    bool is_compiled[EVOLVE_MAX_PROGRAMS];
    fused_pass fused;
} cuda_backend;

static bool find_kernels(cuda_backend *self, const kernel_choice *choice, const kernel_text *written)
{
    for (int i = 0; i < MAX_PASSED_NUMBERS; i++) {
        self->arguments.numbers[i] = (real)written->numbers[i];
    }
    memcpy(self->is_compiled, written->has_program, sizeof self->is_compiled);
    if ((choice->compiles_stages || choice->compiles_results) &&
        !module_find_kernel(self->run->stream, self->module, "one_program", PROGRAM_BLOCK_THREADS, 0,
                            &self->one_program)) {
        return false;
    }
    return !choice->is_fused || IN_PRECISION(fused_pass_open)(&self->fused, choice, self->module);
}

/* It leaves no module until that pays; see run_compile. */
static bool try_to_compile(cuda_backend *self, const kernel_choice *choice, double seconds_saved)
{
    kernel_text written;
    write_kernels(self->plan.job.model, choice, &written);
    const kernel_source wanted = {written.text, EVOLVE_KERNEL_HEADERS};
    const bool may_go_on =
        run_compile(self->run, &wanted, seconds_saved * TYPICAL_COMPILE_SECONDS / choice->compiler_seconds,
                    &self->module);
    free(written.text);
    return may_go_on && (self->module == NULL || find_kernels(self, choice, &written));
}

/* A job that is too short for the fastest kernel may still gain by one that is quicker to compile. */
static bool compile(cuda_backend *self)
{
    const evolve_plan *const plan = &self->plan;
    if (!plan->fastest.is_compiled) {
        return true;
    }
    const double further_gain = plan->cheapest.seconds - plan->fastest.seconds;
    if (further_gain > 0) {
        const size_t warnings = json_array_size(self->run->warnings);
        if (!try_to_compile(self, &plan->fastest, GPU_TIME_WEIGHT * further_gain)) {
            return false;
        }
        const bool has_compiler_failed = json_array_size(self->run->warnings) > warnings;
        if (self->module != NULL || has_compiler_failed) {
            return true;
        }
    }
    return try_to_compile(self, &plan->cheapest, plan->interpreted_seconds - plan->cheapest.seconds);
}

static void close_backend(void *opened)
{
    cuda_backend *const self = opened;
    IN_PRECISION(fused_pass_close)(&self->fused);
    IN_PRECISION(interpreter_close)(&self->interpreter);
    run_release_module(self->run, self->module);
    free(self);
}

static void *open_backend(job_run *run, const evolve_model *model)
{
    cuda_backend *const self = must_allocate(sizeof *self);
    self->run = run;
    self->interpreter.stream = run->stream;
    self->fused.job = &self->plan.job;
    self->fused.interpreter = &self->interpreter;
    plan_job(&self->plan, model, run->stream->processors, getenv("GPUSIM_FUSION"));
    if (!compile(self) || !IN_PRECISION(interpreter_open)(&self->interpreter, model)) {
        close_backend(self);
        return NULL;
    }
    return self;
}

static void set_task(cuda_backend *self, const evolve_task *task)
{
    self->arguments.task = *task;
    self->arguments.keys = philox_keys_of(task->seed);
}

static void run_program(void *opened, const evolve_program *program, const evolve_task *task)
{
    cuda_backend *const self = opened;
    set_task(self, task);
    self->arguments.time_in_step = program->time_in_step;
    self->arguments.program_id = program->id;
    if (!self->is_compiled[program->id]) {
        IN_PRECISION(interpreter_run)(&self->interpreter, &self->arguments);
        return;
    }
    const launch_grid blocks = {divide_up(shape_cells(task->shape), PROGRAM_BLOCK_THREADS), 1, 1};
    trace_launch("evolve/compiled");
    module_launch(self->run->stream, &self->one_program, blocks, &self->arguments);
}

static int steps_per_pass(const void *opened)
{
    const cuda_backend *const self = opened;
    return self->fused.layout.steps;
}

static void advance(void *opened, evolve_task *task, uint64_t count)
{
    cuda_backend *const self = opened;
    const uint64_t end = task->step + count;
    const int64_t fewest = self->fused.choice->shape.is_looped ? 1 : steps_per_pass(self);
    while (task->step + (uint64_t)fewest <= end) {
        const int steps = (int)lesser(steps_per_pass(self), (int64_t)(end - task->step));
        set_task(self, task);
        IN_PRECISION(fused_pass_run)(&self->fused, &self->arguments, steps);
        evolve_swap_copies(self->plan.job.model, task);
        task->step += (uint64_t)steps;
    }
}

const evolve_backend IN_PRECISION(EVOLVE_ON_CUDA) = {
    .open = open_backend,
    .close = close_backend,
    .run = run_program,
    .steps_per_pass = steps_per_pass,
    .advance = advance,
};
