/*
 * Elementary functions with the same bits on every processor and GPU. The C library's and CUDA's differ in
 * the last place, which is enough to flip a spin, and SLEEF's do not run on a GPU. These use only operations
 * that IEEE 754 rounds exactly, and choose between values without branching, so that a loop over them
 * vectorises. Each is within 4 units in the last place, except as noted.
 */
#pragma once

#include "gpu/kinds/evolve/ops/polynomials.h"

#ifdef REAL_IS_SINGLE
#define BY_PRECISION(in_fp32, in_fp64) ((real)(in_fp32))
#define EXACTLY_ROUNDED(function) function##f
#else
#define BY_PRECISION(in_fp32, in_fp64) ((real)(in_fp64))
#define EXACTLY_ROUNDED(function) function
#endif

#define real_abs EXACTLY_ROUNDED(fabs)
#define real_ceil EXACTLY_ROUNDED(ceil)
#define real_copysign(size, sign) EXACTLY_ROUNDED(copysign)((real)(size), (real)(sign))
#define real_floor EXACTLY_ROUNDED(floor)
#define real_sqrt EXACTLY_ROUNDED(sqrt)

enum {
    FRACTION_BITS = sizeof(real) == sizeof(float) ? 23 : 52,
    EXPONENT_BIAS = sizeof(real) == sizeof(float) ? 127 : 1023
};

/* From here up every number is whole. */
#define FIRST_WITHOUT_FRACTION BY_PRECISION(0x1p23, 0x1p52)

/* Adding this rounds a small number to a whole one, which is then in the lowest bits of the sum. */
#define ROUNDER BY_PRECISION(0x1.8p23, 0x1.8p52)

/* Each _REST is what rounding took from the constant before it. */
#define LN_2 ((real)0x1.62e42fefa39efp-1)
#define LN_2_REST BY_PRECISION(-0x1.05c61p-29, 0x1.abc9e3b39803fp-56)
#define LOG10_E ((real)0x1.bcb7b1526e50ep-2)
#define LOG10_E_REST BY_PRECISION(-0x1.5b235ep-27, 0x1.95355baaafad3p-57)
#define HALF_PI ((real)0x1.921fb54442d18p0)
#define HALF_PI_REST BY_PRECISION(-0x1.777a5cp-25, 0x1.1a62633145c07p-54)
#define HALF_PI_LAST BY_PRECISION(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110)

PORTABLE bool real_is_finite(real x)
{
    return real_abs(x) < (real)INFINITY;
}

/* In both, NaN stays NaN. */
PORTABLE real at_most(real x, real limit)
{
    return x > limit ? limit : x;
}

PORTABLE real at_least(real x, real limit)
{
    return x < limit ? limit : x;
}

/* A sum that is not rounded, and so has twice the digits. */
typedef struct {
    real high;
    real low;
} real_pair;

/* For |larger| >= |smaller|, or a `larger` of 0. */
PORTABLE real_pair exact_sum(real larger, real smaller)
{
    const real sum = larger + smaller;
    const real_pair pair = {sum, (larger - sum) + smaller};
    return pair;
}

/* ---- Exponentials ---- */

/* x = n ln(2) + rest, where `rounded` is ROUNDER + n. */
typedef struct {
    real rounded;
    real_pair rest;
} exp_reduction;

PORTABLE exp_reduction reduce_for_exp(real x)
{
    const real limit = BY_PRECISION(110, 760); /* past which the result is 0 or infinite anyway */
    const real within = at_least(at_most(x, limit), -limit);
    const real rounded = real_fma(within, (real)0x1.71547652b82fep0, ROUNDER);
    const real n = rounded - ROUNDER;
    const exp_reduction reduced = {rounded, {real_fma(-n, LN_2, within), -n * LN_2_REST}};
    return reduced;
}

/* x 2^n, from ROUNDER + n. Two factors reach overflow and the subnormal numbers, which one could not. */
PORTABLE real times_power_of_two(real x, real rounded)
{
    const real_bits both = bits_of_real(rounded) - bits_of_real(ROUNDER) + 2 * (real_bits)EXPONENT_BIAS;
    const real_bits halved = both << (FRACTION_BITS - 1);
    const real_bits first = halved & ~(((real_bits)1 << FRACTION_BITS) - 1);
    return x * real_of_bits(first) * real_of_bits(2 * halved - first);
}

PORTABLE real expm1_of_rest(exp_reduction reduced)
{
    const real r = reduced.rest.high + reduced.rest.low;
    return real_fma(r * r, exp_polynomial(r), r);
}

PORTABLE real real_exp(real x)
{
    const exp_reduction reduced = reduce_for_exp(x);
    return times_power_of_two(1 + expm1_of_rest(reduced), reduced.rounded);
}

/* Rounds only once to speak of, so that 10^2 is 100. */
PORTABLE real exp_of_pair(real_pair x)
{
    const exp_reduction reduced = reduce_for_exp(x.high);
    const real low = reduced.rest.low + (real_abs(x.high) < 1000 ? x.low : 0);
    const real r = reduced.rest.high + low;
    const real_pair linear = exact_sum(1, reduced.rest.high);
    const real others = real_fma(r * r, exp_polynomial(r), low);
    return times_power_of_two(linear.high + (linear.low + others), reduced.rounded);
}

/* It is finite a little further than exp(x). */
PORTABLE real half_of_exp(real x)
{
    const exp_reduction reduced = reduce_for_exp(x);
    return times_power_of_two(1 + expm1_of_rest(reduced), reduced.rounded - 1);
}

PORTABLE real real_cosh(real x)
{
    const real half = half_of_exp(real_abs(x));
    return half + (real)0.25 / half;
}

PORTABLE real real_sinh(real x)
{
    const real half = half_of_exp(real_abs(x));
    const real far = real_copysign(half - (real)0.25 / half, x);
    const real near = real_fma(x * x * x, sinh_polynomial(x * x), x);
    return real_abs(x) < 1 ? near : far;
}

PORTABLE real real_tanh(real x)
{
    const exp_reduction reduced = reduce_for_exp(2 * at_most(real_abs(x), 20));
    const real scale = times_power_of_two(1, reduced.rounded);
    const real less_one = real_fma(scale, expm1_of_rest(reduced), scale - 1);
    return real_copysign(less_one / (less_one + 2), x);
}

/* ---- Logarithms and powers ---- */

/* x = 2^exponent (1 + f), with 1 + f between the roots of 1/2 and 2. Then log(1 + f) = 2 atanh(s). */
typedef struct {
    real exponent;
    real f;
    real s;
} log_reduction;

PORTABLE log_reduction reduce_for_log(real x)
{
    const bool is_subnormal = x < BY_PRECISION(0x1p-126, 0x1p-1022);
    const real_bits lowest = bits_of_real((real)0x1.6a09e667f3bcdp-1);
    const real_bits shifted =
        bits_of_real(x * (is_subnormal ? (real)0x1p60 : 1)) + (bits_of_real(1) - lowest);
    const real_bits fraction = shifted & (((real_bits)1 << FRACTION_BITS) - 1);
    const real biased = real_of_bits(bits_of_real(ROUNDER) + (shifted >> FRACTION_BITS)) - ROUNDER;
    const real f = real_of_bits(lowest + fraction) - 1;
    const log_reduction reduced = {biased - (real)EXPONENT_BIAS - (is_subnormal ? (real)60 : 0), f,
                                   f / (2 + f)};
    return reduced;
}

/* `usual` is the logarithm if x is positive and finite. */
PORTABLE real log_at_limits(real x, real usual)
{
    const real unless_positive = x == 0 ? -(real)INFINITY : (real)NAN;
    const real if_positive = x < (real)INFINITY ? usual : x;
    return x > 0 ? if_positive : unless_positive;
}

PORTABLE real real_log(real x)
{
    const log_reduction reduced = reduce_for_log(x);
    const real square = reduced.s * reduced.s;
    const real shortfall = reduced.s * real_fma(-square, atanh_polynomial(square), reduced.f);
    const real of_fraction = reduced.f + real_fma(reduced.exponent, LN_2_REST, -shortfall);
    return log_at_limits(x, real_fma(reduced.exponent, LN_2, of_fraction));
}

/* For x positive and finite. */
PORTABLE real_pair log_as_pair(real x)
{
    const log_reduction reduced = reduce_for_log(x);
    const real s = reduced.s;
    const real twice_lost_from_s = real_fma(-s, reduced.f, reduced.f - 2 * s) * (1 - s);
    const real beyond_linear = s * s * real_fma(s, atanh_polynomial(s * s), twice_lost_from_s);

    const real of_exponent = reduced.exponent * LN_2;
    const real lost = real_fma(reduced.exponent, LN_2_REST, real_fma(reduced.exponent, LN_2, -of_exponent));
    const real_pair large = exact_sum(of_exponent, 2 * s);
    return exact_sum(large.high, large.low + lost + twice_lost_from_s + beyond_linear);
}

PORTABLE real real_log10(real x)
{
    const real_pair natural = log_as_pair(x);
    const real low = real_fma(natural.high, LOG10_E_REST, natural.low * LOG10_E);
    return log_at_limits(x, real_fma(natural.high, LOG10_E, low));
}

/* With the special cases of C's pow. Its error can grow by a unit in the last place for each 100 in y. */
PORTABLE real real_power(real x, real y)
{
    const real size = real_abs(x);
    const real_pair logarithm = log_as_pair(size);
    const real high = y * log_at_limits(size, logarithm.high);
    const real_pair exponent = {high, real_fma(y, logarithm.low, real_fma(y, logarithm.high, -high))};
    const real general = exp_of_pair(exponent);
    const real magnitude = ((size == 1) & ((y == y) | (x == 1))) | (y == 0) ? 1 : general;

    const bool is_whole = real_floor(y) == y;
    const bool is_odd = is_whole & (2 * real_floor(y * (real)0.5) != y);
    const real power = is_odd ? real_copysign(magnitude, x) : magnitude;
    return (x < 0) & real_is_finite(x) & !is_whole ? (real)NAN : power;
}

/* ---- Angles ---- */

PORTABLE real less_quarter_turns(real x, real turns)
{
    return real_fma(-turns, HALF_PI_LAST, real_fma(-turns, HALF_PI_REST, real_fma(-turns, HALF_PI, x)));
}

/* Of what is left of an angle after a number of quarter turns, which is in the lowest bits of `quadrant`. */
typedef struct {
    real sine;
    real cosine;
    real_bits quadrant;
} angle_reduction;

/*
 * Past `large`, whole turns are taken off first, with an error far below the rounding of x itself. Where even
 * that leaves too much, neighbouring numbers are thousands of turns apart, and the angle is taken as 0.
 */
PORTABLE angle_reduction reduce_angle(real x)
{
    const real large = BY_PRECISION(0x1p16, 0x1p45);
    const real quarters_per_radian = (real)0x1.45f306dc9c883p-1;
    const real whole_turns = real_floor(x * (quarters_per_radian / 4));
    const real lessened = less_quarter_turns(x, real_abs(x) > large ? 4 * whole_turns : 0);
    const real angle = real_abs(lessened) <= large ? lessened : x * 0;

    const real rounded = real_fma(angle, quarters_per_radian, ROUNDER);
    const real r = less_quarter_turns(angle, rounded - ROUNDER);
    const real square = r * r;
    const angle_reduction reduced = {real_fma(r * square, sin_polynomial(square), r),
                                     real_fma(square, cos_polynomial(square), 1), bits_of_real(rounded)};
    return reduced;
}

/* A choice by a mask, since SSE2 and AVX2 have no quick way from a bit to a condition. */
PORTABLE real sine_in_quadrant(angle_reduction reduced, real_bits quadrant)
{
    const real_bits if_odd = 0 - (quadrant & 1);
    const real_bits size = (bits_of_real(reduced.cosine) & if_odd) | (bits_of_real(reduced.sine) & ~if_odd);
    return real_of_bits(size ^ (quadrant >> 1 << (8 * sizeof(real) - 1)));
}

PORTABLE real real_sin(real x)
{
    const angle_reduction reduced = reduce_angle(x);
    return sine_in_quadrant(reduced, reduced.quadrant);
}

PORTABLE real real_cos(real x)
{
    const angle_reduction reduced = reduce_angle(x);
    return sine_in_quadrant(reduced, reduced.quadrant + 1);
}

PORTABLE real real_tan(real x)
{
    const angle_reduction reduced = reduce_angle(x);
    return sine_in_quadrant(reduced, reduced.quadrant) / sine_in_quadrant(reduced, reduced.quadrant + 1);
}

PORTABLE real real_atan2(real y, real x)
{
    const real rise = real_abs(y);
    const real run = real_abs(x);
    const bool is_steep = rise > run;
    const real quotient = (is_steep ? run : rise) / (is_steep ? rise : run);
    const real if_equal = rise == 0 ? 0 : 1; /* for 0/0, and two infinities */
    const real r = rise == run ? if_equal : quotient;

    const real shallow = real_fma(r * r * r, atan_polynomial(r * r), r);
    const real acute = is_steep ? HALF_PI - (shallow - HALF_PI_REST) : shallow;
    const real obtuse = 2 * HALF_PI - (acute - 2 * HALF_PI_REST);
    return real_copysign(real_copysign(1, x) < 0 ? obtuse : acute, y);
}

PORTABLE real real_atan(real x)
{
    return real_atan2(x, 1);
}

PORTABLE real real_asin(real x)
{
    return real_atan2(x, real_sqrt(real_fma(-x, x, 1)));
}

PORTABLE real real_acos(real x)
{
    return real_atan2(real_sqrt(real_fma(-x, x, 1)), x);
}

/* ---- The error function ---- */

/* By the method of Shepherd and Laframboise (1981), for a size of 0 or more. */
PORTABLE real upper_tail(real size)
{
    const real a = at_most(size, BY_PRECISION(11, 28));
    const real_pair exponent = {-a * a, real_fma(-a, a, a * a)};
    return (1 + erfc_polynomial((a - 3) / (a + 3))) / real_fma(2, a, 1) * exp_of_pair(exponent);
}

PORTABLE real real_erf(real x)
{
    const real near = real_fma(x, erf_polynomial(x * x), x);
    const real far = real_copysign(1 - upper_tail(real_abs(x)), x);
    return real_abs(x) < 1 ? near : far;
}

PORTABLE real real_erfc(real x)
{
    const real tail = upper_tail(real_abs(x));
    const real near = 1 - real_fma(x, erf_polynomial(x * x), x);
    const real far = x < 0 ? 2 - tail : tail;
    return real_abs(x) < (real)0.25 ? near : far;
}
