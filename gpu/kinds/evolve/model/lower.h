/* Lowers the trees of formulas into a program. Parts without variables are worked out in double. */
#pragma once

#include "gpu/kinds/evolve/model/stencils.h"

typedef struct {
    stencil_source from;

    /* The `value` fields that are worked out in place, and not loaded. They are named only at the cell. */
    bool is_inlined[EVOLVE_MAX_FIELDS];
    int inlined_as[EVOLVE_MAX_FIELDS]; /* the index of each plus 1, once it has been; start with zeros */
} formula_lowering;

/* These return the index of the formula's value. Each field's `initial` and rule have noise of their own. */
int lower_initial(formula_lowering *self, int field);
int lower_rule(formula_lowering *self, int field);
int lower_measure(formula_lowering *self, const formula *tree);
int lower_wall(formula_lowering *self, const formula *tree, int axis, int side);
