/* The benchmark's Gray-Scott problem: a periodic square or cube with cells of side 1, by Euler's method. */
#pragma once

#include "protocol/base/portable.h"
#include "tests/bench/baselines.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A format, for more constants. A 2-D box has no index k, so there it needs one of that name. */
#define GRAY_SCOTT_FIELDS                                                                            \
    "'dt':0.5,'constants':{'F':0.04,'K':0.06%s},'fields':{"                                          \
    "'u':{'initial':'1 - mod(7*i + 13*j + 3*k, 17)/64','rate':'0.16*laplace(u) - u*v^2 + F*(1-u)'}," \
    "'v':{'initial':'0.5*(mod(i, 40) < 12 and mod(j, 33) < 10 and mod(k, 29) < 14)',"                \
    "'rate':'0.08*laplace(v) + u*v^2 - (F+K)*v'}}"

PORTABLE float gray_scott_initial_u(int i, int j, int k)
{
    return 1 - (float)((7 * i + 13 * j + 3 * k) % 17) / 64;
}

PORTABLE float gray_scott_initial_v(int i, int j, int k)
{
    return i % 40 < 12 && j % 33 < 10 && k % 29 < 14 ? 0.5F : 0;
}

/* In the precision of `type`. */
#define GRAY_SCOTT_NEXT_U(type, u, v, laplacian) \
    ((u) + (type)0.5 * ((type)0.16 * (laplacian) - (u) * (v) * (v) + (type)0.04 * (1 - (u))))
#define GRAY_SCOTT_NEXT_V(type, u, v, laplacian) \
    ((v) + (type)0.5 * ((type)0.08 * (laplacian) + (u) * (v) * (v) - (type)0.1 * (v)))

/* A thread a cell and a launch a step. The `stddev` is v's. */
field_baseline baseline_launch_a_step(plain_box box, int steps);

#ifdef __cplusplus
}
#endif
