#include "gpu/kinds/evolve/nvrtc/looped_plan.h"

#include <math.h>

enum {
    MAX_WEIGHT = 4000, /* which bounds the compiler's time */
    MAX_STEPS = 64     /* so that a pass is short, and tells about when a field diverged */
};

/* In cycles. */
static const double EXCHANGE_LATENCY = 65; /* a store to shared memory, a barrier and a load */
static const double STAGE_LATENCY = 15;
static const double WEIGHT_CYCLES = 1.12;   /* of a scheduler, for a unit of weight */
static const double START_LATENCY = 1000;   /* of loading a tile and storing it */
static const double LONE_WARP_CYCLES = 1.4; /* for each instruction, with nothing to hide its latency */

static const double START_INSTRUCTIONS = 150;

/* The rows of shared memory that are published before a stage, or as the tile is loaded. */
static int exchanged_rows(const fused_pipeline *pipeline, const fusion_shape *shape, int stage)
{
    int rows = 0;
    for (int w = 0; w < pipeline->window_count; w++) {
        const fused_window *const held = &pipeline->windows[w];
        rows += extended_before(held) == stage ? published_rows(pipeline, shape, held) : 0;
    }
    return rows;
}

/* That a thread holds during a stage, without those that no step changes. */
static int changing_values(const fused_pipeline *pipeline, const fusion_shape *shape, int stage)
{
    const int cells = shape->width * shape->height;
    int before = 0;
    int after = 0;
    int neighbours = 0;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        const int last_use = held->is_result ? pipeline->stage_count : held->last_reader;
        if (held->is_fixed || held->producer > stage || last_use < stage) {
            continue;
        }
        before += held->producer < stage ? cells : 0;
        after += last_use > stage ? cells : 0;
        neighbours += extended_before(held) <= stage && held->producer < stage
                          ? extension_values(pipeline, shape, held)
                          : 0;
    }
    return (int)greater(before, after) + neighbours;
}

static int estimate_registers(const evolve_model *model, const fused_pipeline *pipeline,
                              const fusion_shape *shape)
{
    enum {
        FOR_PLACES = 24,
        MAX_TEMPORARIES = 16
    };
    int64_t most = 0;
    for (int stage = 0; stage < pipeline->stage_count; stage++) {
        const program_summary *const summary = pipeline->stages[stage].summary;

        /* Neighbouring cells share some, such as the conductance of the face between them. */
        const int fixed = 3 * summary->fixed_values * shape->width * shape->height / 4;
        most = greater(most, changing_values(pipeline, shape, stage) + fixed +
                                 lesser(summary->weight / 4, MAX_TEMPORARIES));
    }
    return FOR_PLACES + shape->height + words_of(model) * (int)most;
}

bool complete_looped(const evolve_model *model, const fused_pipeline *pipeline, fusion_shape *shape)
{
    int64_t shared_rows = exchanged_rows(pipeline, shape, FROM_MEMORY);
    shape->unrolled = 1;
    shape->weight = 0;
    for (int stage = 0; stage < pipeline->stage_count; stage++) {
        shared_rows = greater(shared_rows, exchanged_rows(pipeline, shape, stage));
        shape->weight += shape->width * shape->height * pipeline->stages[stage].summary->weight;
    }
    for (int w = 0; w < pipeline->window_count; w++) {
        shape->weight += extension_values(pipeline, shape, &pipeline->windows[w]);
    }

    /* Exchanges use two halves in turn, so that each needs only one barrier. */
    return fit_blocks(model, shape, estimate_registers(model, pipeline, shape), 2 * (int)shared_rows) &&
           shape->weight <= MAX_WEIGHT;
}

/* What a warp does, in cycles. */
typedef struct {
    double start_issue;
    double step_issue;
    double step_exchange; /* of the pipe for shuffles and shared memory, which the schedulers share */
    double step_latency;
} warp_work;

static warp_work work_of_warp(const evolve_model *model, const fused_pipeline *pipeline,
                              const fusion_shape *shape)
{
    const int words = words_of(model);
    const int cells = shape->width * shape->height;
    warp_work work = {.start_issue = START_INSTRUCTIONS};
    for (int stage = 0; stage < pipeline->stage_count; stage++) {
        const program_summary *const summary = pipeline->stages[stage].summary;
        const int changing = summary->weight - summary->fixed_weight - summary->uniform_weight;
        work.start_issue += words * cells * summary->fixed_weight;
        work.step_issue += WEIGHT_CYCLES * words *
                           (cells * changing + summary->uniform_weight + wasted_draws_weight(shape, summary));
        work.step_latency +=
            STAGE_LATENCY + (exchanged_rows(pipeline, shape, stage) > 0 ? EXCHANGE_LATENCY : 0);
    }
    const bool has_walls = model->box.walls[0][0] != WALL_PERIODIC || model->box.walls[1][0] != WALL_PERIODIC;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        if (extended_before(held) != FROM_MEMORY) {
            const int values = extension_values(pipeline, shape, held);
            work.step_issue += words * values * (has_walls ? 2 : 1);
            work.step_exchange += words * (values + shape->width * published_rows(pipeline, shape, held));
        }
    }
    return work;
}

/* For so many blocks that share a multiprocessor. */
static double wave_cycles(const fusion_shape *shape, warp_work work, int64_t blocks, int steps)
{
    const int64_t warps = blocks * block_threads(shape) / WARP_LANES;
    const double each_scheduler = (double)divide_up(warps, SCHEDULERS);
    const double step_busy = overlapped(each_scheduler * work.step_issue, (double)warps * work.step_exchange);
    const double step_alone =
        work.step_latency + fmax(LONE_WARP_CYCLES * work.step_issue, step_busy / (double)blocks);
    const double busy = each_scheduler * work.start_issue + steps * step_busy;
    const double alone =
        START_LATENCY + each_scheduler * work.start_issue / (double)blocks + steps * step_alone;
    return blocks > 1 ? overlapped(busy, alone) : alone;
}

static double looped_pass_seconds(const job_outline *job, const fused_pipeline *pipeline,
                                  const fusion_shape *shape, warp_work work, const pass_layout *layout)
{
    const int64_t each = divide_up(layout->blocks, job->processors);
    const int64_t waves = each / shape->resident_blocks;
    const int64_t left = each % shape->resident_blocks;
    const double cycles =
        (waves > 0 ? (double)waves * wave_cycles(shape, work, shape->resident_blocks, layout->steps) : 0) +
        (left > 0 ? wave_cycles(shape, work, left, layout->steps) : 0);
    return pass_seconds(job, pipeline, cycles,
                        (double)layout->blocks * block_threads(shape) * shape->width * shape->height);
}

pass_layout lay_out_looped(const job_outline *job, const fused_pipeline *pipeline, const fusion_shape *shape)
{
    const evolve_model *const model = job->model;
    const int64_t between = lesser((int64_t)model->steps_between_records, (int64_t)model->steps);
    const int64_t most = lesser(lesser(tabulated_steps(model), MAX_STEPS),
                                shape->imposed_steps > 0 ? shape->imposed_steps : between);
    const warp_work work = work_of_warp(model, pipeline, shape);
    pass_layout best = {.seconds = INFINITY};
    for (int64_t steps = shape->imposed_steps > 0 ? most : 1; steps <= most; steps += steps < 16 ? 1 : 4) {
        pass_layout layout = {.steps = (int)steps, .band_planes = 1};
        if (!lay_out_tiles(model, pipeline, shape, layout.steps, &layout)) {
            break;
        }
        layout.blocks = (int64_t)layout.tiles[0] * layout.tiles[1];
        layout.seconds = looped_pass_seconds(job, pipeline, shape, work, &layout) *
                         (double)divide_up(between, steps) * (double)model->steps / (double)between;
        best = layout.seconds < best.seconds ? layout : best;
    }
    return best;
}
