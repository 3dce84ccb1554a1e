/* The little linear algebra that a fit needs, with sums in a fixed order. */
#pragma once

#include "protocol/kinds/fit/spec.h"

/* Symmetric, with a row and a column for each parameter. */
typedef struct {
    int size;
    double at[MAX_PARAMETERS][MAX_PARAMETERS];
} matrix;

double dot_product(const double *a, const double *b, int64_t length);

/* Sets each entry to the dot product of two of `size` rows, which are `stride` apart. */
void matrix_of_products(matrix *self, int size, const double *rows, int64_t stride, int64_t length);

/*
 * Replaces the lower triangle by its Cholesky factor, and returns the size. It stops early, and returns the
 * row, where a pivot is no more than `min_pivot` times the entry that it came from.
 */
int matrix_factor(matrix *self, double min_pivot);

/* Solves in place, with a matrix that has been factored. */
void matrix_solve(const matrix *factored, double *vector);
