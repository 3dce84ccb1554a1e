/* What works on the values of fields is compiled twice: with REAL_IS_SINGLE for fp32, and without for fp64.
 */
#pragma once

#include "protocol/base/portable.h"

#include <math.h>

#ifdef REAL_IS_SINGLE
typedef float real;
typedef uint32_t real_bits;
#define IN_PRECISION(name) name##_fp32
#define bits_of_real bits_of_float
#define real_of_bits float_of_bits
#define real_fma fmaf
#else
typedef double real;
typedef uint64_t real_bits;
#define IN_PRECISION(name) name##_fp64
#define bits_of_real bits_of_double
#define real_of_bits double_of_bits

/* With a whole number among them, C++ would choose an overload that only the host has. */
#define real_fma(a, b, c) fma((double)(a), (double)(b), (double)(c))
#endif

PORTABLE real real_at(const void *array, int64_t index)
{
    return ((const real *)array)[index];
}

PORTABLE void real_store(void *array, int64_t index, real value)
{
    ((real *)array)[index] = value;
}

/* The nearest of the indices from 0 to `cells` - 1. */
PORTABLE int clamped(int at, int cells)
{
    return (int)greater(0, lesser(at, cells - 1));
}
