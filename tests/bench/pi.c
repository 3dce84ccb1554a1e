#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/bench/baselines.h"
#include "tests/bench/report.h"

#include <math.h>

static const char *const GENERATORS[] = {"philox", "cong", "shr3", "mwc", "kiss"};
static const char *const PRECISIONS[] = {"int32", "int64", "fp32", "fp64"};

enum {
    RUNS = 3,
    CPU_LANES = 1024,
    CPU_LANE_POINTS = 100000
};

static json_t *run_marsaglia(pi_generator generator, pi_precision precision, double samples, int lanes,
                             int runs)
{
    return best_run(text_of("'kind':'pi','generator':'%s','precision':'%s','samples':%.0f,'lanes':%d",
                            GENERATORS[generator], PRECISIONS[precision], samples, lanes),
                    runs);
}

/* Each case has a constant variant, as a program for that variant alone would. */
PLAIN uint64_t scalar_lane(pi_generator generator, pi_precision precision, uint32_t lane, uint64_t points)
{
    const uint32_t w = DEFAULT_SEED_W + lane;
    const uint32_t z = DEFAULT_SEED_Z + lane;
    switch (precision) {
    case PI_INT32:
        return plain_lane_inside(generator, PI_INT32, w, z, points);
    case PI_INT64:
        return plain_lane_inside(generator, PI_INT64, w, z, points);
    case PI_FP32:
        return plain_lane_inside(generator, PI_FP32, w, z, points);
    default:
        return plain_lane_inside(generator, PI_FP64, w, z, points);
    }
}

static baseline scalar_loop(pi_generator generator, pi_precision precision, uint32_t lanes, uint64_t points)
{
    baseline result = {-clock_seconds(), 0};
    for (uint32_t lane = 0; lane < lanes; lane++) {
        switch (generator) {
        case PI_CONG:
            result.answer += scalar_lane(PI_CONG, precision, lane, points);
            break;
        case PI_SHR3:
            result.answer += scalar_lane(PI_SHR3, precision, lane, points);
            break;
        case PI_MWC:
            result.answer += scalar_lane(PI_MWC, precision, lane, points);
            break;
        default:
            result.answer += scalar_lane(PI_KISS, precision, lane, points);
        }
    }
    result.seconds += clock_seconds();
    return result;
}

static bool counts(const json_t *job, baseline expected)
{
    return (uint64_t)integer_at(job, "result.inside") == expected.answer;
}

static baseline faster(baseline one, baseline other)
{
    return one.seconds < other.seconds ? one : other;
}

void bench_pi_on_cpu(void)
{
    const double samples = (double)CPU_LANES * CPU_LANE_POINTS;
    for (pi_generator generator = PI_CONG; generator <= PI_KISS; generator++) {
        for (pi_precision precision = PI_INT32; precision <= PI_FP64; precision++) {
            const baseline scalar = faster(scalar_loop(generator, precision, CPU_LANES, CPU_LANE_POINTS),
                                           scalar_loop(generator, precision, CPU_LANES, CPU_LANE_POINTS));
            const json_t *const job = run_marsaglia(generator, precision, samples, CPU_LANES, RUNS);
            const double rate = samples / scalar.seconds;
            report_row((row){text_of("%s %s", GENERATORS[generator], PRECISIONS[precision]), "samples/s",
                             number_at(job, "work.per_second"), "a scalar loop", rate, 3 * rate,
                             .answer_is_right = counts(job, scalar)});
        }
    }
}

#ifdef GPUSIM_CUDA

static const double SAMPLES = 1e11;

static void bench_philox(pi_precision precision)
{
    const baseline curand = faster(baseline_curand(precision, (uint64_t)SAMPLES, 1),
                                   baseline_curand(precision, (uint64_t)SAMPLES, 1));
    const json_t *const job = best_run(
        text_of("'kind':'pi','precision':'%s','samples':%.0f,'seed':1", PRECISIONS[precision], SAMPLES),
        RUNS);
    const double rate = SAMPLES / curand.seconds;
    report_row((row){text_of("philox %s", PRECISIONS[precision]), "samples/s",
                     number_at(job, "work.per_second"), "cuRAND", rate, 1.1 * rate,
                     .answer_is_right = counts(job, curand)});
}

/* A few lanes would take the baseline minutes, so a short job is checked exactly, the long one loosely. */
static bool few_lanes_are_right(pi_generator generator, pi_precision precision, int lanes, const json_t *job)
{
    const uint64_t points = (1 << 24) / (uint64_t)lanes;
    return fabs(number_at(job, "result.deviation")) < 0.01 &&
           counts(run_marsaglia(generator, precision, 1 << 24, lanes, 1),
                  scalar_loop(generator, precision, (uint32_t)lanes, points));
}

static void bench_marsaglia(pi_generator generator, pi_precision precision)
{
    static const int LANES[] = {1024, 1, 1000000};
    const uint64_t points = (uint64_t)(SAMPLES / 1e6);
    const baseline plain = baseline_thread_a_lane(generator, precision, 1000000, points);
    const double rate = SAMPLES / plain.seconds;
    for (size_t i = 0; i < COUNT_OF(LANES); i++) {
        const json_t *const job = run_marsaglia(generator, precision, SAMPLES, LANES[i], i == 0 ? 2 : 1);
        const bool right = LANES[i] == 1000000 ? counts(job, plain)
                                               : few_lanes_are_right(generator, precision, LANES[i], job);
        report_row((row){text_of("%s %s, lanes %d", GENERATORS[generator], PRECISIONS[precision], LANES[i]),
                         "samples/s", number_at(job, "work.per_second"), "a thread for each of 1e6 lanes",
                         rate, 0.9 * rate, .answer_is_right = right});
    }
}

void bench_pi_on_gpu(void)
{
    bench_philox(PI_FP32);
    bench_philox(PI_INT64);
    for (pi_generator generator = PI_CONG; generator <= PI_KISS; generator++) {
        for (pi_precision precision = PI_INT32; precision <= PI_FP64; precision++) {
            bench_marsaglia(generator, precision);
        }
    }
}

#endif
