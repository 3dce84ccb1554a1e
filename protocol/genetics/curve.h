/* The keys that are a number, a formula, or an object of those by deme. */
#pragma once

#include "protocol/formats/demes/template.h"
#include "protocol/job/param_fields.h"

typedef enum {
    CURVE_SIZE,
    CURVE_MUTATION_RATE,
    CURVE_SELECTION,
    CURVE_SELECTION_SLOPE,
    CURVE_DOMINANCE,
    CURVE_INBREEDING,
    CURVES
} curve_id;

/* The formulas are borrowed from the spec. NULL stands for the default. */
typedef struct {
    const formula *for_all;
    const formula **by_deme; /* or NULL */
} curve;

const char *curve_key(curve_id id);

/*
 * Fills a zeroed curve from a map of formula_field that are parsed, and checks those that are constant, which
 * it folds to numbers. Free it whether or not this succeeds.
 */
bool curve_resolve(curve *self, curve_id id, const map_field *given, const demes_template *demes,
                   failure *why);
void curve_free(curve *self);

/*
 * Beside a dfe, refuses a dominance that names s while a constant or a parameter is called so, since either
 * could be meant. `own_selection` is the index of the mutation's s among the formulas' variables.
 */
bool curve_check_dominance_in_s(const map_field *given, int own_selection, failure *why);

/* NULL where the default holds. */
static inline const formula *curve_formula(const curve *self, int deme)
{
    return self->by_deme != NULL ? self->by_deme[deme] : self->for_all;
}

/* Leaves `value` alone where the default holds. Fails for one out of range. */
bool curve_evaluate(const curve *self, curve_id id, int deme, const double *variables, double *value,
                    failure *why);
