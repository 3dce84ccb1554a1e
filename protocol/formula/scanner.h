/* The words and signs of a formula's text, and failures that name a column of it. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/formula/scope.h"

typedef struct {
    const char *text;
    const char *next;
    failure *why;
} formula_scanner;

typedef struct {
    char text[FORMULA_MAX_NAME_LENGTH + 2]; /* a longer one is cut to a length that no known name has */
} formula_name;

/* Of what comes next, from 1. */
int scanner_column(const formula_scanner *self);

/* Moves past blanks, and then past the token if it is there. "or" is not taken from a longer name. */
bool scanner_take(formula_scanner *self, const char *token);

/* It is empty if no name comes next. */
formula_name scanner_take_name(formula_scanner *self);

/* These two fail at the column that comes next, and return false. */
bool scanner_fail(const formula_scanner *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool scanner_expected(const formula_scanner *self, const char *what);
