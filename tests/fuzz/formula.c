/* A formula. It must run within the stack that it asks for, and if it is constant, without variables. */
#include "protocol/formula/formula.h"
#include "protocol/base/memory.h"
#include "protocol/formula/interpreter.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>

static const char *const VARIABLES[] = {"x", "y", "t", NULL};
static const double VALUES[] = {3, -0.5, 1e9};

/* The links must name the same operands that the interpreter finds on its stack. */
static void check_tree(const formula *compiled)
{
    int stack[FORMULA_MAX_STACK] = {0};
    int held = 0;
    int64_t max_held = 0;
    for (int i = 0; i < compiled->count; i++) {
        const formula_node *const node = &compiled->nodes[i];
        for (int operand = formula_arity(node->operation) - 1; operand >= 0; operand--) {
            REQUIRE(held > 0);
            held--;
            REQUIRE(node->operands[operand] == stack[held]);
        }
        REQUIRE(held < FORMULA_MAX_STACK);
        stack[held++] = i;
        max_held = greater(max_held, held);
    }
    REQUIRE(held == 1);
    REQUIRE(max_held == compiled->stack_size);
}

static void check_value(const formula *compiled)
{
    double *const stack = must_allocate((size_t)compiled->stack_size * sizeof *stack);
    const double value =
        formula_run(compiled->nodes, compiled->count, compiled->is_constant ? NULL : VALUES, stack);
    const double expected = formula_evaluate(compiled, VALUES);
    REQUIRE(value == expected || (isnan(value) && isnan(expected)));
    free(stack);
}

/* What reads a field must stay within the fields, and within the ghost cells. */
static void check_as_stencil(const char *text, formula_scope scope)
{
    static const char *const FIELDS[] = {"u", "a", NULL};
    formula compiled;
    failure why = {0};
    if (!formula_parse_stencil(text, scope, FIELDS, &compiled, &why)) {
        require_refusal(&why);
        return;
    }
    check_tree(&compiled);
    for (const formula_node *node = compiled.nodes; node < compiled.nodes + compiled.count; node++) {
        for (int axis = 0; formula_reads_field(node->operation) && axis < FORMULA_AXES; axis++) {
            REQUIRE(node->index >= 0 && node->index < 2 && node->coefficient < 2);
            REQUIRE(abs(node->offset[axis]) <= FORMULA_MAX_OFFSET);
        }
    }
    formula_free(&compiled);
}

void fuzz_formula(const char *bytes, size_t length)
{
    char *const text = fuzz_text(bytes, length);
    formula_constant constants[] = {{"N", 1e4}, {"r", 0.25}};
    const formula_scope scope = {VARIABLES, {constants, COUNT_OF(constants)}};
    formula compiled;
    failure why = {0};
    if (formula_parse(text, scope, &compiled, &why)) {
        check_tree(&compiled);
        check_value(&compiled);
        formula_free(&compiled);
    } else {
        require_refusal(&why);
    }
    check_as_stencil(text, scope);
    free(text);
}
