/*
 * The work of reporter.h, for both back ends.
 *
 * Sums are made in a fixed order, so that they have the same bits anywhere. An array is cut into chunks, and
 * a chunk's values are dealt to SUM_LANES lanes in turn. Each lane adds up its own, and then the upper half
 * of the lanes is added to the lower until one is left. If there are several chunks, their sums are added in
 * the same way.
 */
#pragma once

#include "gpu/grid/sample.h"
#include "gpu/kinds/evolve/ops/ghosts.h"
#include "gpu/kinds/evolve/reports/reporter.h"

PORTABLE value_summary summary_of_nothing(void)
{
    const value_summary nothing = {(double)INFINITY, -(double)INFINITY, 0, 0};
    return nothing;
}

PORTABLE value_summary summary_of_value(const summed_array *array, double value)
{
    const double term = (value - array->centre) * array->scale;
    const value_summary summary = {value, value, term, term * term};
    return summary;
}

PORTABLE value_summary summary_of_both(value_summary one, value_summary other)
{
    const value_summary both = {other.min < one.min ? other.min : one.min,
                                other.max > one.max ? other.max : one.max, one.sum + other.sum,
                                one.sum_of_squares + other.sum_of_squares};
    return both;
}

/* Where in its row a lane's next value is. `stride` is SUM_LANES modulo the pitch. */
PORTABLE int next_column(int column, int stride, int pitch)
{
    return column + stride - (column + stride >= pitch ? pitch : 0);
}

PORTABLE value_summary sum_lane_of_chunks(const value_summary *of_chunks, int64_t chunks, int lane)
{
    value_summary summary = summary_of_nothing();
    for (int64_t chunk = lane; chunk < chunks; chunk += SUM_LANES) {
        summary = summary_of_both(summary, of_chunks[chunk]);
    }
    return summary;
}

/* Linear along each axis, with ghost cells near the walls. */
PORTABLE double interpolated(const probe_task *task, const double point[AXES])
{
    double sum = 0;
    for (int corner = 0; corner < 1 << AXES; corner++) {
        grid_cell cell;
        double weight = 1;
        for (int axis = 0; axis < AXES; axis++) {
            weight *= weight_of_neighbour(point[axis], corner >> axis & 1, &cell.at[axis]);
        }
        if (weight != 0) {
            sum += weight * value_or_ghost(task->values, task->shape, task->walls, cell);
        }
    }
    return sum;
}

PORTABLE void probe_point(const probe_task *task, int64_t index)
{
    const double *const point = task->points[index];
    task->found[index] =
        task->takes_nearest ? nearest_value(task->shape, task->values, point) : interpolated(task, point);
}

PORTABLE void draw_pixel(const drawing_task *task, int64_t index)
{
    const pixel_samples samples =
        samples_of_pixel(task->shape, task->picture, shape_cell_at(task->picture, index, false));
    const double weight = samples.step * samples.step;
    double mean = 0;
    for (int j = 0; j < samples.side; j++) {
        for (int i = 0; i < samples.side; i++) {
            mean +=
                weight * slice_value(task->shape, task->values, sample_x(&samples, i), sample_y(&samples, j));
        }
    }
    const double share = share_of_range(mean, task->lowest, task->highest);
    if (task->has_wide_shades) {
        ((uint16_t *)task->shades)[index] = (uint16_t)rint(share * UINT16_MAX);
    } else {
        ((uint8_t *)task->shades)[index] = (uint8_t)rint(share * UINT8_MAX);
    }
}
