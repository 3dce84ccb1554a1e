/* A number of a spec that may be a formula in its constants and parameters, and the range that it must be in.
 */
#pragma once

#include "protocol/job/param_fields.h"

typedef struct {
    double min;
    double max;
    bool excludes_min;
    bool max_is_capacity; /* more is too_large, rather than invalid */
} value_range;

/* Parses a formula whose row names no variables, and checks it if it is constant. It may be absent. */
bool quantity_parse(formula_field *given, formula_scope scope, value_range range, failure *why);

/* Leaves `value` alone if the field is absent. */
bool quantity_evaluate(const formula_field *given, const double *point, value_range range, double *value,
                       failure *why);
