#include "gpu/kinds/evolve/nvrtc/streamed_plan.h"

#include <math.h>

enum {
    MAX_BAND_PLANES = 512, /* so that other jobs' kernels soon find room */
    FULL_UNROLLING = 3,    /* the depth of the commonest window */

    /* These bound the compiler's time, in weights of program_summary. */
    MAX_UNROLLED_WEIGHT = 2600,
    MAX_WEIGHT = 3000
};

/* However few warps a scheduler has, it waits for each as long as if it had this many; and a little with
 * more. */
static const double MIN_WARPS = 1.7;

/* A scheduler's further cycles for each value that comes from another thread. */
static const double NEIGHBOUR_CYCLES = 0.55;
static const double GHOST_CYCLES = 1.3; /* likewise, where it may be beyond a wall */

static const double SPEED_NEAR_WALL = 0.7; /* of the loop that makes ghost planes */

static int estimate_registers(const evolve_model *model, const fused_pipeline *pipeline,
                              const fusion_shape *shape)
{
    enum {
        FOR_PLACES = 20,
        FOR_WALLS = 4, /* of each axis */
        MAX_TEMPORARIES = 24
    };
    int carried = 0;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        carried += shape->width * (held->depth - (held->producer != FROM_MEMORY));
        carried += extension_values(pipeline, shape, held) * (held->extended_until - held->extended_at);
    }
    int64_t passing = 0;
    for (const fused_stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count;
         stage++) {
        int64_t values = lesser(stage->summary->weight / 4, MAX_TEMPORARIES);
        for (int array = 0; array < EVOLVE_ARRAYS; array++) {
            values += stage->writes[array] != NO_WINDOW ? shape->width : 0;
            values += stage->reads[array] != NO_WINDOW
                          ? extension_values(pipeline, shape, &pipeline->windows[stage->reads[array]])
                          : 0;
        }
        passing = greater(passing, values);
    }
    for (int axis = 0; axis < model->box.dimensions; axis++) {
        carried += model->box.walls[axis][0] != WALL_PERIODIC ? FOR_WALLS : 0;
    }
    return FOR_PLACES + pipeline->window_count + words_of(model) * (carried + (int)passing);
}

/* Of one iteration of a thread. */
static int iteration_weight(const fused_pipeline *pipeline, const fusion_shape *shape)
{
    enum {
        MEMORY_ACCESS_WEIGHT = 8
    };
    int weight = 0;
    for (const fused_stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count;
         stage++) {
        weight += shape->width * stage->summary->weight + wasted_draws_weight(shape, stage->summary);
    }
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        weight += extension_values(pipeline, shape, held);
        weight += held->producer == FROM_MEMORY || held->is_result ? MEMORY_ACCESS_WEIGHT : 0;
    }
    return weight;
}

bool complete_streamed(const evolve_model *model, const fused_pipeline *pipeline, fusion_shape *shape)
{
    const int weight = iteration_weight(pipeline, shape);
    shape->unrolled =
        pipeline->max_lag > 0 && FULL_UNROLLING * weight <= MAX_UNROLLED_WEIGHT ? FULL_UNROLLING : 1;
    shape->weight = shape->unrolled * weight;
    int shared_rows = 0;
    for (int w = 0; w < pipeline->window_count; w++) {
        shared_rows += published_rows(pipeline, shape, &pipeline->windows[w]);
    }
    return fit_blocks(model, shape, estimate_registers(model, pipeline, shape), shared_rows) &&
           weight <= MAX_WEIGHT && pipeline->steps <= tabulated_steps(model);
}

static double warps_of_a_scheduler(const fusion_shape *shape, int64_t blocks)
{
    return blocks == 0 ? 0
                       : overlapped((double)divide_up(blocks * block_threads(shape), WARP_LANES * SCHEDULERS),
                                    MIN_WARPS);
}

/*
 * Long bands waste less on their halos, and short ones spread better over the multiprocessors. Returns how
 * often a scheduler then issues the instructions of an iteration.
 */
static double choose_bands(const job_outline *job, const fused_pipeline *pipeline, const fusion_shape *shape,
                           pass_layout *layout)
{
    const grid_box *const box = &job->model->box;
    const int planes = box->shape.cells[pipeline->stream_axis];
    const int64_t tiles = (int64_t)layout->tiles[0] * layout->tiles[1];
    const bool has_slower_bands =
        shape->unrolled > 1 && box->walls[pipeline->stream_axis][0] != WALL_PERIODIC;
    double fewest = INFINITY;
    for (int band = 1; band <= lesser(2 * (int64_t)planes, MAX_BAND_PLANES); band++) {
        const int shift = has_slower_bands ? (int)(band * (1 - SPEED_NEAR_WALL)) : 0;
        const int64_t each = divide_up(tiles * divide_up(planes + 2 * shift, band), job->processors);
        const int64_t waves = each / shape->resident_blocks;
        const int64_t iterations =
            divide_up(band + pipeline->halo[pipeline->stream_axis] + pipeline->max_lag, shape->unrolled) *
            shape->unrolled;

        /* One iteration more stands for a block's start. */
        const double issues =
            (double)(iterations + 1) * ((double)waves * warps_of_a_scheduler(shape, shape->resident_blocks) +
                                        warps_of_a_scheduler(shape, each % shape->resident_blocks));
        if (issues < fewest) {
            layout->band_planes = band;
            layout->band_shift = shift;
            layout->blocks = tiles * divide_up(planes + shift, band);
            fewest = issues;
        }
    }
    return fewest;
}

static double iteration_cycles(const evolve_model *model, const fused_pipeline *pipeline,
                               const fusion_shape *shape)
{
    const bool has_walls = model->box.walls[0][0] != WALL_PERIODIC;
    double cycles = (double)shape->weight / shape->unrolled;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        cycles +=
            extension_values(pipeline, shape, held) * (NEIGHBOUR_CYCLES + (has_walls ? GHOST_CYCLES : 0));
        cycles += shape->unrolled == 1 ? shape->width * (held->depth - 1) : 0; /* moves */
    }
    return cycles * words_of(model);
}

pass_layout lay_out_streamed(const job_outline *job, const fused_pipeline *pipeline,
                             const fusion_shape *shape)
{
    const evolve_model *const model = job->model;
    pass_layout layout = {.steps = pipeline->steps, .seconds = INFINITY};
    if (!lay_out_tiles(model, pipeline, shape, 1, &layout)) {
        return layout;
    }
    const double issues = choose_bands(job, pipeline, shape, &layout);
    const double planes_loaded = layout.band_planes + 2 * pipeline->halo[pipeline->stream_axis];
    const double each_pass =
        pass_seconds(job, pipeline, issues * iteration_cycles(model, pipeline, shape),
                     (double)layout.blocks * block_threads(shape) * shape->width * planes_loaded);

    const uint64_t between = model->steps_between_records;
    const uint64_t passes = between / (uint64_t)pipeline->steps;
    const uint64_t left = between % (uint64_t)pipeline->steps;
    layout.seconds = ((double)passes * each_pass + (double)left * unfused_seconds(job, true)) *
                     (double)model->steps / (double)between;
    return layout;
}
