#include "gpu/kinds/fit/matrix.h"

#include "protocol/base/portable.h"

enum {
    LANES = 16,
    BLOCK_LENGTH = 512 /* of each row, so that all of them stay in the cache */
};

VECTORISED double dot_product(const double *a, const double *b, int64_t length)
{
    double sums[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += a[i + lane] * b[i + lane];
        }
    }
    double sum = 0;
    for (; i < length; i++) {
        sum += a[i] * b[i];
    }
    for (int lane = 0; lane < LANES; lane++) {
        sum += sums[lane];
    }
    return sum;
}

void matrix_of_products(matrix *self, int size, const double *rows, int64_t stride, int64_t length)
{
    self->size = size;
    memset(self->at, 0, (size_t)size * sizeof *self->at);
    for (int64_t first = 0; first < length; first += BLOCK_LENGTH) {
        for (int i = 0; i < size; i++) {
            for (int j = 0; j <= i; j++) {
                self->at[i][j] += dot_product(rows + i * stride + first, rows + j * stride + first,
                                              lesser(BLOCK_LENGTH, length - first));
                self->at[j][i] = self->at[i][j];
            }
        }
    }
}

int matrix_factor(matrix *self, double min_pivot)
{
    for (int j = 0; j < self->size; j++) {
        const double pivot = self->at[j][j] - dot_product(self->at[j], self->at[j], j);
        if (!(pivot > min_pivot * self->at[j][j] && pivot > 0 && isfinite(pivot))) {
            return j;
        }
        self->at[j][j] = sqrt(pivot);
        for (int i = j + 1; i < self->size; i++) {
            self->at[i][j] = (self->at[i][j] - dot_product(self->at[i], self->at[j], j)) / self->at[j][j];
        }
    }
    return self->size;
}

void matrix_solve(const matrix *factored, double *vector)
{
    for (int i = 0; i < factored->size; i++) {
        vector[i] = (vector[i] - dot_product(factored->at[i], vector, i)) / factored->at[i][i];
    }
    for (int i = factored->size - 1; i >= 0; i--) {
        vector[i] /= factored->at[i][i];
        for (int j = 0; j < i; j++) {
            vector[j] -= factored->at[i][j] * vector[i];
        }
    }
}
