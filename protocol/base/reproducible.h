/*
 * Elementary functions that give the same bits on every host. The C library's differ in the last place
 * between versions and processors, which would be enough to change a simulation's course; SLEEF's "cinz"
 * versions use nothing but IEEE operations. A GPU has its own, which agree with these to rounding.
 */
#pragma once

#include <math.h>

#ifdef __CUDACC__
#define REPRODUCIBLE(function) function
#define REPRODUCIBLE_ERFC erfc
#else
#define REPRODUCIBLE(function) Sleef_cinz_##function##d1_u10purec
#define REPRODUCIBLE_ERFC Sleef_cinz_erfcd1_u15purec /* it has no u10 version */

/* Declared here, because <sleef.h> includes every x86 intrinsic and is slow to compile. */
double REPRODUCIBLE(acos)(double x);
double REPRODUCIBLE(asin)(double x);
double REPRODUCIBLE(atan)(double x);
double REPRODUCIBLE(atan2)(double y, double x);
double REPRODUCIBLE(cos)(double x);
double REPRODUCIBLE(cosh)(double x);
double REPRODUCIBLE(erf)(double x);
double REPRODUCIBLE(exp)(double x);
double REPRODUCIBLE(expm1)(double x);
double REPRODUCIBLE(lgamma)(double x);
double REPRODUCIBLE(log)(double x);
double REPRODUCIBLE(log10)(double x);
double REPRODUCIBLE(log1p)(double x);
double REPRODUCIBLE(pow)(double x, double y);
double REPRODUCIBLE(sin)(double x);
double REPRODUCIBLE(sinh)(double x);
double REPRODUCIBLE(tan)(double x);
double REPRODUCIBLE(tanh)(double x);
double Sleef_cinz_erfcd1_u15purec(double x);
#endif
