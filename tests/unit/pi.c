#include "gpu/device/philox.h"
#include "gpu/kinds/pi/marsaglia.h"
#include "tests/support/engine.h"
#include "tests/support/plain.h"

#include <inttypes.h>

static const char *const GENERATORS[] = {"philox", "cong", "shr3", "mwc", "kiss"};
static const char *const PRECISIONS[] = {"int32", "int64", "fp32", "fp64"};

/* From Random123's known answers. */
Test(pi, philox_gives_the_published_block_for_zeros)
{
    const uint32_t expected[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    uint32_t plain[4];
    plain_philox(0, 0, plain);
    cr_assert_arr_eq(plain, expected, sizeof expected);
    cr_assert_arr_eq(philox(0, 0).word, expected, sizeof expected);
}

static int64_t plain_philox_inside(pi_precision precision, uint64_t seed, int64_t samples)
{
    int64_t inside = 0;
    for (int64_t point = 0; point < samples; point++) {
        uint32_t words[4];
        plain_philox((uint64_t)point / 2, seed, words);
        inside += plain_is_inside(precision, words[point % 2 * 2], words[point % 2 * 2 + 1]);
    }
    return inside;
}

DEVICE_TEST(pi, philox_counts_as_the_plain_loop_does)
{
    for (int trial = 0; trial < 60; trial++) {
        const pi_precision precision = trial % 4;
        const int64_t samples = random_size(3000000);
        const int64_t seed = random_between(0, INT64_MAX - 1);
        const char *const spec =
            text_of("{'kind':'pi','precision':'%s','samples':%" PRId64 ",'seed':%" PRId64 "}",
                    PRECISIONS[precision], samples, seed);
        const json_t *const outcome = engine_run(spec, 10000);
        cr_assert_eq(integer_at(outcome, "result.inside"),
                     plain_philox_inside(precision, (uint64_t)seed, samples), "%s", spec);
    }
}

DEVICE_TEST(pi, every_marsaglia_lane_counts_as_the_plain_loop_does)
{
    /* Zero and the multiples of the moduli are fixed points, and the last seeds wrap around. */
    static const uint32_t AWKWARD[] = {0, 0x9068FFFF, 0x464FFFFF, 0x8C9FFFFE, 0xFFFFFFFE};
    for (int trial = 0; trial < 96; trial++) {
        const pi_generator generator = 1 + trial % 4;
        const pi_precision precision = trial / 4 % 4;
        const int64_t lanes = random_size(3000);
        const int64_t samples = random_size(5000000);
        const uint32_t w =
            trial % 3 == 0 ? AWKWARD[random_between(0, 4)] : (uint32_t)random_between(0, UINT32_MAX);
        const uint32_t z =
            trial % 3 == 0 ? AWKWARD[random_between(0, 4)] : (uint32_t)random_between(0, UINT32_MAX);
        const char *const spec =
            text_of("{'kind':'pi','generator':'%s','precision':'%s','samples':%" PRId64 ",'lanes':%" PRId64
                    ",'seed_w':%u,'seed_z':%u,'files':['lanes.csv']}",
                    GENERATORS[generator], PRECISIONS[precision], samples, lanes, w, z);
        const json_t *const outcome = engine_run(spec, 10000);

        const int64_t points = (samples + lanes - 1) / lanes;
        const char *line = strchr(engine_file("lanes.csv").bytes, '\n') + 1;
        uint64_t total = 0;
        for (uint32_t lane = 0; lane < lanes; lane++) {
            const uint64_t inside =
                plain_lane_inside(generator, precision, w + lane, z + lane, (uint64_t)points);
            char expected[64];
            const size_t length =
                (size_t)snprintf(expected, sizeof expected, "%u,%" PRIu64 "\n", lane, inside);
            cr_assert(strncmp(line, expected, length) == 0, "lane %u of %s", lane, spec);
            line += length;
            total += inside;
        }
        assert_text(line, "");
        assert_count(integer_at(outcome, "result.inside"), total);
        assert_count(integer_at(outcome, "result.samples"), points * lanes);
    }
}

/* With the test above for short jumps, this holds every long one to the plain loop too. */
Test(pi, two_jumps_land_where_their_sum_does)
{
    marsaglia_jump jumps[MARSAGLIA_JUMPS];
    marsaglia_fill_jumps(jumps);
    for (int trial = 0; trial < 2000; trial++) {
        const uint32_t seed = (uint32_t)random_between(0, UINT32_MAX);
        const marsaglia_state start = {seed, ~seed, seed * 3, seed * 5};
        const uint64_t first = (uint64_t)random_size(INT64_C(1) << 61);
        const uint64_t second = (uint64_t)random_size(INT64_C(1) << 61);
        const marsaglia_state twice = marsaglia_skip(marsaglia_skip(start, jumps, first), jumps, second);
        const marsaglia_state once = marsaglia_skip(start, jumps, first + second);
        cr_assert_arr_eq(&twice, &once, sizeof once, "%" PRIu64 " + %" PRIu64, first, second);
    }
}

Test(pi, a_job_of_many_slices_is_the_same_on_gpu_and_cpu)
{
    engine_open(BACKEND_CUDA);
    for (int generator = 0; generator < 5; generator++) {
        const char *const spec =
            text_of("{'kind':'pi','generator':'%s','precision':'fp32','samples':5000000011,%s}",
                    GENERATORS[generator], generator == 0 ? "'seed':1" : "'lanes':7");
        assert_same_json(at(engine_run(spec, 1000), "result"), at(engine_run_on_cpu(spec), "result"));
    }
}

Test(pi, warns_when_the_error_bar_would_mislead)
{
    engine_open(BACKEND_CPU);
    assert_json(at(engine_run("{'kind':'pi','samples':1e6,'precision':'int32'}", 0), "warnings"), "[]");
    const json_t *const coarse =
        engine_run("{'kind':'pi','samples':2e8,'generator':'cong','precision':'int32'}", 0);
    assert_text(string_at(coarse, "warnings.0.code"), "lattice_bias");
    const json_t *const repeating = engine_run("{'kind':'pi','samples':7e7,'generator':'shr3'}", 0);
    assert_text(string_at(repeating, "warnings.0.code"), "period");
}
