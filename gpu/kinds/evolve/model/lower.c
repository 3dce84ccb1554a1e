#include "gpu/kinds/evolve/model/lower.h"

#include "protocol/base/memory.h"
#include "protocol/formula/operations.h"
#include "protocol/kinds/evolve/traits.h"

#include <stdlib.h>

/* The random streams of one formula. */
enum {
    STREAM_UNIFORM,
    STREAM_RADIUS,
    STREAM_ANGLE,
    STREAMS_OF_FORMULA
};

/* What a formula's variables mean. */
typedef struct {
    int first_stream;
    bool is_of_wall;
    int wall; /* 2 * axis + side */
} formula_setting;

/* For the operations that a program has as they are. */
static const evolve_operation SAME_OPERATION[] = {
    [FORMULA_NEGATE] = OP_NEGATE,
    [FORMULA_SIN] = OP_SIN,
    [FORMULA_COS] = OP_COS,
    [FORMULA_TAN] = OP_TAN,
    [FORMULA_ASIN] = OP_ASIN,
    [FORMULA_ACOS] = OP_ACOS,
    [FORMULA_ATAN] = OP_ATAN,
    [FORMULA_SINH] = OP_SINH,
    [FORMULA_COSH] = OP_COSH,
    [FORMULA_TANH] = OP_TANH,
    [FORMULA_EXP] = OP_EXP,
    [FORMULA_LOG] = OP_LOG,
    [FORMULA_LOG10] = OP_LOG10,
    [FORMULA_SQRT] = OP_SQRT,
    [FORMULA_ABS] = OP_ABS,
    [FORMULA_FLOOR] = OP_FLOOR,
    [FORMULA_CEIL] = OP_CEIL,
    [FORMULA_ROUND] = OP_ROUND,
    [FORMULA_ERF] = OP_ERF,
    [FORMULA_ERFC] = OP_ERFC,
    [FORMULA_SIGN] = OP_SIGN,
    [FORMULA_ADD] = OP_ADD,
    [FORMULA_SUBTRACT] = OP_SUBTRACT,
    [FORMULA_MULTIPLY] = OP_MULTIPLY,
    [FORMULA_DIVIDE] = OP_DIVIDE,
    [FORMULA_POWER] = OP_POWER,
    [FORMULA_ATAN2] = OP_ATAN2,
    [FORMULA_MIN] = OP_MIN,
    [FORMULA_MAX] = OP_MAX,
    [FORMULA_MOD] = OP_MOD,
    [FORMULA_LESS] = OP_LESS,
    [FORMULA_LESS_EQUAL] = OP_LESS_EQUAL,
    [FORMULA_EQUAL] = OP_EQUAL,
    [FORMULA_NOT_EQUAL] = OP_NOT_EQUAL,
    [FORMULA_IF] = OP_IF,
    [FORMULA_HYPOT3] = OP_HYPOT,
};

static int leaf_of(program_builder *builder, evolve_operation operation, int index)
{
    return build_leaf(builder, (evolve_instruction){operation, .index = index});
}

static int lower_coordinate(const stencil_source *from, formula_setting setting, int axis)
{
    program_builder *const builder = from->builder;
    const grid_box *const box = &from->spec->grid.box;
    if (setting.is_of_wall && setting.wall / 2 == axis) {
        return build_number(builder, box->origin[axis] + (setting.wall % 2) * box->size[axis], false);
    }
    const int index = leaf_of(builder, OP_INDEX, axis);
    const int in_cells = build_binary(builder, OP_ADD, index, build_literal(builder, 0.5));
    const int from_origin =
        build_binary(builder, OP_MULTIPLY, in_cells, build_number(builder, box_spacing(box, axis), false));
    return box->origin[axis] == 0
               ? from_origin
               : build_binary(builder, OP_ADD, from_origin, build_number(builder, box->origin[axis], false));
}

/* By Box and Muller's transform. */
static int lower_normal(program_builder *builder, int first_stream)
{
    const int uniform = leaf_of(builder, OP_RANDOM, first_stream + STREAM_RADIUS);
    const int logarithm =
        build_unary(builder, OP_LOG, build_binary(builder, OP_SUBTRACT, build_literal(builder, 1), uniform));
    const int radius = build_unary(builder, OP_SQRT,
                                   build_binary(builder, OP_MULTIPLY, build_literal(builder, -2), logarithm));
    const int turns = leaf_of(builder, OP_RANDOM, first_stream + STREAM_ANGLE);
    const int angle = build_binary(builder, OP_MULTIPLY, build_literal(builder, 2 * M_PI), turns);
    return build_binary(builder, OP_MULTIPLY, radius, build_unary(builder, OP_COS, angle));
}

static int lower_variable(const stencil_source *from, formula_setting setting, int variable)
{
    program_builder *const builder = from->builder;
    if (variable < AXES) {
        return lower_coordinate(from, setting, variable);
    }
    switch (setting.is_of_wall ? VARIABLE_TIME : variable) {
    case VARIABLE_PIXEL:
        return leaf_of(builder, OP_LOAD, array_of(PIXEL_FIELD, COPY_NOW));
    case VARIABLE_H:
        return build_number(builder, evolve_h(from->spec), false);
    case VARIABLE_RANDOM:
        return leaf_of(builder, OP_RANDOM, setting.first_stream + STREAM_UNIFORM);
    case VARIABLE_NORMAL:
        return lower_normal(builder, setting.first_stream);
    case VARIABLE_TIME:
        return leaf_of(builder, OP_TIME, 0);
    case VARIABLE_DT:
        return build_number(builder, from->spec->step_length, false);
    case VARIABLE_STEP:
        return leaf_of(builder, OP_STEP, 0);
    default:
        return leaf_of(builder, OP_INDEX, variable - VARIABLE_I);
    }
}

/* The index of the result, or -1 unless every operand is a number. */
static int fold(program_builder *builder, formula_operation operation, const int *operands)
{
    const int arity = formula_arity(operation);
    double numbers[FORMULA_MAX_OPERANDS] = {0};
    bool is_literal = true;
    for (int k = 0; k < arity; k++) {
        const evolve_instruction *const number = built_number(builder, operands[k]);
        if (number == NULL) {
            return -1;
        }
        numbers[k] = number->number;
        is_literal &= number->is_literal;
    }
    if (arity == 1) {
        return build_number(builder, formula_unary(operation, numbers[0]), is_literal);
    }
    return build_number(builder,
                        arity == 2 ? formula_binary(operation, numbers[0], numbers[1])
                                   : formula_ternary(operation, numbers[0], numbers[1], numbers[2]),
                        is_literal);
}

static int lower_operation(program_builder *builder, formula_operation operation, const int *operands)
{
    const int zero = build_literal(builder, 0);
    const int one = build_literal(builder, 1);
    const int a = operands[0];
    const int b = operands[1];
    switch (operation) {
    case FORMULA_NOT:
        return build_ternary(builder, OP_IF, a, zero, one);
    case FORMULA_AND:
        return build_ternary(builder, OP_IF, a, build_truth(builder, b), zero);
    case FORMULA_OR:
        return build_ternary(builder, OP_IF, a, one, build_truth(builder, b));
    case FORMULA_GREATER:
        return build_binary(builder, OP_LESS, b, a);
    case FORMULA_GREATER_EQUAL:
        return build_binary(builder, OP_LESS_EQUAL, b, a);
    case FORMULA_HYPOT2:
        return build_ternary(builder, OP_HYPOT, a, b, zero);
    default:
        break;
    }
    const evolve_operation same = SAME_OPERATION[operation];
    if (formula_arity(operation) == 1) {
        return build_unary(builder, same, a);
    }
    return formula_arity(operation) == 2 ? build_binary(builder, same, a, b)
                                         : build_ternary(builder, same, a, b, operands[2]);
}

/* NOLINTBEGIN(misc-no-recursion): a `value` field names only earlier ones */

static int lower_inlined(formula_lowering *self, int field)
{
    if (self->inlined_as[field] == 0) {
        const int value = lower_rule(self, field);
        build_check(self->from.builder, field, value, false);
        self->inlined_as[field] = value + 1;
    }
    return self->inlined_as[field] - 1;
}

static int lower_leaf(formula_lowering *self, formula_setting setting, const formula_node *leaf)
{
    if (leaf->operation == FORMULA_NUMBER || leaf->operation == FORMULA_CONSTANT) {
        return build_number(self->from.builder, leaf->number, leaf->operation == FORMULA_NUMBER);
    }
    if (leaf->operation == FORMULA_VARIABLE) {
        return lower_variable(&self->from, setting, leaf->index);
    }
    return self->is_inlined[leaf->index] ? lower_inlined(self, leaf->index)
                                         : lower_stencil(&self->from, leaf);
}

static int lower_tree(formula_lowering *self, formula_setting setting, const formula *tree)
{
    int *const lowered = must_allocate((size_t)tree->count * sizeof *lowered);
    for (int index = 0; index < tree->count; index++) {
        const formula_node *const node = &tree->nodes[index];
        if (formula_arity(node->operation) == 0) {
            lowered[index] = lower_leaf(self, setting, node);
            continue;
        }
        int operands[FORMULA_MAX_OPERANDS] = {0};
        for (int k = 0; k < formula_arity(node->operation); k++) {
            operands[k] = lowered[node->operands[k]];
        }
        const int folded = fold(self->from.builder, node->operation, operands);
        lowered[index] =
            folded >= 0 ? folded : lower_operation(self->from.builder, node->operation, operands);
    }
    const int root = lowered[tree->count - 1];
    free(lowered);
    return root;
}

int lower_rule(formula_lowering *self, int field)
{
    const formula_setting setting = {.first_stream = (2 * field + 1) * STREAMS_OF_FORMULA};
    return lower_tree(self, setting, &evolve_field_at(self->from.spec, field)->rule->program);
}

/* NOLINTEND(misc-no-recursion) */

int lower_initial(formula_lowering *self, int field)
{
    const formula_setting setting = {.first_stream = 2 * field * STREAMS_OF_FORMULA};
    return lower_tree(self, setting, &evolve_field_at(self->from.spec, field)->initial.formula.program);
}

int lower_measure(formula_lowering *self, const formula *tree)
{
    return lower_tree(self, (formula_setting){0}, tree);
}

int lower_wall(formula_lowering *self, const formula *tree, int axis, int side)
{
    return lower_tree(self, (formula_setting){.is_of_wall = true, .wall = 2 * axis + side}, tree);
}
