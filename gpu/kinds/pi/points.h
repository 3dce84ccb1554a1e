/*
 * How a `pi` job is cut into segments, and the test of one point.
 *
 * Every lane (Philox has one) is cut into segments of equal length, the last perhaps shorter. Segments
 * are numbered across the lanes first, and any of them can be started directly, so a thread or a vector
 * element takes one and the count does not depend on how the work was shared out.
 */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/kinds/pi/marsaglia.h"

typedef struct {
    pi_generator generator;
    pi_precision precision;
    uint64_t seed;
    uint32_t seed_w;
    uint32_t seed_z;
    uint32_t lanes;
    uint64_t lane_points;
    uint32_t segment_points; /* a power of two, 2 or more */

    /* In the memory of the device that runs the job. */
    marsaglia_jump *jumps;
    uint64_t *inside;
    uint64_t *inside_by_lane; /* NULL unless wanted */
} pi_plan;

typedef struct {
    uint32_t lane;
    uint32_t points;
    uint64_t first_point;
} pi_segment;

PORTABLE pi_segment pi_segment_at(const pi_plan *plan, uint64_t index)
{
    pi_segment segment;
    segment.lane = (uint32_t)(index % plan->lanes);
    segment.first_point = index / plan->lanes * plan->segment_points;
    segment.points =
        (uint32_t)lesser(plan->segment_points, (int64_t)(plan->lane_points - segment.first_point));
    return segment;
}

PORTABLE marsaglia_state pi_marsaglia_start(const pi_plan *plan, pi_segment segment)
{
    const uint32_t z = plan->seed_z + segment.lane;
    const uint32_t w = plan->seed_w + segment.lane;
    const marsaglia_state seeded = {z, w, z, w};
    return marsaglia_skip(seeded, plan->jumps, segment.first_point);
}

/* Whether a sum of squares has reached 2^64, read off its exponent, which is quicker than comparing. */
PORTABLE uint32_t float_is_outside(float squares)
{
    return (bits_of_float(squares) + (0x80000000U - 0x5F800000U)) >> 31;
}

PORTABLE uint32_t double_is_outside(double squares)
{
    return ((uint32_t)(bits_of_double(squares) >> 32) + (0x80000000U - 0x43F00000U)) >> 31;
}

/* Converts by the 2^52 trick. A GPU's conversion pipe is slow, and `cong` is quick enough to saturate it. */
PORTABLE double double_by_subtraction(uint32_t word)
{
#ifdef __CUDA_ARCH__
    return __hiloint2double(0x43300000, (int)word) - 0x1p52;
#else
    return word;
#endif
}

/*
 * 1 if the point is outside the quarter circle, else 0. The floating-point tests leave out the scaling
 * by 2^-32, which changes no rounding, and rely on the build's ban on fused multiply-adds.
 */
PORTABLE uint32_t pi_is_outside(pi_generator generator, pi_precision precision, uint32_t a, uint32_t b)
{
    switch (precision) {
    case PI_INT32:
        return ((a >> 17) * (a >> 17) + (b >> 17) * (b >> 17)) >> 30;
    case PI_INT64:
        return (uint32_t)(((uint64_t)(a >> 1) * (a >> 1) + (uint64_t)(b >> 1) * (b >> 1)) >> 62);
    case PI_FP32:
        return float_is_outside((float)a * (float)a + (float)b * (float)b);
    default: {
        const double second = generator == PI_CONG ? double_by_subtraction(b) : (double)b;
        return double_is_outside((double)a * a + second * second);
    }
    }
}

PORTABLE uint32_t pi_marsaglia_outside(pi_generator generator, pi_precision precision, marsaglia_state *state)
{
    const uint32_t a = marsaglia_next(generator, state);
    const uint32_t b = marsaglia_next(generator, state);
    return pi_is_outside(generator, precision, a, b);
}

/* The last point of an odd count, which has half a block to itself. */
PORTABLE uint32_t pi_philox_odd_outside(pi_precision precision, uint64_t seed, pi_segment segment)
{
    if (segment.points % 2 == 0) {
        return 0;
    }
    const philox_block block = philox((segment.first_point + segment.points) / 2, seed);
    return pi_is_outside(PI_PHILOX, precision, block.word[0], block.word[1]);
}

/* A segment never crosses a multiple of 2^32 blocks, so the high half of its counters is a constant. */
PORTABLE uint32_t pi_philox_pair_outside(pi_precision precision, uint64_t seed, pi_segment segment,
                                         uint32_t pair)
{
    const uint64_t first_block = segment.first_point / 2;
    const uint64_t counter = first_block >> 32 << 32 | ((uint32_t)first_block + pair);
    const philox_block block = philox(counter, seed);
    return pi_is_outside(PI_PHILOX, precision, block.word[0], block.word[1]) +
           pi_is_outside(PI_PHILOX, precision, block.word[2], block.word[3]);
}
