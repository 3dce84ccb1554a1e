/*
 * The CPU back end of `pi`. A core vectorises over a batch of Marsaglia segments, one to an element, or over
 * the Philox blocks of one segment.
 */
#include "gpu/device/philox_columns.h"
#include "gpu/kinds/pi/backend.h"

typedef struct {
    pi_segment segments[PI_CPU_BATCH];
    uint32_t outside[PI_CPU_BATCH];
    int count;
} batch;

/* A segment never crosses a multiple of 2^32 blocks, so the high half of its counters is a constant. */
PORTABLE uint32_t draw_philox_blocks(pi_precision precision, const philox_keys *keys, uint64_t first,
                                     int count)
{
    uint32_t words[4][PHILOX_COLUMN_BLOCKS];
    for (uint32_t i = 0; i < PHILOX_COLUMN_BLOCKS; i++) {
        words[0][i] = (uint32_t)first + i;
        words[1][i] = (uint32_t)(first >> 32);
        words[2][i] = 0;
        words[3][i] = 0;
    }
    philox_of_columns(words, count, keys, PHILOX_ROUNDS);
    uint32_t outside = 0;
#pragma omp simd reduction(+ : outside)
    for (int i = 0; i < count; i++) {
        outside += pi_is_outside(PI_PHILOX, precision, words[0][i], words[1][i]) +
                   pi_is_outside(PI_PHILOX, precision, words[2][i], words[3][i]);
    }
    return outside;
}

PORTABLE void draw_philox(pi_precision precision, const pi_plan *plan, batch *work)
{
    const philox_keys keys = philox_keys_of(plan->seed);
    for (int k = 0; k < work->count; k++) {
        const pi_segment segment = work->segments[k];
        const uint32_t blocks = segment.points / 2;
        work->outside[k] = pi_philox_odd_outside(precision, plan->seed, segment);
        for (uint32_t done = 0; done < blocks; done += PHILOX_COLUMN_BLOCKS) {
            work->outside[k] += draw_philox_blocks(precision, &keys, segment.first_point / 2 + done,
                                                   (int)lesser(PHILOX_COLUMN_BLOCKS, blocks - done));
        }
    }
}

PORTABLE void draw_marsaglia(pi_generator generator, pi_precision precision, const pi_plan *plan, batch *work)
{
    uint32_t cong[PI_CPU_BATCH] = {0};
    uint32_t shr3[PI_CPU_BATCH] = {0};
    uint32_t mwc_z[PI_CPU_BATCH] = {0};
    uint32_t mwc_w[PI_CPU_BATCH] = {0};
    uint32_t outside[PI_CPU_BATCH] = {0};
    for (int k = 0; k < work->count; k++) {
        const marsaglia_state start = pi_marsaglia_start(plan, work->segments[k]);
        cong[k] = start.cong;
        shr3[k] = start.shr3;
        mwc_z[k] = start.mwc_z;
        mwc_w[k] = start.mwc_w;
    }

    /*
     * Short segments come last, so run the whole batch to the end of each, from the last, and read its count.
     */
    uint32_t point = 0;
    for (int ending = work->count - 1; ending >= 0; ending--) {
        for (; point < work->segments[ending].points; point++) {
            for (int k = 0; k < PI_CPU_BATCH; k++) {
                marsaglia_state state = {cong[k], shr3[k], mwc_z[k], mwc_w[k]};
                outside[k] += pi_marsaglia_outside(generator, precision, &state);
                cong[k] = state.cong;
                shr3[k] = state.shr3;
                mwc_z[k] = state.mwc_z;
                mwc_w[k] = state.mwc_w;
            }
        }
        work->outside[ending] = outside[ending];
    }
}

/* The two switches make the variant a constant, so that each gets a loop of its own. */
PORTABLE void draw_in_precision(pi_precision precision, const pi_plan *plan, batch *work)
{
    switch (plan->generator) {
    case PI_PHILOX:
        draw_philox(precision, plan, work);
        break;
    case PI_CONG:
        draw_marsaglia(PI_CONG, precision, plan, work);
        break;
    case PI_SHR3:
        draw_marsaglia(PI_SHR3, precision, plan, work);
        break;
    case PI_MWC:
        draw_marsaglia(PI_MWC, precision, plan, work);
        break;
    case PI_KISS:
        draw_marsaglia(PI_KISS, precision, plan, work);
        break;
    }
}

VECTORISED static void draw(const pi_plan *plan, batch *work)
{
    switch (plan->precision) {
    case PI_INT32:
        draw_in_precision(PI_INT32, plan, work);
        break;
    case PI_INT64:
        draw_in_precision(PI_INT64, plan, work);
        break;
    case PI_FP32:
        draw_in_precision(PI_FP32, plan, work);
        break;
    case PI_FP64:
        draw_in_precision(PI_FP64, plan, work);
        break;
    }
}

static uint64_t count_batch(const pi_plan *plan, uint64_t first, int count)
{
    batch work = {.count = count};
    for (int k = 0; k < count; k++) {
        work.segments[k] = pi_segment_at(plan, first + (uint64_t)k);
    }
    draw(plan, &work);

    uint64_t total = 0;
    for (int k = 0; k < count; k++) {
        const uint32_t inside = work.segments[k].points - work.outside[k];
        total += inside;
        if (plan->inside_by_lane != NULL) {
#pragma omp atomic
            plan->inside_by_lane[work.segments[k].lane] += inside;
        }
    }
    return total;
}

void pi_count_on_cpu(device_stream *stream, const pi_plan *plan, uint64_t first, uint64_t count)
{
    uint64_t inside = 0;
#pragma omp parallel for num_threads(stream->processors) schedule(guided) reduction(+ : inside)
    for (uint64_t done = 0; done < count; done += PI_CPU_BATCH) {
        inside += count_batch(plan, first + done, (int)lesser(PI_CPU_BATCH, (int64_t)(count - done)));
    }
    *plan->inside += inside;
}
