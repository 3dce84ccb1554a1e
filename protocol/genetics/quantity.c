#include "protocol/genetics/quantity.h"

#include "protocol/job/param.h"

static bool blame_top_level(const formula_field *given, failure *why)
{
    blame(why, given->key);
    why->field[strcspn(why->field, ".[")] = '\0';
    return false;
}

bool quantity_parse(formula_field *given, formula_scope scope, value_range range, failure *why)
{
    if (!formula_field_parse(given, scope, why)) {
        return blame_top_level(given, why);
    }
    return !given->program.is_constant || quantity_evaluate(given, NULL, range, &(double){0}, why);
}

bool quantity_evaluate(const formula_field *given, const double *point, value_range range, double *value,
                       failure *why)
{
    if (given->origin == ABSENT) {
        return true;
    }
    *value = formula_evaluate(&given->program, point);
    if (*value <= range.max && (range.excludes_min ? *value > range.min : *value >= range.min)) {
        return true;
    }
    const bool is_too_large = range.max_is_capacity && isfinite(*value) && *value > range.max;
    fail(why, is_too_large ? FAIL_TOO_LARGE : FAIL_INVALID, NULL, "%.200s must be %s %g up to %g, not %.15g",
         given->key, range.excludes_min ? "above" : "from", range.min, range.max,
         isnan(*value) ? NAN : *value);
    return blame_top_level(given, why);
}
