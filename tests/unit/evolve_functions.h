/* The tests of evolve's functions, against the C library's in long double. It is included for each precision.
 */
#pragma once

#include "gpu/kinds/evolve/ops/arithmetic.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

enum {
    TRIALS = 20000
};

#define SPECIAL_VALUES                                                                                     \
    {                                                                                                      \
        0, (real)-0.0, 1, -1, 2, -2, 3, -3, 0.5F, -0.5F, 2.5F, -2.5F, 0x1.fffffep-2F, 1000, -1000, 1e-40F, \
            -1e-40F, INFINITY, -INFINITY, NAN                                                              \
    }

/* In units in the last place of the true value. */
static double error_of(real found, long double truth)
{
    const real rounded = (real)truth;
    if (!isfinite(rounded) || !isfinite(found)) {
        return found == rounded || (isnan(found) && isnan(rounded)) ? 0 : INFINITY;
    }
    const int exponent = (int)fmaxl(logbl(truth), 1 - EXPONENT_BIAS);
    return (double)ldexpl(fabsl(found - truth), FRACTION_BITS - exponent);
}

/* Of either sign. Half are spread evenly up to `largest`, and half over the exponents below it. */
static real argument(uint64_t trial, double largest)
{
    const double share = (double)(splitmix64(2 * trial) >> 11) * 0x1p-52 - 1;
    const int halvings =
        trial % 2 == 0 ? 0 : (int)(splitmix64(2 * trial + 1) % (uint64_t)(ilogb(largest) + 170));
    return (real)ldexp(share * largest, -halvings);
}

static void check_unary(const char *name, real (*function)(real), long double (*truth)(long double),
                        double largest, double allowed)
{
    const real special[] = SPECIAL_VALUES;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        const real x = trial < COUNT_OF(special) ? special[trial] : argument(trial, largest);
        const double error = error_of(function(x), truth(x));
        if (error > allowed) {
            cr_assert_fail("%s(%a) is %a, off by %g", name, (double)x, (double)function(x), error);
        }
    }
}

static void check_binary(const char *name, real (*function)(real, real),
                         long double (*truth)(long double, long double), const double largest[2],
                         double allowed)
{
    const real special[] = SPECIAL_VALUES;
    const uint64_t count = COUNT_OF(special);
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        const bool is_special = trial < count * count;
        const real a = is_special ? special[trial % count] : argument(trial, largest[0]);
        const real b = is_special ? special[trial / count] : argument(TRIALS + trial / 2, largest[1]);
        const double error = error_of(function(a, b), truth(a, b));
        if (error > allowed) {
            cr_assert_fail("%s(%a, %a) is %a, off by %g", name, (double)a, (double)b, (double)function(a, b),
                           error);
        }
    }
}

#define CHECK_UNARY(name, largest, allowed) check_unary(#name, real_##name, name##l, largest, allowed)

static long double python_mod(long double a, long double b)
{
    const long double left = fmodl(a, b);
    return left != 0 && (left < 0) != (b < 0) ? (real)left + (real)b : left;
}

static real flat_hypot(real a, real b)
{
    return real_hypot(a, b, 0);
}

static long double plain_hypot(long double a, long double b)
{
    return sqrtl(a * a + b * b);
}

static void check_accuracy(void)
{
    const double largest = BY_PRECISION(3e38, 1e308);
    const double overflowing = BY_PRECISION(120, 800);
    CHECK_UNARY(exp, overflowing, 1.5);
    CHECK_UNARY(sinh, overflowing, 3);
    CHECK_UNARY(sinh, 3, 3);
    CHECK_UNARY(cosh, overflowing, 3);
    CHECK_UNARY(tanh, 25, 3);
    CHECK_UNARY(log, largest, 1.5);
    CHECK_UNARY(log, 3, 1.5);
    CHECK_UNARY(log10, largest, 1);
    CHECK_UNARY(log10, 3, 1);
    CHECK_UNARY(sin, BY_PRECISION(6e4, 3e13), 2);
    CHECK_UNARY(cos, BY_PRECISION(6e4, 3e13), 2);
    CHECK_UNARY(tan, 100, 4);
    CHECK_UNARY(asin, 1.01, 4);
    CHECK_UNARY(acos, 1.01, 4);
    CHECK_UNARY(atan, 4, 3);
    CHECK_UNARY(atan, largest, 3);
    CHECK_UNARY(erf, 7, 2);
    CHECK_UNARY(erfc, 30, 4);
    CHECK_UNARY(erfc, 2, 4);
    CHECK_UNARY(round, 1e17, 0);
    check_binary("pow", real_power, powl, (double[]){4, 100}, 2);
    check_binary("pow", real_power, powl, (double[]){largest, 2}, 1);
    check_binary("atan2", real_atan2, atan2l, (double[]){10, 10}, 3);
    check_binary("mod", real_mod, python_mod, (double[]){1e9, 10}, 0);
    check_binary("hypot", flat_hypot, plain_hypot, (double[]){largest, largest}, 2);
}

static void check_exact_values(void)
{
    for (int base = -12; base <= 12; base++) {
        real power = 1;
        for (int exponent = 0; real_abs(power) < FIRST_WITHOUT_FRACTION && exponent < 60; exponent++) {
            cr_assert(real_power((real)base, (real)exponent) == power, "%d^%d", base, exponent);
            cr_assert(base != 10 || real_log10(power) == (real)exponent);
            power *= (real)base;
        }
    }
    cr_assert(real_exp(0) == 1 && real_cos(0) == 1 && real_log(1) == 0 && real_erfc(0) == 1);
    cr_assert(real_harmonic_mean(1e-30F, 1e-30F) == 1e-30F && real_harmonic_mean(0, 0) == 0);
}

/* Beyond the range of full accuracy, an angle is still right to far better than its own rounding. */
static void check_large_angles(void)
{
    for (uint64_t trial = 0; trial < TRIALS; trial += 2) {
        const real x = argument(trial, BY_PRECISION(1e11, 1e28));
        const real huge = argument(trial + 1, BY_PRECISION(3e38, 1e308));
        if (!(fabsl(real_sin(x) - sinl(x)) < 0.005) || !(real_abs(real_cos(huge)) <= 1)) {
            cr_assert_fail("sin(%a) or cos(%a)", (double)x, (double)huge);
        }
    }
}
