#include "protocol/formula/formula.h"

#include "protocol/base/memory.h"
#include "protocol/formula/interpreter.h"

#include <assert.h>
#include <stdlib.h>

formula formula_of_number(double number)
{
    formula_node *const node = must_allocate(sizeof *node);
    *node = (formula_node){FORMULA_NUMBER, .number = number};
    return (formula){node, .count = 1, .stack_size = 1, .is_constant = true};
}

void formula_free(formula *self)
{
    free(self->nodes);
    *self = (formula){0};
}

bool formula_uses(const formula *self, int variable)
{
    for (int i = 0; i < self->count; i++) {
        if (self->nodes[i].operation == FORMULA_VARIABLE && self->nodes[i].index == variable) {
            return true;
        }
    }
    return false;
}

double formula_evaluate(const formula *self, const double *values)
{
    double stack[FORMULA_MAX_STACK];
    return formula_run(self->nodes, self->count, values, stack);
}

double formula_constant_value(const formula *self)
{
    assert(self->is_constant);
    return formula_evaluate(self, NULL);
}
