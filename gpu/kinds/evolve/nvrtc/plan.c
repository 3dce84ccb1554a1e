#include "gpu/kinds/evolve/nvrtc/plan.h"

#include "gpu/device/compiler/compiler.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    WARP_LANES = 32,
    SCHEDULERS = 4, /* of a multiprocessor, each of which issues one warp's instruction a cycle */
    REGISTER_FILE = 64 << 10,
    MAX_REGISTERS = 255,
    MAX_RESIDENT_BLOCKS = 16,
    MAX_SHARED_BYTES = 64 << 10, /* that every card allows a block */
    VECTOR_BYTES = 16,
    LANES_IN_3D = 16,
    MAX_STEPS = 16,
    MAX_BAND_PLANES = 512, /* so that other jobs' kernels soon find room */
    FULL_UNROLLING = 3,    /* the depth of the commonest window */
    RECORDED_OFTEN = 64,   /* steps */

    /* These bound the compiler's time, in weights of program_summary. */
    MAX_UNROLLED_WEIGHT = 2600,
    MAX_FUSED_WEIGHT = 3000
};

static const double CYCLES_A_SECOND = 1.75e9;
static const double BYTES_A_CYCLE = 12; /* to and from memory, for one multiprocessor */
static const double CACHED_BYTES = 24e6;
static const double LAUNCH_SECONDS = 2.5e-6;

/* Of the compiler. A load that may need a ghost is a call, and those are slow to compile. */
static const double MAX_COMPILER_SECONDS = 2;
static const double COMPILER_START_SECONDS = 0.08;
static const double COMPILER_SECONDS_A_WEIGHT = 1.2e-4;
static const double COMPILER_SECONDS_A_LOAD = 4e-3;

/* A job that is interpreted sooner than this would take longer to plan, and to look its text up. */
static const double MIN_COMPILED_SECONDS = 0.002;

/* However few warps a scheduler has, it waits for each as long as if it had this many. */
static const double MIN_WARPS = 1.6;

static const double SPEED_NEAR_WALL = 0.7; /* of the loop that makes ghost planes */

/* For a cell, in cycles of a scheduler. */
static const double INTERPRETED_INSTRUCTION_CYCLES = 12;
static const double INTERPRETED_CALL_CYCLES = 80;
static const double FINDING_CELL_CYCLES = 70;
static const double LOAD_CYCLES = 5;

/* 32-bit words in a value, which is also about what its arithmetic costs. */
static int words_of(const evolve_model *model)
{
    return model->is_single ? 1 : 2;
}

static double launch_seconds(const evolve_plan *self, double cycles, double values_moved, int arrays)
{
    const double value_bytes = 4 * words_of(self->model);
    const bool is_cached = value_bytes * arrays * (double)shape_cells(self->model->box.shape) < CACHED_BYTES;
    const double memory_cycles =
        values_moved * value_bytes / (BYTES_A_CYCLE * self->processors) / (is_cached ? 2 : 1);

    /* Arithmetic and memory overlap, but not wholly. */
    return cbrt(cycles * cycles * cycles + memory_cycles * memory_cycles * memory_cycles) / CYCLES_A_SECOND +
           LAUNCH_SECONDS;
}

/* Of one step, with a launch for each stage. */
static double unfused_seconds(const evolve_plan *self, bool is_compiled)
{
    const double cells = (double)shape_cells(self->model->box.shape);
    const double warps = fmax(cells / (WARP_LANES * SCHEDULERS * self->processors), 4);
    double seconds = 0;
    for (const program_summary *stage = self->stages; stage < self->stages + self->model->stage_count;
         stage++) {
        const double overhead = is_compiled ? LOAD_CYCLES * stage->loads
                                            : INTERPRETED_INSTRUCTION_CYCLES * stage->program->count +
                                                  INTERPRETED_CALL_CYCLES * stage->calls;
        const double cycles = FINDING_CELL_CYCLES + words_of(self->model) * (stage->weight + overhead);
        const int arrays = stage->loaded_arrays + stage->stored_arrays;
        seconds += launch_seconds(self, warps * cycles, cells * arrays, arrays);
    }
    return seconds;
}

static int block_threads(const fusion_plan *fusion)
{
    return fusion->tile_lanes * fusion->tile_rows;
}

static double warps_of_a_scheduler(const fusion_plan *fusion, int64_t blocks)
{
    return blocks == 0
               ? 0
               : fmax((double)divide_up(blocks * block_threads(fusion), WARP_LANES * SCHEDULERS), MIN_WARPS);
}

/* Long bands waste less on their halos, and short ones spread better over the multiprocessors. */
fused_blocks plan_blocks(const evolve_plan *self, const fusion_plan *fusion, int resident_blocks)
{
    const fused_pipeline *const pipeline = &fusion->pipeline;
    const int *const cells = self->model->box.shape.cells;
    const int planes = cells[pipeline->stream_axis];
    fused_blocks best = {.cycles = INFINITY};
    best.tiles[0] = (int)divide_up(cells[0], fusion->tile_lanes * fusion->width - 2 * fusion->halo_x);
    best.tiles[1] =
        pipeline->stream_axis == 2 ? (int)divide_up(cells[1], fusion->tile_rows - 2 * fusion->halo_y) : 1;
    const int64_t tiles = (int64_t)best.tiles[0] * best.tiles[1];
    const bool has_slower_bands =
        fusion->unrolled > 1 && self->model->box.walls[pipeline->stream_axis][0] != WALL_PERIODIC;
    for (int band = 1; band <= lesser(2 * (int64_t)planes, MAX_BAND_PLANES); band++) {
        const int shift = has_slower_bands ? (int)(band * (1 - SPEED_NEAR_WALL)) : 0;
        const int64_t each = divide_up(tiles * divide_up(planes + 2 * shift, band), self->processors);
        const int64_t waves = each / resident_blocks;
        const int64_t iterations =
            divide_up(band + pipeline->halo[pipeline->stream_axis] + pipeline->max_lag, fusion->unrolled) *
            fusion->unrolled;

        /* One iteration more stands for a block's start. */
        const double cycles =
            (double)(iterations + 1) * ((double)waves * warps_of_a_scheduler(fusion, resident_blocks) +
                                        warps_of_a_scheduler(fusion, each % resident_blocks));
        if (cycles < best.cycles) {
            best.band_planes = band;
            best.band_shift = shift;
            best.count = tiles * divide_up(planes + shift, band);
            best.cycles = cycles;
        }
    }
    return best;
}

/* The neighbours within the plane that a thread fetches for a window. */
static int extension_values(const fusion_plan *fusion, const fused_window *held)
{
    const int rows = needs_shared_memory(&fusion->pipeline, held) ? 2 * held->reach[1] : 0;
    return rows * fusion->width + 2 * held->reach[0] * (held->has_corners ? rows + 1 : 1);
}

static int estimate_registers(const evolve_model *model, const fusion_plan *fusion)
{
    enum {
        FOR_PLACES = 28,
        FOR_WALLS = 4, /* of each axis */
        MAX_TEMPORARIES = 24
    };
    const fused_pipeline *const pipeline = &fusion->pipeline;
    int carried = 0;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        carried += fusion->width * (held->depth - (held->producer != FROM_MEMORY));
        carried += extension_values(fusion, held) * (held->extended_until - held->extended_at);
    }
    int64_t passing = 0;
    for (const fused_stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count;
         stage++) {
        int64_t values = lesser(stage->summary->weight / 4, MAX_TEMPORARIES);
        for (int array = 0; array < EVOLVE_ARRAYS; array++) {
            values += stage->writes[array] != NO_WINDOW ? fusion->width : 0;
            values += stage->reads[array] != NO_WINDOW
                          ? extension_values(fusion, &pipeline->windows[stage->reads[array]])
                          : 0;
        }
        passing = greater(passing, values);
    }
    for (int axis = 0; axis < model->box.dimensions; axis++) {
        carried += model->box.walls[axis][0] != WALL_PERIODIC ? FOR_WALLS : 0;
    }
    return FOR_PLACES + words_of(model) * (carried + (int)passing);
}

/* Of one iteration of a thread. */
static int iteration_weight(const fusion_plan *fusion)
{
    enum {
        MEMORY_ACCESS_WEIGHT = 8
    };
    const fused_pipeline *const pipeline = &fusion->pipeline;
    int weight = 0;
    for (const fused_stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count;
         stage++) {
        weight += fusion->width * stage->summary->weight;
    }
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        weight += extension_values(fusion, held);
        weight += held->producer == FROM_MEMORY || held->is_result ? MEMORY_ACCESS_WEIGHT : 0;
    }
    return weight;
}

/* Completes a plan that has its pipeline, width and tile rows. False if it does not fit a multiprocessor. */
static bool shape_tile(const evolve_model *model, fusion_plan *fusion)
{
    const fused_pipeline *const pipeline = &fusion->pipeline;
    const bool is_3d = pipeline->stream_axis == 2;
    fusion->tile_lanes = is_3d ? LANES_IN_3D : WARP_LANES;
    fusion->halo_x = (int)divide_up(pipeline->halo[0], fusion->width) * fusion->width;
    fusion->halo_y = is_3d ? pipeline->halo[1] : 0;

    const int weight = iteration_weight(fusion);
    fusion->unrolled =
        pipeline->max_lag > 0 && FULL_UNROLLING * weight <= MAX_UNROLLED_WEIGHT ? FULL_UNROLLING : 1;

    fusion->shared_bytes = 0;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        if (needs_shared_memory(pipeline, held)) {
            fusion->shared_bytes += (size_t)(block_threads(fusion) * fusion->width * 4 * words_of(model));
        }
    }

    /* Each scheduler has a quarter of the registers, for whole warps. */
    const int registers = estimate_registers(model, fusion);
    const int warps = SCHEDULERS * (REGISTER_FILE / SCHEDULERS / WARP_LANES / registers);
    fusion->resident_blocks =
        (int)lesser(lesser(warps, 32) * WARP_LANES / block_threads(fusion), MAX_RESIDENT_BLOCKS);

    return weight <= MAX_FUSED_WEIGHT && registers <= MAX_REGISTERS && fusion->resident_blocks > 0 &&
           fusion->shared_bytes <= MAX_SHARED_BYTES &&
           2 * fusion->halo_x < fusion->tile_lanes * fusion->width && 2 * fusion->halo_y < fusion->tile_rows;
}

static double pass_seconds(const evolve_plan *self, const fusion_plan *fusion)
{
    const fused_pipeline *const pipeline = &fusion->pipeline;
    const fused_blocks blocks = plan_blocks(self, fusion, fusion->resident_blocks);
    const double cells = (double)shape_cells(self->model->box.shape);

    /* Neighbouring tiles load a halo at about the same time, so the cache spares half of the second load. */
    const double planes_loaded = blocks.band_planes + 2 * pipeline->halo[pipeline->stream_axis];
    const double cells_loaded =
        (cells + (double)blocks.count * block_threads(fusion) * fusion->width * planes_loaded) / 2;

    int instructions = iteration_weight(fusion);
    double values_moved = 0;
    int arrays = 0;
    int launches = 0;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        instructions += fusion->unrolled == 1 ? fusion->width * (held->depth - 1) : 0; /* moves */
        values_moved += (held->producer == FROM_MEMORY ? cells_loaded : 0) + (held->is_result ? cells : 0);
        arrays += held->producer == FROM_MEMORY || held->is_result;
        launches += held->is_timed;
    }
    return launch_seconds(self, blocks.cycles * instructions * words_of(self->model), values_moved, arrays) +
           launches * LAUNCH_SECONDS;
}

/* What is left before a record is taken a stage at a time. */
static double job_seconds(const evolve_plan *self, const fusion_plan *fusion)
{
    const uint64_t between = self->model->steps_between_records;
    const uint64_t passes = between / (uint64_t)fusion->pipeline.steps;
    const uint64_t left = between % (uint64_t)fusion->pipeline.steps;
    return ((double)passes * pass_seconds(self, fusion) + (double)left * unfused_seconds(self, true)) *
           (double)self->model->steps / (double)between;
}

static void consider(evolve_plan *self, fusion_plan *candidate)
{
    /* More steps take longer to compile, so they must gain something. */
    static const double MIN_GAIN = 1.02;

    const double seconds = shape_tile(self->model, candidate) ? job_seconds(self, candidate) : INFINITY;
    if (MIN_GAIN * seconds < self->compiled_seconds) {
        self->is_fused = true;
        self->fusion = *candidate;
        self->compiled_seconds = seconds;
    }
}

static int max_width(const evolve_model *model)
{
    return VECTOR_BYTES / (4 * words_of(model));
}

static void choose_fusion(evolve_plan *self, fusion_plan *candidate)
{
    static const int ROWS_IN_3D[] = {32, 24, 16};
    const evolve_model *const model = self->model;
    const bool is_3d = model->box.dimensions == 3;
    for (int steps = 1;
         steps <= MAX_STEPS && pipeline_build(&candidate->pipeline, model, self->stages, steps); steps++) {
        for (candidate->width = max_width(model); candidate->width >= 2; candidate->width /= 2) {
            for (size_t i = 0; i < (is_3d ? COUNT_OF(ROWS_IN_3D) : 1); i++) {
                candidate->tile_rows = is_3d ? ROWS_IN_3D[i] : 1;
                consider(self, candidate);
            }
        }
    }
}

static void impose_fusion(evolve_plan *self, const char *choice)
{
    fusion_plan *const fusion = &self->fusion;
    char *rest = NULL;
    const int steps = (int)strtol(choice, &rest, 10);
    fusion->width =
        (int)lesser(strtol(rest + (*rest == ','), &rest, 10) == 2 ? 2 : 4, max_width(self->model));
    const int64_t rows = strtol(rest + (*rest == ','), &rest, 10) / 2 * 2; /* for whole warps */
    fusion->tile_rows = self->model->box.dimensions == 3 ? (int)greater(2, lesser(rows, 64)) : 1;
    self->is_fused = steps > 0 && steps <= MAX_STEPS &&
                     pipeline_build(&fusion->pipeline, self->model, self->stages, steps) &&
                     shape_tile(self->model, fusion);
}

/* Whether the steps that are left over before records would lose more time than compiling for them takes. */
static bool leaves_many_steps(const evolve_plan *self)
{
    static const double MAX_LOST_SECONDS = 0.1;
    const uint64_t between = self->model->steps_between_records;
    const uint64_t left = self->model->steps / between * (between % (uint64_t)self->fusion.pipeline.steps);
    return (double)left * (unfused_seconds(self, false) - unfused_seconds(self, true)) > MAX_LOST_SECONDS;
}

/* In the kernel for one program at a time. */
static double seconds_to_compile(const evolve_model *model, const program_summary *summary)
{
    return COMPILER_SECONDS_A_WEIGHT * words_of(model) * summary->weight +
           COMPILER_SECONDS_A_LOAD * summary->loads;
}

static double seconds_to_compile_results(const evolve_model *model)
{
    double seconds = 0;
    for (int i = 0; i < model->measure_count + model->field_count; i++) {
        const evolve_program *const program =
            i < model->measure_count ? model->measures[i] : model->fields[i - model->measure_count].value;
        if (program != NULL) {
            program_summary summary;
            summarise_program(program, &summary);
            seconds += seconds_to_compile(model, &summary);
        }
    }
    return seconds;
}

static void choose_kernels(evolve_plan *self, double stages_seconds)
{
    static const double MAX_RESULTS_SECONDS = 0.15;
    const evolve_model *const model = self->model;
    const bool records_often =
        model->steps_between_records < model->steps && model->steps_between_records < RECORDED_OFTEN;
    const double results_seconds = records_often ? seconds_to_compile_results(model) : 0;
    self->compiles_results = results_seconds > 0 && results_seconds < MAX_RESULTS_SECONDS;
    self->compiles_stages = !self->is_fused || leaves_many_steps(self);

    self->compiler_seconds = COMPILER_START_SECONDS + (self->compiles_results ? results_seconds : 0) +
                             (self->compiles_stages ? stages_seconds : 0);
    if (self->is_fused) {
        self->compiler_seconds +=
            COMPILER_SECONDS_A_WEIGHT * self->fusion.unrolled * iteration_weight(&self->fusion);
    }
    self->is_compiled = self->compiler_seconds <= MAX_COMPILER_SECONDS;
}

void plan_job(evolve_plan *self, const evolve_model *model, int processors)
{
    *self = (evolve_plan){.model = model, .processors = processors};
    if (model->steps == 0 || model->stage_count == 0) {
        return;
    }
    double stages_seconds = 0;
    for (int stage = 0; stage < model->stage_count; stage++) {
        summarise_program(model->stages[stage], &self->stages[stage]);
        stages_seconds += seconds_to_compile(model, &self->stages[stage]);
    }
    self->interpreted_seconds = (double)model->steps * unfused_seconds(self, false);
    self->compiled_seconds = (double)model->steps * unfused_seconds(self, true);
    if (self->interpreted_seconds < MIN_COMPILED_SECONDS && !compiler_is_eager()) {
        return;
    }
    const char *const imposed = getenv("GPUSIM_FUSION");
    if (imposed != NULL) {
        impose_fusion(self, imposed);
    } else {
        fusion_plan *const candidate = must_allocate(sizeof *candidate);
        choose_fusion(self, candidate);
        free(candidate);
    }
    choose_kernels(self, stages_seconds);
}
