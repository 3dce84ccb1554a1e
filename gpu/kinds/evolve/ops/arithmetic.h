/*
 * A function for each operation of program.h, in the job's precision. Those that users name mean what they do
 * in protocol/formula/operations.h.
 */
#pragma once

#include "gpu/kinds/evolve/ops/elementary.h"

PORTABLE real real_negate(real a)
{
    return -a;
}

PORTABLE real real_add(real a, real b)
{
    return a + b;
}

PORTABLE real real_subtract(real a, real b)
{
    return a - b;
}

PORTABLE real real_multiply(real a, real b)
{
    return a * b;
}

PORTABLE real real_divide(real a, real b)
{
    return a / b;
}

PORTABLE real real_less(real a, real b)
{
    return a < b ? 1 : 0;
}

PORTABLE real real_less_equal(real a, real b)
{
    return a <= b ? 1 : 0;
}

PORTABLE real real_equal(real a, real b)
{
    return a == b ? 1 : 0;
}

PORTABLE real real_not_equal(real a, real b)
{
    return a != b ? 1 : 0;
}

/* These two pass a NaN on, which fmin and fmax would hide. */
PORTABLE real real_min(real a, real b)
{
    return (a < b) | (a != a) ? a : b;
}

PORTABLE real real_max(real a, real b)
{
    return (a > b) | (a != a) ? a : b;
}

/* For a condition that is 0 or 1. */
PORTABLE real real_select(real condition, real if_true, real if_false)
{
    return condition != 0 ? if_true : if_false;
}

/* A condition that is NaN gives NaN. */
PORTABLE real real_if(real condition, real if_true, real if_false)
{
    const real chosen = real_select(condition, if_true, if_false);
    return condition != condition ? condition : chosen;
}

PORTABLE real real_sign(real a)
{
    return real_if(a, real_copysign(1, a), 0);
}

/* Halves go away from zero. With a whole half added, the number just below one half would be rounded up. */
PORTABLE real real_round(real a)
{
    return real_copysign(real_floor(real_abs(a) + BY_PRECISION(0x1.fffffep-2, 0x1.fffffffffffffp-2)), a);
}

/* The same from either side of a face, exact for equal values, and with no product to underflow. */
PORTABLE real real_harmonic_mean(real a, real b)
{
    const real smaller = a < b ? a : b;
    const real larger = a < b ? b : a;
    const real mean = smaller * (2 * larger / (a + b));
    return (a == 0) | (b == 0) ? 0 : mean;
}

/* Whether the quotient's whole part is exact, as mod_by_quotient needs. */
PORTABLE bool has_small_quotient(real a, real b)
{
    return (real_abs(a) < FIRST_WITHOUT_FRACTION * real_abs(b)) & real_is_finite(b);
}

/* The quotient may have been rounded up to a whole number, and then what is left has the wrong sign. */
PORTABLE real mod_by_quotient(real a, real b)
{
    const real quotient = real_floor(a / b);
    const real left = real_fma(-quotient, b, a);
    const real corrected = real_fma(1 - quotient, b, a);
    return real_copysign(left * real_copysign(1, b) < 0 ? corrected : left, b);
}

/* With the sign of b, as in Python. fmod is exact everywhere, but slow. */
PORTABLE real real_mod(real a, real b)
{
    if (has_small_quotient(a, b)) {
        return mod_by_quotient(a, b);
    }
    const real left = EXACTLY_ROUNDED(fmod)(a, b);
    return real_copysign(left * real_copysign(1, b) < 0 ? left + b : left, b);
}

/* Scaling by a power of two is exact, and keeps the squares in range. */
PORTABLE real real_hypot(real a, real b, real c)
{
    const real up = BY_PRECISION(0x1p90, 0x1p700);
    const real sum = real_abs(a) + real_abs(b) + real_abs(c);
    const bool is_large = sum > BY_PRECISION(0x1p60, 0x1p500);
    const bool is_small = sum < BY_PRECISION(0x1p-40, 0x1p-400);
    const real scale = (is_large ? 1 / up : 1) * (is_small ? up : 1);
    const real unscale = (is_large ? up : 1) * (is_small ? 1 / up : 1);
    a *= scale;
    b *= scale;
    c *= scale;
    return real_sqrt(a * a + b * b + c * c) * unscale;
}
