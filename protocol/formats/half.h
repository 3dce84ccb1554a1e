/* IEEE 754's 16-bit reals, which C11 lacks. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline double half_as_double(uint64_t bits)
{
    const int exponent = (int)(bits >> 10 & 0x1F);
    const double fraction = (double)(bits & 0x3FF);
    double magnitude = 0;
    if (exponent == 0) {
        magnitude = fraction * 0x1p-24;
    } else if (exponent == 0x1F) {
        magnitude = fraction == 0 ? INFINITY : NAN;
    } else {
        magnitude = (1024 + fraction) * (1 << exponent) * 0x1p-25;
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}
