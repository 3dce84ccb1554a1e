/* Formulas as users write them, such as "if(t <= 100, 400, 2000)", parsed to the tree of tree.h. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/base/reproducible.h"
#include "protocol/formula/scope.h"
#include "protocol/formula/tree.h"

typedef struct {
    formula_node *nodes;
    int count;
    int stack_size;   /* the values that evaluation holds at once */
    bool is_constant; /* it names no variable, though it may name constants */
} formula;

/* A failure names the column, and leaves nothing to free. */
bool formula_parse(const char *text, formula_scope scope, formula *parsed, failure *why);

/*
 * The same for a formula that may also read the fields of a grid, as stencil.h says. Their names end with
 * NULL, and hide variables. Only the kind that has the grid can evaluate it.
 */
bool formula_parse_stencil(const char *text, formula_scope scope, const char *const *fields, formula *parsed,
                           failure *why);

/* Whether a text is a letter followed by letters, digits and _. */
bool formula_is_name(const char *text);

/* Whether a name is that of a function or an operator. */
bool formula_is_reserved(const char *name);

/* Where a formula that parses first has this name, whatever it means there; 0 if nowhere. */
int formula_column_of(const char *text, const char *name);

/* Or NULL. */
const formula_constant *formula_find_constant(formula_constants constants, const char *name);

formula formula_of_number(double number);
void formula_free(formula *self);

/* Whether it names the variable that has this index in its scope. */
bool formula_uses(const formula *self, int variable);

/* `values` are those of the variables, in their order. */
double formula_evaluate(const formula *self, const double *values);

/* For a formula that `is_constant`. The value need not be finite. */
double formula_constant_value(const formula *self);
