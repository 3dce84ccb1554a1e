#include "gpu/grid/hoisting.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    MIN_TABULATED_CELLS = 1 << 18,
    MIN_READS_OF_A_VALUE = 256 /* so that all tables together take a sixteenth of a field at most */
};

/* The part of a formula whose root is a given node. */
typedef struct {
    int first_node;
    unsigned variables; /* a bit for each that it names */
} subtree;

static subtree *find_subtrees(const formula *whole)
{
    subtree *const subtrees = must_allocate((size_t)whole->count * sizeof *subtrees);
    for (int i = 0; i < whole->count; i++) {
        const formula_node *const node = &whole->nodes[i];
        const int arity = formula_arity(node->operation);
        subtrees[i].first_node = arity > 0 ? subtrees[node->operands[0]].first_node : i;
        subtrees[i].variables = node->operation == FORMULA_VARIABLE ? 1U << node->index : 0;
        for (int k = 0; k < arity; k++) {
            subtrees[i].variables |= subtrees[node->operands[k]].variables;
        }
    }
    return subtrees;
}

static int only_axis_of(unsigned variables)
{
    for (int axis = 0; axis < AXES; axis++) {
        if (variables == 1U << axis) {
            return axis;
        }
    }
    return NO_AXIS;
}

static bool can_add_table(const hoisted_formula *self, grid_shape shape, int axis)
{
    if (axis == NO_AXIS || self->table_count == MAX_AXIS_TABLES) {
        return false;
    }
    const int64_t cells = shape_cells(shape);
    const int64_t length = shape.cells[axis];
    return cells >= MIN_TABULATED_CELLS && cells / length >= MIN_READS_OF_A_VALUE &&
           self->table_values + length <= INT32_MAX;
}

/* Returns the node that reads it. */
static formula_node add_table(hoisted_formula *self, formula part, grid_shape shape, int axis)
{
    formula_node reader = {FORMULA_FIELD, .index = self->table_values, .offset = {0}};
    reader.offset[axis] = 1;
    self->tables[self->table_count++] = (axis_table){part, axis, self->table_values};
    self->table_values += shape.cells[axis];
    return reader;
}

/* Goes from the root towards the leaves, so that it finds the largest parts first. */
hoisted_formula hoist_invariants(const formula *whole, grid_shape shape)
{
    subtree *const subtrees = find_subtrees(whole);
    formula_node *const nodes = must_allocate((size_t)whole->count * sizeof *nodes);
    hoisted_formula hoisted = {.rest = {nodes, .stack_size = whole->stack_size}};
    int first_kept = whole->count;
    for (int root = whole->count - 1; root >= 0; root--) {
        const subtree below = subtrees[root];
        const formula part = {whole->nodes + below.first_node, root + 1 - below.first_node, whole->stack_size,
                              .is_constant = below.variables == 0};
        const int axis = only_axis_of(below.variables);
        formula_node kept = whole->nodes[root];
        if (part.is_constant) {
            kept = (formula_node){FORMULA_NUMBER, .number = formula_constant_value(&part)};
            root = below.first_node;
        } else if (part.count > 1 && can_add_table(&hoisted, shape, axis)) {
            kept = add_table(&hoisted, part, shape, axis);
            root = below.first_node;
        }
        nodes[--first_kept] = kept;
    }
    hoisted.rest.count = whole->count - first_kept;
    memmove(nodes, nodes + first_kept, (size_t)hoisted.rest.count * sizeof *nodes);
    free(subtrees);
    return hoisted;
}
