/* The work of fill.h on one item. `stack` is for the formula's interpreter. */
#pragma once

#include "gpu/grid/fill_formula.h"

enum {
    BISECTIONS = 40
};

/* A surface counts as at least this share of the way from a centre, which keeps its link finite. */
#define MIN_SURFACE_SHARE 1e-3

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
        variables[fill->axis] = coordinate_at(fill, fill->axis, along - cells * floor(along / cells));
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

/* `known` is the fill's source, as a constant, so that only its code is left. Returns as fill_from_formula.
 */
PORTABLE uint64_t fill_item(fill_source known, const grid_fill *fill, int64_t item, double *stack)
{
    if (known == FILL_FORMULA) {
        return fill_from_formula(fill, item, (group_values *)stack);
    }
    if (known == FILL_VALUES) {
        fill_from_values(fill, item);
    } else {
        fill_from_surface(fill, item, stack);
    }
    return NO_BAD_PLACE;
}
