/*
 * A thread jumps ahead to the start of its segment and draws it in registers, or does so for several short
 * ones. A warp adds to the total once.
 *
 * Invariant: a point depends only on its lane and its number, and counts are integers, so the result does not
 * depend on the segments' length.
 */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/pi/backend.h"

namespace
{

/* A thread takes several short lanes, or the additions to the total would take longer than the points. */
constexpr int MIN_THREAD_POINTS = 64;

template <pi_generator GENERATOR, pi_precision PRECISION>
__device__ uint32_t count_outside(const pi_plan &plan, pi_segment segment)
{
    uint32_t outside = 0;
    if constexpr (GENERATOR == PI_PHILOX) {
#pragma unroll 8
        for (uint32_t pair = 0; pair < segment.points / 2; pair++) {
            outside += pi_philox_pair_outside(PRECISION, plan.seed, segment, pair);
        }
        outside += pi_philox_odd_outside(PRECISION, plan.seed, segment);
    } else {
        marsaglia_state state = pi_marsaglia_start(&plan, segment);
#pragma unroll 32
        for (uint32_t point = 0; point < segment.points; point++) {
            outside += pi_marsaglia_outside(GENERATOR, PRECISION, &state);
        }
    }
    return outside;
}

template <pi_generator GENERATOR, pi_precision PRECISION>
__global__ void count_segments(const pi_plan plan, uint64_t first, int64_t count)
{
    uint32_t inside = 0;
    for (int64_t index = thread_index(); index < count; index += thread_count()) {
        const pi_segment segment = pi_segment_at(&plan, first + index);
        const uint32_t own = segment.points - count_outside<GENERATOR, PRECISION>(plan, segment);
        if (plan.inside_by_lane != nullptr) {
            atomicAdd((unsigned long long *)&plan.inside_by_lane[segment.lane], own);
        }
        inside += own;
    }
    warp_add(plan.inside, inside);
}

using kernel = void (*)(pi_plan, uint64_t, int64_t);

template <pi_generator GENERATOR>
const kernel BY_PRECISION[] = {count_segments<GENERATOR, PI_INT32>, count_segments<GENERATOR, PI_INT64>,
                               count_segments<GENERATOR, PI_FP32>, count_segments<GENERATOR, PI_FP64>};

const kernel *const KERNELS[] = {BY_PRECISION<PI_PHILOX>, BY_PRECISION<PI_CONG>, BY_PRECISION<PI_SHR3>,
                                 BY_PRECISION<PI_MWC>, BY_PRECISION<PI_KISS>};

} // namespace

void pi_count_on_cuda(device_stream *stream, const pi_plan *plan, uint64_t first, uint64_t count)
{
    const int64_t segments_each = divide_up(MIN_THREAD_POINTS, (int64_t)plan->lane_points);
    const unsigned blocks = (unsigned)divide_up((int64_t)count, BLOCK_THREADS * segments_each);
    KERNELS[plan->generator][plan->precision]<<<blocks, BLOCK_THREADS, 0, stream->cuda>>>(*plan, first,
                                                                                          (int64_t)count);
    check_launch(stream);
}
