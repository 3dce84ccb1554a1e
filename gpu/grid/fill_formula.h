/*
 * FILL_FORMULA's work on one group of cells along x. The interpreter takes the whole group through each node,
 * which spreads the cost of decoding it.
 */
#pragma once

#include "gpu/grid/fill_places.h"

typedef struct {
    double at[FILL_GROUP_CELLS];
} group_values;

/* Where a row ends within a group, its last cell stands in for those that are missing. */
typedef struct {
    grid_cell first;
    int columns[FILL_GROUP_CELLS];
    group_values x;
    double y;
    double z;
} cell_group;

PORTABLE cell_group group_at(const grid_fill *fill, int64_t number)
{
    const grid_shape shape = fill->to.shape;
    cell_group group;
    group.first = shape_cell_at(fill_groups_of(shape), number, false);
    group.first.at[0] *= FILL_GROUP_CELLS;
    UNROLL
    for (int i = 0; i < FILL_GROUP_CELLS; i++) {
        const int column = group.first.at[0] + i;
        group.columns[i] = column < shape.cells[0] ? column : shape.cells[0] - 1;
        group.x.at[i] = coordinate_of(fill, 0, group.columns[i]);
    }
    group.y = coordinate_of(fill, 1, group.first.at[1]);
    group.z = coordinate_of(fill, 2, group.first.at[2]);
    return group;
}

PORTABLE group_values all_equal_to(double value)
{
    group_values values;
    UNROLL
    for (int i = 0; i < FILL_GROUP_CELLS; i++) {
        values.at[i] = value;
    }
    return values;
}

PORTABLE group_values variable_of_group(const grid_fill *fill, const cell_group *group, int variable)
{
    if (variable == 0) {
        return group->x;
    }
    if (variable != VARIABLE_PIXEL) {
        return all_equal_to(variable == 1 ? group->y : group->z);
    }
    const grid_pixels *const pixels = &fill->pixels;
    group_values values;
    UNROLL
    for (int i = 0; i < FILL_GROUP_CELLS; i++) {
        const int64_t index = sample_index(&pixels->layout, moved_to(group->first, 0, group->columns[i]));
        values.at[i] = sample_value(pixels->samples, pixels->layout.type, index);
    }
    return values;
}

PORTABLE group_values table_of_group(const grid_fill *fill, const cell_group *group, const formula_node *node)
{
    const double *const table = fill->tables + node->index;
    if (node->offset[0] == 0) {
        return all_equal_to(table[node->offset[1] != 0 ? group->first.at[1] : group->first.at[2]]);
    }
    group_values values;
    UNROLL
    for (int i = 0; i < FILL_GROUP_CELLS; i++) {
        values.at[i] = table[group->columns[i]];
    }
    return values;
}

PORTABLE group_values leaf_of_group(const grid_fill *fill, const cell_group *group, const formula_node *node)
{
    if (node->operation == FORMULA_VARIABLE) {
        return variable_of_group(fill, group, node->index);
    }
    return node->operation == FORMULA_FIELD ? table_of_group(fill, group, node) : all_equal_to(node->number);
}

/* These two hold all of the mathematical library, which is too long to repeat for each cell of a group. */
#ifdef __CUDACC__
#define NOT_INLINED static __host__ __device__ __attribute__((noinline))
#else
#define NOT_INLINED static __attribute__((noinline, unused))
#endif

NOT_INLINED double call_unary(formula_operation operation, double a)
{
    return formula_unary(operation, a);
}

NOT_INLINED double call_binary(formula_operation operation, double a, double b)
{
    return formula_binary(operation, a, b);
}

/* `is_inlined` only for an `operation` that is a constant. */
PORTABLE group_values combine_groups(formula_operation operation, bool is_inlined, const group_values *a,
                                     group_values b)
{
    UNROLL
    for (int i = 0; i < FILL_GROUP_CELLS; i++) {
        b.at[i] = is_inlined ? formula_binary(operation, a->at[i], b.at[i])
                             : call_binary(operation, a->at[i], b.at[i]);
    }
    return b;
}

PORTABLE group_values binary_of_groups(formula_operation operation, const group_values *a, group_values b)
{
    switch (operation) {
    case FORMULA_ADD:
        return combine_groups(FORMULA_ADD, true, a, b);
    case FORMULA_SUBTRACT:
        return combine_groups(FORMULA_SUBTRACT, true, a, b);
    case FORMULA_MULTIPLY:
        return combine_groups(FORMULA_MULTIPLY, true, a, b);
    case FORMULA_DIVIDE:
        return combine_groups(FORMULA_DIVIDE, true, a, b);
    default:
        return combine_groups(operation, false, a, b);
    }
}

/* NOLINTBEGIN(clang-analyzer-core.*): every operand comes before the node that takes it */

/* As formula_run does for one value. */
PORTABLE group_values evaluate_group(const grid_fill *fill, const cell_group *group, group_values *stack)
{
    group_values top = all_equal_to(0);
    group_values *above = stack;
    for (const formula_node *node = fill->nodes; node < fill->nodes + fill->node_count; node++) {
        const formula_operation operation = node->operation;
        switch (formula_arity(operation)) {
        case 0:
            *above++ = top;
            top = leaf_of_group(fill, group, node);
            break;
        case 1:
            UNROLL
            for (int i = 0; i < FILL_GROUP_CELLS; i++) {
                top.at[i] = call_unary(operation, top.at[i]);
            }
            break;
        case 2:
            top = binary_of_groups(operation, --above, top);
            break;
        default:
            above -= 2;
            UNROLL
            for (int i = 0; i < FILL_GROUP_CELLS; i++) {
                top.at[i] = formula_ternary(operation, above[0].at[i], above[1].at[i], top.at[i]);
            }
        }
    }
    return top;
}

/* NOLINTEND(clang-analyzer-core.*) */

/* Returns the place of the first cell whose value is out of range, or NO_BAD_PLACE. */
PORTABLE uint64_t fill_from_formula(const grid_fill *fill, int64_t number, group_values *stack)
{
    const cell_group group = group_at(fill, number);
    const group_values values = evaluate_group(fill, &group, stack);
    const int *const cells = fill->to.shape.cells;
    int first_bad = -1;
    UNROLL
    for (int i = FILL_GROUP_CELLS - 1; i >= 0; i--) {
        array_store(&fill->to, moved_to(group.first, 0, group.columns[i]), values.at[i]);
        first_bad = range_holds(fill->range, values.at[i]) ? first_bad : group.columns[i];
    }
    const int64_t row = (int64_t)group.first.at[2] * cells[1] + group.first.at[1];
    return first_bad < 0 ? NO_BAD_PLACE : (uint64_t)(row * cells[0] + first_bad);
}
