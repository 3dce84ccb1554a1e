#include "gpu/kinds/evolve/nvrtc/fusion.h"

enum {
    REGISTER_FILE = 64 << 10,
    MAX_REGISTERS = 255,
    MAX_RESIDENT_WARPS = 32,
    MAX_RESIDENT_BLOCKS = 16,
    MAX_SHARED_BYTES = 64 << 10,           /* that every card allows a block */
    PROCESSOR_SHARED_BYTES = 3 * 66 << 10, /* for all of its blocks */
    MAX_TABULATED_STEPS = 1024,
    MIN_TABULATED_VALUES = 1 << 18
};

int published_rows(const fused_pipeline *pipeline, const fusion_shape *shape, const fused_window *held)
{
    return (int)lesser(shape->height, 2 * (int64_t)reach_across_rows(pipeline, held));
}

int extension_values(const fused_pipeline *pipeline, const fusion_shape *shape, const fused_window *held)
{
    const int rows = 2 * reach_across_rows(pipeline, held);
    return rows * shape->width + 2 * held->reach[0] * (shape->height + (held->has_corners ? rows : 0));
}

bool fit_blocks(const evolve_model *model, fusion_shape *shape, int registers, int shared_rows)
{
    const int shared_bytes = shared_rows * block_threads(shape) * shape->width * 4 * words_of(model);

    /* Each scheduler has a quarter of the registers, for whole warps. */
    const int warps = SCHEDULERS * (REGISTER_FILE / SCHEDULERS / WARP_LANES / registers);
    const int64_t blocks = lesser(lesser(warps, MAX_RESIDENT_WARPS) * WARP_LANES / block_threads(shape),
                                  PROCESSOR_SHARED_BYTES / greater(shared_bytes, 1));
    shape->resident_blocks = (int)lesser(blocks, MAX_RESIDENT_BLOCKS);
    shape->shared_rows = shared_rows;
    shape->shared_bytes = (size_t)shared_bytes;
    return registers <= MAX_REGISTERS && blocks > 0 && shared_bytes <= MAX_SHARED_BYTES;
}

bool lay_out_tiles(const evolve_model *model, const fused_pipeline *pipeline, const fusion_shape *shape,
                   int repeats, pass_layout *layout)
{
    const int thread_cells[2] = {shape->width, shape->height};
    const int tile_cells[2] = {shape->tile_lanes * shape->width, shape->tile_rows * shape->height};
    for (int axis = 0; axis < 2; axis++) {
        const int cells = axis == pipeline->stream_axis ? 1 : model->box.shape.cells[axis];
        const bool is_from_wall_to_wall =
            cells <= tile_cells[axis] && model->box.walls[axis][0] != WALL_PERIODIC;
        const int spoiled =
            axis == pipeline->stream_axis || is_from_wall_to_wall ? 0 : repeats * pipeline->halo[axis];
        layout->halo[axis] = (int)divide_up(spoiled, thread_cells[axis]) * thread_cells[axis];
        const int kept = tile_cells[axis] - 2 * layout->halo[axis];
        if (kept <= 0) {
            return false;
        }
        layout->tiles[axis] = (int)divide_up(cells, kept);
    }
    return true;
}

double pass_seconds(const job_outline *job, const fused_pipeline *pipeline, double cycles,
                    double cells_loaded)
{
    /* Neighbouring tiles load a halo at about the same time, so the cache spares half of the second load. */
    const double cells = (double)shape_cells(job->model->box.shape);
    const double cells_from_memory = (cells + cells_loaded) / 2;

    double values_moved = 0;
    int arrays = 0;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        values_moved +=
            (held->producer == FROM_MEMORY ? cells_from_memory : 0) + (held->is_result ? cells : 0);
        arrays += held->producer == FROM_MEMORY || held->is_result;
    }
    return launch_seconds(job, cycles, values_moved, arrays);
}

/* The tables take no more memory than half a field, unless that is little. */
int tabulated_steps(const evolve_model *model)
{
    int64_t values_a_step = 0;
    for (int field = 0; field < model->field_count; field++) {
        for (int wall = 0; wall < 2 * AXES; wall++) {
            if (model->fields[field].walls[wall / 2][wall % 2].names_time) {
                values_a_step +=
                    times_a_step(model) * shape_values(shape_of_wall(model->box.shape, wall / 2));
            }
        }
    }
    const int64_t values = greater(shape_values(model->box.shape) / 2, MIN_TABULATED_VALUES);
    return (int)greater(1, lesser(values / greater(values_a_step, 1), MAX_TABULATED_STEPS));
}
