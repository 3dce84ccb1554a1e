#include "gpu/kinds/evolve/model/stencils.h"

#include "protocol/kinds/evolve/traits.h"

#include <float.h>

static bool is_insulated(const evolve_field_wall *wall)
{
    return wall->type == WALL_NEUMANN && grid_field_is_zero(wall->values);
}

/* Whether every neighbour along an axis is the cell itself, as along y in 1-D. */
static bool is_flat(const evolve_spec *spec, int field, int axis)
{
    const evolve_field_wall *const walls = evolve_field_at(spec, field)->walls[axis];
    return axis >= spec->grid.box.dimensions ||
           (spec->grid.box.shape.cells[axis] == 1 &&
            (walls[0].type == WALL_PERIODIC || (is_insulated(&walls[0]) && is_insulated(&walls[1]))));
}

static int load(const stencil_source *from, int field, const int8_t offset[AXES])
{
    const evolve_copy copy = evolve_copies(from->spec, field) > 1 ? from->copy : COPY_NOW;
    evolve_instruction leaf = {OP_LOAD, .index = array_of(field, copy)};
    for (int axis = 0; axis < AXES; axis++) {
        if (!is_flat(from->spec, field, axis)) {
            leaf.offset[axis] = offset[axis];
        }
    }
    return build_leaf(from->builder, leaf);
}

static int load_along(const stencil_source *from, int field, int axis, int distance)
{
    int8_t offset[AXES] = {0};
    offset[axis] = (int8_t)distance;
    return load(from, field, offset);
}

/* `sum` is -1 before the first term. */
static int add_term(program_builder *builder, int sum, int term)
{
    return sum < 0 ? term : build_binary(builder, OP_ADD, sum, term);
}

static int add_scaled_term(program_builder *builder, int sum, double factor, int term)
{
    const int scale = build_number(builder, factor, false);
    return sum < 0 ? build_binary(builder, OP_MULTIPLY, scale, term)
                   : build_ternary(builder, OP_FMA, scale, term, sum);
}

static int sum_of_neighbours(const stencil_source *from, int field, int axis)
{
    const int below = load_along(from, field, axis, -1);
    return build_binary(from->builder, OP_ADD, below, load_along(from, field, axis, 1));
}

/* It is exactly 0 for a uniform field. Six times the centre is rounded for that, as the sum was. */
static int less_centre(const stencil_source *from, int field, int sum, int neighbours)
{
    program_builder *const builder = from->builder;
    const int centre = load_along(from, field, 0, 0);
    const int weight = build_literal(builder, -neighbours);
    if (neighbours == 2 * AXES) {
        return build_binary(builder, OP_ADD, sum, build_binary(builder, OP_MULTIPLY, weight, centre));
    }
    return build_ternary(builder, OP_FMA, weight, centre, sum);
}

/* Axes whose cells are equally long, but for rounding, share one subtraction and one product. */
static int laplace(const stencil_source *from, int field)
{
    const grid_box *const box = &from->spec->grid.box;
    int total = -1;
    for (int axis = 0; axis < AXES;) {
        const double coupling = box_coupling(box, box->shape, axis);
        int sum = -1;
        int neighbours = 0;
        for (; axis < AXES &&
               fabs(box_coupling(box, box->shape, axis) - coupling) <= 8 * DBL_EPSILON * coupling;
             axis++) {
            if (!is_flat(from->spec, field, axis)) {
                sum = add_term(from->builder, sum, sum_of_neighbours(from, field, axis));
                neighbours += 2;
            }
        }
        if (neighbours > 0) {
            total =
                add_scaled_term(from->builder, total, coupling, less_centre(from, field, sum, neighbours));
        }
    }
    return total >= 0 ? total : build_literal(from->builder, 0);
}

/*
 * A wall's face has its own cell's coefficient, which is what an insulated wall's ghost holds anyway. The
 * mean is always of the lower cell and then the upper, so that a compiler works it out once for both.
 */
static int coefficient_at_face(const stencil_source *from, int field, int axis, int side)
{
    program_builder *const builder = from->builder;
    const evolve_field_wall *const wall = &evolve_field_at(from->spec, field)->walls[axis][side];
    const int lower = load_along(from, field, axis, side - 1);
    const int mean = build_binary(builder, OP_HARMONIC_MEAN, lower, load_along(from, field, axis, side));
    if (wall->type == WALL_PERIODIC || is_insulated(wall)) {
        return mean;
    }
    const int is_at_wall = build_leaf(builder, (evolve_instruction){OP_AT_WALL, .index = 2 * axis + side});
    return build_ternary(builder, OP_IF, is_at_wall, load_along(from, field, axis, 0), mean);
}

/* Both cells at a face find the same flux in every bit, so what leaves one enters the other. */
static int diffuse(const stencil_source *from, int coefficient, int field)
{
    program_builder *const builder = from->builder;
    const grid_box *const box = &from->spec->grid.box;
    const int centre = load_along(from, field, 0, 0);
    int total = -1;
    for (int axis = 0; axis < AXES; axis++) {
        if (is_flat(from->spec, field, axis)) {
            continue;
        }
        int inflow = -1;
        for (int side = 0; side < 2; side++) {
            const int rise =
                build_binary(builder, OP_SUBTRACT, load_along(from, field, axis, 2 * side - 1), centre);
            const int conductance = coefficient_at_face(from, coefficient, axis, side);
            inflow = add_term(builder, inflow, build_binary(builder, OP_MULTIPLY, conductance, rise));
        }
        total = add_scaled_term(builder, total, box_coupling(box, box->shape, axis), inflow);
    }
    return total >= 0 ? total : build_literal(builder, 0);
}

static int derivative(const stencil_source *from, int field, int axis)
{
    const int above = load_along(from, field, axis, 1);
    const int rise = build_binary(from->builder, OP_SUBTRACT, above, load_along(from, field, axis, -1));
    return add_scaled_term(from->builder, -1, 0.5 / box_spacing(&from->spec->grid.box, axis), rise);
}

int lower_stencil(const stencil_source *from, const formula_node *leaf)
{
    switch (leaf->operation) {
    case FORMULA_FIELD:
        return load(from, leaf->index, leaf->offset);
    case FORMULA_DERIVATIVE:
        return derivative(from, leaf->index, leaf->offset[1] + 2 * leaf->offset[2]);
    case FORMULA_LAPLACE:
        return laplace(from, leaf->index);
    default:
        return diffuse(from, leaf->coefficient, leaf->index);
    }
}
