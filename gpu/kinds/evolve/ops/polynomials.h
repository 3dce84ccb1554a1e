/*
 * The polynomials of elementary.h. Each interpolates the function named at the Chebyshev nodes of its range,
 * as mpmath's chebyfit does. One whose argument is `square` takes the square of the variable.
 */
#pragma once

#include "gpu/grid/real.h"

/* The coefficients begin with that of the highest power. */
PORTABLE real horner(real x, const real *coefficients, int count)
{
    real sum = coefficients[0];
    UNROLL
    for (int k = 1; k < count; k++) {
        sum = real_fma(sum, x, coefficients[k]);
    }
    return sum;
}

#define HORNER(x, coefficients) horner(x, coefficients, (int)(sizeof(coefficients) / sizeof(real)))

/* (exp(r) - 1 - r) / r^2, for |r| up to ln(2) / 2 */
PORTABLE real exp_polynomial(real r)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {0.0013926204F, 0.008363195F, 0.041666556F, 0.16666576F, 0.5F};
#else
    const real coefficients[] = {2.0914707069612355e-09,
                                 2.510524515390137e-08,
                                 2.7557273594799413e-07,
                                 2.755725533255441e-06,
                                 2.480158732558584e-05,
                                 0.00019841269874873975,
                                 0.0013888888888883737,
                                 0.00833333333332612,
                                 0.04166666666666667,
                                 0.1666666666666667,
                                 0.5};
#endif
    return HORNER(r, coefficients);
}

/* (2 atanh(s) - 2 s) / s^3, for |s| up to 0.172 */
PORTABLE real atanh_polynomial(real square)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {0.23330574F, 0.28550816F, 0.40000123F, 0.6666667F};
#else
    const real coefficients[] = {0.1308675766695207,  0.13268760562036724, 0.15386240172447838,
                                 0.18181795631498243, 0.22222222391794727, 0.28571428570803253,
                                 0.4000000000000088,  0.6666666666666666};
#endif
    return HORNER(square, coefficients);
}

/* (sin(r) - r) / r^3, for |r| up to a little over pi / 4 */
PORTABLE real sin_polynomial(real square)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {2.7243782e-06F, -0.00019840039F, 0.008333332F, -0.16666667F};
#else
    const real coefficients[] = {1.5915309183057952e-10,  -2.5051092308431318e-08, 2.7557315910939e-06,
                                 -0.00019841269836385435, 0.0083333333333307,      -0.16666666666666666};
#endif
    return HORNER(square, coefficients);
}

/* (cos(r) - 1) / r^2, likewise */
PORTABLE real cos_polynomial(real square)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {2.4457044e-05F, -0.0013887536F, 0.04166665F, -0.5F};
#else
    const real coefficients[] = {-1.1365942454032322e-11,
                                 2.0875851505773207e-09,
                                 -2.755731534181856e-07,
                                 2.4801587293040553e-05,
                                 -0.0013888888888879927,
                                 0.04166666666666663,
                                 -0.5};
#endif
    return HORNER(square, coefficients);
}

/* (atan(r) - r) / r^3, for |r| up to 1 */
PORTABLE real atan_polynomial(real square)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {-0.0023869972F, 0.013507771F, -0.03587154F, 0.06250169F, -0.0865688F,
                                 0.110337645F,   -0.14278568F, 0.1999974F,   -0.3333333F};
#else
    const real coefficients[] = {-1.1832505417555692e-05, 0.0001368724853148122, -0.0007518472526973822,
                                 0.002622977891906089,    -0.006575683344151699, 0.012756172907694298,
                                 -0.020238706986393514,   0.027567942297344678,  -0.033750132001619734,
                                 0.03872640214042632,     -0.04308119655330471,  0.04752086773576656,
                                 -0.05261265735709454,    0.05882074956371294,   -0.06666636435777692,
                                 0.07692305354678655,     -0.09090908969557403,  0.11111111107234799,
                                 -0.14285714285648404,    0.19999999999999554,   -0.3333333333333333};
#endif
    return HORNER(square, coefficients);
}

/* (sinh(r) - r) / r^3, for |r| up to 1 */
PORTABLE real sinh_polynomial(real square)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {2.8062802e-06F, 0.00019838102F, 0.008333339F, 0.16666667F};
#else
    const real coefficients[] = {7.746178593018827e-13,  1.6057679623801638e-10, 2.5052117695907823e-08,
                                 2.7557319191381816e-06, 0.00019841269841324198, 0.008333333333333299,
                                 0.16666666666666666};
#endif
    return HORNER(square, coefficients);
}

/* (erf(r) - r) / r, for |r| up to 1 */
PORTABLE real erf_polynomial(real square)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {7.875875e-05F, -0.00080168643F, 0.0051890872F, -0.026854211F,
                                 0.11283594F,   -0.37612626F,    0.12837917F};
#else
    const real coefficients[] = {-7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                                 1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                                 -0.0008548325975389692, 0.0052239776071164225,  -0.02686617064323777,
                                 0.11283791670945006,    -0.37612638903183543,   0.12837916709551256};
#endif
    return HORNER(square, coefficients);
}

/* (1 + 2 a) exp(a^2) erfc(a) - 1 in t = (a - 3) / (a + 3), for a from 0 until erfc(a) underflows */
PORTABLE real erfc_polynomial(real t)
{
#ifdef REAL_IS_SINGLE
    const real coefficients[] = {-0.00020591816F, 0.0021372016F, 0.0021757556F, -0.023982361F, 0.06838656F,
                                 -0.1192233F,     0.12963803F,   -0.047566056F, -0.13562089F,  0.2530081F};
#else
    const real coefficients[] = {
        -4.210104975119195e-09,  -8.500119502115306e-09, 3.29163439676632e-08,   9.186243026143847e-08,
        -1.311166137536459e-07,  -6.050048623933503e-07, 3.4899197889744293e-07, 3.463997532352904e-06,
        -7.275875746667183e-07,  -2.009663087595395e-05, 4.948147875576539e-06,  0.00012509815174864322,
        -0.00010515949033775975, -0.0007798320379611115, 0.001888690312003782,   0.002529391788270445,
        -0.02377051491423367,    0.06830802734580459,    -0.11927366341552853,   0.12964515870270552,
        -0.047562294353446374,   -0.1356211061245807,    0.25300805826972966};
#endif
    return HORNER(t, coefficients);
}
