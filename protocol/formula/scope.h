/* The names that a formula may use, beside pi, e and the functions. */
#pragma once

#include <stddef.h>

enum {
    FORMULA_MAX_NAME_LENGTH = 100
};

typedef struct {
    const char *name;
    double value;
} formula_constant;

/* In the order of their names, by strcmp. */
typedef struct {
    formula_constant *items;
    size_t count;
} formula_constants;

/* A constant hides a variable of the same name, or pi or e. */
typedef struct {
    const char *const *variables; /* ends with NULL; NULL for none */
    formula_constants constants;
} formula_scope;
