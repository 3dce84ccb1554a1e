/* Works out a spec's `constants`, each of which is a number or a formula in the others. */
#pragma once

#include "protocol/formula/parameters.h"

enum {
    FORMULA_MAX_CONSTANTS = 1000
};

/*
 * Takes the keys of an object as parameters, in their order, but for those that are null. It must outlive
 * them. None may be named as one of `variables`. Free them afterwards, even after a failure.
 */
bool formula_parameters_name(json_t *object, const char *const *variables, formula_parameters *parameters,
                             failure *why);

/*
 * `definitions` is an object of numbers, strings and nulls, and must outlive the constants, which borrow its
 * keys. None may be named as one of `variables`. Those that depend on `parameters` are added to these, and
 * the rest to `constants`. Free `constants->items` afterwards, even after a failure.
 */
bool formula_constants_resolve(json_t *definitions, const char *const *variables,
                               formula_parameters *parameters, formula_constants *constants, failure *why);
