/* A formula. It must run within the stack that it asks for, and if it is constant, without variables. */
#include "protocol/formula/formula.h"
#include "protocol/base/memory.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static const char *const VARIABLES[] = {"x", "y", "t", NULL};
static const double VALUES[] = {3, -0.5, 1e9};

static void check_stack(const formula *compiled)
{
    int64_t held = 0;
    int64_t max_held = 0;
    for (int i = 0; i < compiled->count; i++) {
        held -= formula_operands(compiled->steps[i].operation);
        REQUIRE(held >= 0);
        held++;
        max_held = greater(max_held, held);
    }
    REQUIRE(held == 1);
    REQUIRE(max_held == compiled->stack && max_held <= FORMULA_STACK);
}

static void check_value(const formula *compiled)
{
    double *const stack = must_allocate((size_t)compiled->stack * sizeof *stack);
    const double value =
        formula_run(compiled->steps, compiled->count, compiled->is_constant ? NULL : VALUES, stack);
    const double expected = formula_evaluate(compiled, VALUES);
    REQUIRE(value == expected || (isnan(value) && isnan(expected)));
    free(stack);
}

void fuzz_formula(const char *bytes, size_t length)
{
    char *const text = fuzz_text(bytes, length);
    formula compiled;
    failure why = {0};
    if (formula_compile(text, VARIABLES, &compiled, &why)) {
        check_stack(&compiled);
        check_value(&compiled);
        formula_free(&compiled);
    } else {
        require_refusal(&why);
    }
    free(text);
}
