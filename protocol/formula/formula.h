/* Formulas as users write them, such as "if(t <= 100, 400, 2000)", compiled for formula_run.h. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/formula/formula_run.h"

enum {
    FORMULA_MAX_CHARACTERS = 65536,
    FORMULA_MAX_DEPTH = 200
};

typedef struct {
    formula_step *steps;
    int count;
    int stack;        /* the values that running it holds at once */
    bool is_constant; /* it names no variable */
} formula;

/* `variables` ends with NULL. A failure names the column, and leaves nothing to free. */
bool formula_compile(const char *text, const char *const *variables, formula *compiled, failure *why);

formula formula_of_number(double number);
void formula_free(formula *compiled);

/* `values` are those of the variables, in their order. */
double formula_evaluate(const formula *compiled, const double *values);
