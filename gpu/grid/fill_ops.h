/* The work of fill.h on one place. `stack` is for the formula's interpreter. */
#pragma once

#include "gpu/grid/fill.h"

enum {
    BISECTIONS = 40
};

/* A surface counts as at least this share of the way from a centre, which keeps its link finite. */
#define MIN_SURFACE_SHARE 1e-3

PORTABLE double coordinate_at(const grid_box *box, int axis, double in_cells)
{
    const double cells = box->shape.cells[axis];

    /* Rounding must not carry the upper wall out of the box, where a formula may have no value. */
    const double upper_wall = box->walls[axis][1] == WALL_PERIODIC ? 0 : box->size[axis];
    return box->origin[axis] + (in_cells < cells ? in_cells * (box->size[axis] / cells) : upper_wall);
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
        variables[axis] = coordinate_at(&fill->box, axis, cell.at[axis] + fill->to.offset[axis]);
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

/* False if the value is out of range. */
PORTABLE bool fill_from_formula(const grid_fill *fill, int64_t place, double *stack)
{
    const grid_cell cell = shape_cell_at(fill->to.shape, place, false);
    const grid_pixels *const pixels = &fill->pixels;
    double variables[GRID_VARIABLES] = {0};
    find_position(fill, cell, variables);
    if (pixels->samples != NULL) {
        variables[VARIABLE_PIXEL] =
            sample_value(pixels->samples, pixels->layout.type, sample_index(&pixels->layout, cell));
    }
    const double value = formula_run(fill->nodes, fill->node_count, variables, stack);
    array_store(&fill->to, cell, value);
    return range_holds(fill->range, value);
}

PORTABLE void fill_from_values(const grid_fill *fill, int64_t place)
{
    array_store(&fill->to, shape_cell_at(fill->to.shape, place, fill->fortran_order),
                fill->values[place - fill->first]);
}

/* By bisection, from a centre outside the region to the next centre, which is inside. */
PORTABLE double share_to_surface(const grid_fill *fill, grid_cell face, double start, double direction,
                                 double *stack)
{
    const double cells = fill->box.shape.cells[fill->axis];
    double variables[GRID_VARIABLES] = {0};
    find_position(fill, face, variables);
    double outside = 0;
    double inside = 1;
    for (int done = 0; done < BISECTIONS; done++) {
        const double middle = (outside + inside) / 2;
        const double along = start + direction * middle;
        variables[fill->axis] = coordinate_at(&fill->box, fill->axis, along - cells * floor(along / cells));
        const bool is_inside = formula_run(fill->nodes, fill->node_count, variables, stack) != 0;
        outside = is_inside ? outside : middle;
        inside = is_inside ? middle : inside;
    }
    return fmax(inside, MIN_SURFACE_SHARE);
}

PORTABLE void fill_from_surface(const grid_fill *fill, int64_t place, double *stack)
{
    const grid_cell face = shape_cell_at(fill->to.shape, place, false);
    grid_cell cells[2];
    if (!box_cells_at_face(&fill->box, face, fill->axis, cells)) {
        return;
    }
    const int lower = fill->regions[shape_index(fill->box.shape, cells[0])];
    const int upper = fill->regions[shape_index(fill->box.shape, cells[1])];
    if ((lower == 0 && upper == fill->region) || (lower == fill->region && upper == 0)) {
        const double start = cells[lower != 0].at[fill->axis] + 0.5;
        const double share = share_to_surface(fill, face, start, lower == 0 ? 1 : -1, stack);
        array_store(&fill->to, face, array_value(&fill->to, face) / (2 * share));
    }
}

/* `known` is the fill's source, as a constant, so that only its code is left. False for a value out of range.
 */
PORTABLE bool fill_place(fill_source known, const grid_fill *fill, int64_t place, double *stack)
{
    if (known == FILL_FORMULA) {
        return fill_from_formula(fill, place, stack);
    }
    if (known == FILL_VALUES) {
        fill_from_values(fill, place);
    } else {
        fill_from_surface(fill, place, stack);
    }
    return true;
}
