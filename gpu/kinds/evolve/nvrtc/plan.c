#include "gpu/kinds/evolve/nvrtc/plan.h"

#include "gpu/device/compiler/compiler.h"
#include "gpu/kinds/evolve/nvrtc/looped_plan.h"
#include "gpu/kinds/evolve/nvrtc/streamed_plan.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_WIDTH = 4,
    MAX_HEIGHT = 8,
    LANES_IN_3D = 16,
    MAX_BLOCK_THREADS = 1024,
    MAX_STREAMED_STEPS = 16,
    RECORDED_OFTEN = 64 /* steps */
};

/* Of the compiler. A load that may need a ghost is a call, and those are slow to compile. */
static const double MAX_COMPILER_SECONDS = 2;
static const double COMPILER_START_SECONDS = 0.11;
static const double COMPILER_SECONDS_A_WEIGHT = 0.00012;
static const double COMPILER_SECONDS_A_LOAD = 3e-3;
static const double COMPILER_SECONDS_A_WINDOW = 6e-3;
static const double COMPILER_SECONDS_FOR_WALLS = 5e-3; /* of a window, across each axis */

/* A job that is interpreted sooner than this would take longer to plan, and to look its text up. */
static const double MIN_COMPILED_SECONDS = 0.002;

typedef struct {
    evolve_plan *plan;
    kernel_choice candidate;
    double stages_compiler_seconds;
    double results_compiler_seconds; /* 0 if they are not compiled */
} planner;

/* ---- The compiler's time ---- */

/* In the kernel for one program at a time. */
static double seconds_to_compile(const evolve_model *model, const program_summary *summary)
{
    return COMPILER_SECONDS_A_WEIGHT * words_of(model) * summary->weight +
           COMPILER_SECONDS_A_LOAD * summary->loads;
}

static double seconds_to_compile_fused(const evolve_model *model, const kernel_choice *choice)
{
    double each_window = COMPILER_SECONDS_A_WINDOW;
    for (int axis = 0; axis < model->box.dimensions; axis++) {
        const bool has_ghosts = choice->pipeline.halo[axis] > 0 && model->box.walls[axis][0] != WALL_PERIODIC;
        each_window += has_ghosts ? COMPILER_SECONDS_FOR_WALLS : 0;
    }
    return COMPILER_SECONDS_A_WEIGHT * choice->shape.weight + each_window * choice->pipeline.window_count;
}

static double seconds_to_compile_results(const evolve_model *model)
{
    static const double MAX_SECONDS = 0.15;
    if (model->steps_between_records >= model->steps || model->steps_between_records >= RECORDED_OFTEN) {
        return 0;
    }
    double seconds = 0;
    for (int i = 0; i < model->measure_count + model->field_count; i++) {
        const evolve_program *const program =
            i < model->measure_count ? model->measures[i] : model->fields[i - model->measure_count].value;
        if (program != NULL) {
            program_summary summary;
            summarise_program(model, program, &summary);
            seconds += seconds_to_compile(model, &summary);
        }
    }
    return seconds < MAX_SECONDS ? seconds : 0;
}

/* Whether the steps that are left over before records would lose more time than compiling for them takes. */
static bool leaves_many_steps(const job_outline *job, int steps_a_pass)
{
    static const double MAX_LOST_SECONDS = 0.1;
    const uint64_t between = job->model->steps_between_records;
    const uint64_t left = job->model->steps / between * (between % (uint64_t)steps_a_pass);
    return left > 0 &&
           (double)left * (unfused_seconds(job, false) - unfused_seconds(job, true)) > MAX_LOST_SECONDS;
}

/* ---- Candidates ---- */

pass_layout plan_passes(const job_outline *job, const kernel_choice *choice, int resident_blocks)
{
    fusion_shape shape = choice->shape;
    shape.resident_blocks = resident_blocks;
    return (shape.is_looped ? lay_out_looped : lay_out_streamed)(job, &choice->pipeline, &shape);
}

/* Fills in the rest of the candidate. False if it cannot run. */
static bool estimate(planner *self)
{
    const job_outline *const job = &self->plan->job;
    kernel_choice *const candidate = &self->candidate;
    fusion_shape *const shape = &candidate->shape;
    if (!candidate->is_fused) {
        candidate->seconds = (double)job->model->steps * unfused_seconds(job, true);
    } else if ((shape->is_looped ? complete_looped : complete_streamed)(job->model, &candidate->pipeline,
                                                                        shape)) {
        candidate->seconds = plan_passes(job, candidate, shape->resident_blocks).seconds;
    } else {
        return false;
    }
    candidate->compiles_results = self->results_compiler_seconds > 0;
    candidate->compiles_stages =
        !candidate->is_fused || (!shape->is_looped && leaves_many_steps(job, candidate->pipeline.steps));
    candidate->compiler_seconds = COMPILER_START_SECONDS + self->results_compiler_seconds +
                                  (candidate->compiles_stages ? self->stages_compiler_seconds : 0) +
                                  (candidate->is_fused ? seconds_to_compile_fused(job->model, candidate) : 0);
    candidate->is_compiled =
        isfinite(candidate->seconds) && candidate->compiler_seconds <= MAX_COMPILER_SECONDS;
    return candidate->is_compiled;
}

static double cost_of(const kernel_choice *choice)
{
    return GPU_TIME_WEIGHT * choice->seconds + choice->compiler_seconds;
}

static void consider(planner *self)
{
    /* Later candidates are larger, and take longer to compile, so they must gain something. */
    static const double MIN_GAIN = 1.02;

    if (!estimate(self)) {
        return;
    }
    const kernel_choice *const candidate = &self->candidate;
    kernel_choice *const fastest = &self->plan->fastest;
    kernel_choice *const cheapest = &self->plan->cheapest;
    if (!fastest->is_compiled || MIN_GAIN * candidate->seconds < fastest->seconds) {
        *fastest = *candidate;
    }
    if (!cheapest->is_compiled || cost_of(candidate) < cost_of(cheapest)) {
        *cheapest = *candidate;
    }
}

static bool build_pipeline(planner *self, bool is_looped, int steps)
{
    const job_outline *const job = &self->plan->job;
    self->candidate.is_fused = true;
    self->candidate.shape = (fusion_shape){.is_looped = is_looped, .height = 1};
    return (!is_looped || job->model->box.dimensions == 2) &&
           pipeline_build(&self->candidate.pipeline, job->model, job->stages, steps,
                          is_looped ? 2 : job->model->box.dimensions - 1);
}

/* The usual lanes, or fewer where those reach from wall to wall. */
static int lanes_for(const grid_box *box, int width, int usual)
{
    int lanes = usual;
    while (box->walls[0][0] != WALL_PERIODIC && lanes > 1 && lanes / 2 * width >= box->shape.cells[0]) {
        lanes /= 2;
    }
    return lanes;
}

static void consider_looped_blocks(planner *self)
{
    const grid_box *const box = &self->plan->job.model->box;
    fusion_shape *const shape = &self->candidate.shape;
    const int most_lanes = lanes_for(box, shape->width, WARP_LANES);
    const int64_t fewest_lanes = box->shape.cells[1] == 1 ? most_lanes : lesser(most_lanes, 8);
    const int most_threads = self->candidate.pipeline.halo[1] > 0 ? MAX_BLOCK_THREADS : WARP_LANES;
    for (shape->tile_lanes = most_lanes; shape->tile_lanes >= fewest_lanes; shape->tile_lanes /= 2) {
        for (int threads = WARP_LANES; threads <= most_threads; threads *= 2) {
            shape->tile_rows = threads / shape->tile_lanes;
            consider(self);
        }
    }
}

static void consider_looped(planner *self)
{
    const int64_t max_height = lesser(MAX_HEIGHT, self->plan->job.model->box.shape.cells[1]);
    fusion_shape *const shape = &self->candidate.shape;
    if (!build_pipeline(self, true, 1)) {
        return;
    }
    for (shape->height = 1; shape->height <= max_height; shape->height *= 2) {
        for (shape->width = 2; shape->width <= MAX_WIDTH; shape->width *= 2) {
            consider_looped_blocks(self);
        }
    }
}

static void consider_streamed_blocks(planner *self)
{
    static const int THREADS_IN_3D[] = {512, 384, 256, 128, 64, 32};
    const grid_box *const box = &self->plan->job.model->box;
    fusion_shape *const shape = &self->candidate.shape;
    if (box->dimensions == 2) {
        shape->tile_lanes = WARP_LANES;
        shape->tile_rows = 1;
        consider(self);
        return;
    }
    shape->tile_lanes = lanes_for(box, shape->width, LANES_IN_3D);
    for (size_t i = 0; i < COUNT_OF(THREADS_IN_3D); i++) {
        shape->tile_rows = THREADS_IN_3D[i] / shape->tile_lanes;
        if (shape->tile_rows >= lesser(box->shape.cells[1], 16)) {
            consider(self);
        }
    }
}

static void consider_streamed(planner *self)
{
    const evolve_model *const model = self->plan->job.model;
    const int max_width = model->is_single || model->box.dimensions == 2 ? MAX_WIDTH : 2;
    fusion_shape *const shape = &self->candidate.shape;
    for (int steps = 1; steps <= MAX_STREAMED_STEPS && build_pipeline(self, false, steps); steps++) {
        for (shape->width = max_width; shape->width >= 2; shape->width /= 2) {
            consider_streamed_blocks(self);
        }
    }
}

/* A choice that does not fit leaves the plan as it is. */
static void impose(planner *self, const char *choice)
{
    int numbers[5] = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *rest = NULL;
        numbers[i] = (int)greater(0, lesser(strtol(choice, &rest, 10), MAX_BLOCK_THREADS));
        choice = rest + (*rest == ',');
    }
    const int steps = numbers[0];
    const bool is_looped = numbers[4] > 0;
    if (steps == 0 || !build_pipeline(self, is_looped, is_looped ? 1 : steps)) {
        return;
    }
    const bool is_one_row = self->candidate.pipeline.stream_axis == 1;
    fusion_shape *const shape = &self->candidate.shape;
    shape->imposed_steps = steps;
    shape->width = numbers[1] == 2 ? 2 : MAX_WIDTH;
    shape->height = is_looped ? numbers[4] : 1;
    shape->tile_lanes = is_one_row ? WARP_LANES : numbers[3] > 0 ? numbers[3] : LANES_IN_3D;
    shape->tile_rows = is_one_row ? 1 : (int)greater(numbers[2], 1);
    if (WARP_LANES % shape->tile_lanes == 0 && block_threads(shape) % WARP_LANES == 0 && estimate(self)) {
        self->plan->fastest = self->plan->cheapest = self->candidate;
    }
}

void plan_job(evolve_plan *self, const evolve_model *model, int processors, const char *imposed)
{
    *self = (evolve_plan){.job = {.model = model, .processors = processors}};
    if (model->steps == 0 || model->stage_count == 0) {
        return;
    }
    planner search = {.plan = self};
    for (int stage = 0; stage < model->stage_count; stage++) {
        summarise_program(model, model->stages[stage], &self->job.stages[stage]);
        search.stages_compiler_seconds += seconds_to_compile(model, &self->job.stages[stage]);
    }
    self->interpreted_seconds = (double)model->steps * unfused_seconds(&self->job, false);
    if (self->interpreted_seconds < MIN_COMPILED_SECONDS && !compiler_is_eager()) {
        return;
    }
    search.results_compiler_seconds = seconds_to_compile_results(model);
    consider(&search);
    if (imposed != NULL) {
        impose(&search, imposed);
    } else {
        consider_looped(&search);
        consider_streamed(&search);
    }
}
