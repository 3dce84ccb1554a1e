#include "protocol/formula/parameters.h"

#include <stdlib.h>

parameter_set formula_parameters_used(const formula_parameters *self, const formula *user)
{
    parameter_set used = 0;
    for (const formula_node *node = user->nodes; node != NULL && node < user->nodes + user->count; node++) {
        if (node->operation != FORMULA_VARIABLE || node->index >= formula_point_length(self)) {
            continue;
        }
        used |= node->index < self->count ? (parameter_set)1 << node->index
                                          : self->dependents[node->index - self->count].uses;
    }
    return used;
}

int formula_point_length(const formula_parameters *self)
{
    return self->count + self->dependent_count;
}

bool formula_point_fill(const formula_parameters *self, const double *values, double *point, failure *why)
{
    for (int i = 0; i < self->count; i++) {
        point[i] = values[i];
    }
    for (int i = self->count; i < formula_point_length(self); i++) {
        point[i] = formula_evaluate(&self->dependents[i - self->count].definition, point);
        if (!isfinite(point[i])) {
            return fail(why, FAIL_INVALID, "constants", "constants: %s is %g; it must be a finite number",
                        self->names[i], isnan(point[i]) ? NAN : point[i]);
        }
    }
    return true;
}

void formula_parameters_free(formula_parameters *self)
{
    for (int i = 0; i < self->dependent_count; i++) {
        formula_free(&self->dependents[i].definition);
    }
    free(self->dependents);
    free((void *)self->names);
    *self = (formula_parameters){0};
}
