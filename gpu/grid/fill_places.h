/* Where the values of a fill lie: in space, in its array and in an image. */
#pragma once

#include "gpu/grid/fill.h"

PORTABLE double coordinate_at(const grid_fill *fill, int axis, double in_cells)
{
    const grid_box *const box = &fill->box;
    const double cells = box->shape.cells[axis];

    /* Rounding must not carry the upper wall out of the box, where a formula may have no value. */
    const double upper_wall = box->walls[axis][1] == WALL_PERIODIC ? 0 : box->size[axis];
    return box->origin[axis] + (in_cells < cells ? in_cells * fill->spacing[axis] : upper_wall);
}

/* Of the array's values that have this index along the axis. */
PORTABLE double coordinate_of(const grid_fill *fill, int axis, int index)
{
    return coordinate_at(fill, axis, index + fill->to.offset[axis]);
}

PORTABLE int64_t sample_index(const image_layout *layout, grid_cell cell)
{
    const int64_t y = layout->top_row_first ? layout->cells[1] - 1 - cell.at[1] : cell.at[1];
    return layout->fortran_order
               ? ((int64_t)cell.at[0] * layout->cells[1] + y) * layout->cells[2] + cell.at[2]
               : ((int64_t)cell.at[2] * layout->cells[1] + y) * layout->cells[0] + cell.at[0];
}

PORTABLE double sample_value(const void *samples, image_sample_type type, int64_t index)
{
    switch (type) {
    case IMAGE_UINT8:
        return ((const uint8_t *)samples)[index];
    case IMAGE_INT8:
        return ((const int8_t *)samples)[index];
    case IMAGE_UINT16:
        return ((const uint16_t *)samples)[index];
    case IMAGE_INT16:
        return ((const int16_t *)samples)[index];
    case IMAGE_UINT32:
        return ((const uint32_t *)samples)[index];
    case IMAGE_INT32:
        return ((const int32_t *)samples)[index];
    case IMAGE_FLOAT32:
        return ((const float *)samples)[index];
    default:
        return ((const double *)samples)[index];
    }
}

PORTABLE void find_position(const grid_fill *fill, grid_cell cell, double variables[GRID_VARIABLES])
{
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        variables[axis] = coordinate_of(fill, axis, cell.at[axis]);
    }
}

PORTABLE double array_value(const grid_array *array, grid_cell cell)
{
    const int64_t index = shape_index(array->shape, cell);
    return array->is_single ? ((const float *)array->values)[index] : ((const double *)array->values)[index];
}

PORTABLE void array_store(const grid_array *array, grid_cell cell, double value)
{
    const int64_t index = shape_index(array->shape, cell);
    if (array->is_single) {
        ((float *)array->values)[index] = (float)value;
    } else {
        ((double *)array->values)[index] = value;
    }
}
