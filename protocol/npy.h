/* NumPy's .npy format, version 1.0. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Writes the header of a C-order array; its values follow. `dtype` is like "|u1" or "<f8". */
void npy_write_header(FILE *file, const char *dtype, const int64_t *shape, int dimensions);
