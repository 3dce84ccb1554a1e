/*
 * Elementary functions that give the same bits on every host. The C library's differ in the last place
 * between versions and processors, which would be enough to change a simulation's course; SLEEF's "cinz"
 * versions use nothing but IEEE operations. A GPU has its own, which agree with these to rounding.
 */
#pragma once

#include <math.h>

#ifdef __CUDACC__
#define REPRODUCIBLE(function) function
#else
#include <sleef.h>
#define REPRODUCIBLE(function) Sleef_cinz_##function##d1_u10purec
#endif
