/*
 * Evaluates a formula's tree, on the host or on a GPU. The nodes are in post-order, so one pass over them
 * with a stack of values does it, with no recursion and no use of their links.
 */
#pragma once

#include "protocol/formula/operations.h"

/* NOLINTBEGIN(clang-analyzer-core.*): every operand comes before the node that takes it */

/* `stack` has room for the formula's `stack_size` values. */
PORTABLE double formula_run(const formula_node *nodes, int count, const double *values, double *stack)
{
    double top = 0; /* of the stack, kept in a register; the rest lie below `above` */
    double *above = stack;
    for (const formula_node *node = nodes; node < nodes + count; node++) {
        switch (formula_arity(node->operation)) {
        case 0:
            *above++ = top;
            top = node->operation == FORMULA_VARIABLE ? values[node->index] : node->number;
            break;
        case 1:
            top = formula_unary(node->operation, top);
            break;
        case 2:
            top = formula_binary(node->operation, *--above, top);
            break;
        default:
            above -= 2;
            top = formula_ternary(node->operation, above[0], above[1], top);
        }
    }
    return top;
}

/* NOLINTEND(clang-analyzer-core.*) */
