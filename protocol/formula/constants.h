/* Works out a spec's `constants`, each of which is a number or a formula in the others. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/formula/scope.h"

enum {
    FORMULA_MAX_CONSTANTS = 1000
};

/*
 * `definitions` is an object of numbers, strings and nulls, and must outlive the constants, which borrow its
 * keys. None may be named as one of `variables`. Free `constants->items` afterwards, even after a failure.
 */
bool formula_constants_resolve(json_t *definitions, const char *const *variables,
                               formula_constants *constants, failure *why);
