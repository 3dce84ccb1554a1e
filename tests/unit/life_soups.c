/* Many soups in one job: each row against the plain loop, or against the soup's own job. */
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "tests/unit/launches.h"
#include "tests/unit/plain_fate.h"

#include <inttypes.h>

typedef plain_fate fate_source(soup_job job, uint64_t seed);

static plain_fate fate_of_own_job(soup_job job, uint64_t seed)
{
    const json_t *const result =
        at(engine_run(text_of("{%s,'files':[]}", members_of(job, seed)), 0), "result");
    return (plain_fate){(int)integer_at(result, "generations"), (int)integer_at(result, "population"),
                        strtoull(string_at(result, "checksum"), NULL, 16),
                        (int)json_integer_value(json_object_get(result, "lifespan")),
                        (int)json_integer_value(json_object_get(result, "period"))};
}

static const char *row_of(soup_job job, uint64_t seed, plain_fate fate)
{
    const char *const ending = fate.period != 0    ? text_of(",%d,%d", fate.lifespan, fate.period)
                               : job.until != NULL ? ",,"
                                                   : "";
    return text_of("%" PRIu64 ",%d,%d,%016" PRIx64 "%s\n", seed, fate.generations, fate.population,
                   fate.checksum, ending);
}

/* Returns how many settled. */
static int check_soups(soup_job job, uint64_t seed, int soups, fate_source *fate_of)
{
    const char *const spec = text_of("{%s,'soups':%d}", members_of(job, seed), soups);
    const json_t *const result = at(engine_run(spec, 100 * (int64_t)soups), "result");
    const char *rest = strchr(engine_file("soups.csv").bytes, '\n') + 1;
    uint64_t checksum = 0;
    double population = 0;
    double lifespans = 0;
    int settled = 0;
    const char *longest = "null";
    for (int k = 0, record = -1; k < soups; k++) {
        const plain_fate fate = fate_of(job, seed + (uint64_t)k);
        const char *const row = row_of(job, seed + (uint64_t)k, fate);
        cr_assert(strncmp(rest, row, strlen(row)) == 0, "%s: %.60s, not %s", spec, rest, row);
        rest += strlen(row);
        checksum += fate.checksum;
        population += fate.population;
        lifespans += fate.lifespan;
        settled += fate.period != 0;
        if (fate.period != 0 && fate.lifespan > record) {
            record = fate.lifespan;
            const uint64_t own = seed + (uint64_t)k;
            longest = text_of(own > INT64_MAX ? "{'seed':'%" PRIu64 "','lifespan':%d}"
                                              : "{'seed':%" PRIu64 ",'lifespan':%d}",
                              own, record);
        }
    }
    assert_text(rest, "");
    assert_text(string_at(result, "checksum"), text_of("%016" PRIx64, checksum));
    cr_assert(number_at(result, "mean_population") == population / soups);
    if (job.until != NULL) {
        assert_count(integer_at(result, "settled"), settled);
        assert_json(at(result, "longest"), longest);
        cr_assert(settled > 0 ? number_at(result, "mean_lifespan") == lifespans / settled
                              : json_is_null(at(result, "mean_lifespan")));
    }
    return settled;
}

/* Without `until`, with repeat and with steady, in turn. */
static soup_job job_for(int trial, const char *rule, int64_t width, int64_t height, int64_t generations)
{
    static const char *const CONDITIONS[] = {NULL, "repeat", "steady"};
    return (soup_job){rule,
                      (int)width,
                      (int)height,
                      random_between(0, 1),
                      (int)generations,
                      CONDITIONS[trial % 3],
                      trial % 3 == 2 ? (int)random_between(4, 40) : 0};
}

DEVICE_TEST(life_soups, small_ones_of_any_rule_end_as_the_plain_loop_says)
{
    record_launches();
    int settled = 0;
    for (int trial = 0; trial < 90; trial++) {
        const soup_job job =
            job_for(trial, any_rule(), random_size(12), random_size(12), random_between(0, 120));
        settled += check_soups(job, trial % 5 == 0 ? UINT64_MAX - 3 : (uint64_t)trial, 7, plain_fate_of);
    }
    cr_assert(settled > 200, "%d", settled);
    assert_launched("life/soups/stacked");
    assert_launched("life/soups/banded");
    assert_launched("life/soups/shared");
}

DEVICE_TEST(life_soups, each_size_up_to_256_gives_the_rows_of_single_jobs)
{
    record_launches();
    int settled = 0;
    for (int trial = 0; trial < 72; trial++) {
        const int64_t side = 32 << trial / 3 % 4;
        const bool is_whole = trial < 24;
        soup_job job = job_for(trial, trial / 12 % 2 ? "B5678/S45678" : "B3/S23",
                               is_whole ? side : side - random_size(side / 2) + 1,
                               is_whole ? side : side - random_size(side - 1) + 1, random_between(40, 90));
        job.torus |= is_whole;
        settled += check_soups(job, (uint64_t)trial, 4, fate_of_own_job);
    }
    cr_assert(settled > 60, "%d", settled);
    assert_launched("life/soups/whole");
    assert_launched("life/soups/stacked");
    assert_launched("life/soups/banded");
}

/* More than a warp stacks, so that its slots are at different stages and the last warp is not full. */
DEVICE_TEST(life_soups, those_that_share_a_warp_end_each_at_its_own_time)
{
    for (int trial = 0; trial < 12; trial++) {
        const soup_job job = job_for(trial, trial < 9 ? "B3/S23" : "B36/S23",
                                     trial % 4 == 0 ? 33 : random_between(7, 16), random_between(6, 16), 150);
        check_soups(job, (uint64_t)trial, 19, plain_fate_of);
    }
}

DEVICE_TEST(life_soups, wider_ones_of_any_rule_do_too)
{
    for (int trial = 0; trial < 8 * RULE_FAMILIES; trial++) {
        const char *const rule = random_rule((rule_family)(trial / 8), random_states(),
                                             trial % 8 == 0 ? 50 : (int)random_size(50));
        const int64_t width = 32 * random_between(1, 9) + random_between(-1, 1);
        check_soups(job_for(trial, rule, width, random_size(70), random_between(1, 6)), 5, 2,
                    fate_of_own_job);
    }
}

DEVICE_TEST(life_soups, large_ones_do_too_side_by_side_or_in_turn)
{
    record_launches();
    if (engine_is_gpu()) {
        check_soups((soup_job){"345/2/4", 1000, 1000, true, .generations = 3}, 1, 63, fate_of_own_job);
        assert_launched("life/soups/banded/global");
        check_soups(job_for(1, "B5678/S45678", 1000, 1000, 150), 1, 63, fate_of_own_job);
        check_soups(job_for(2, "B5678/S45678", 520, 300, 150), 1, 11, fate_of_own_job);
    }
    check_soups((soup_job){"345/2/5", 1000, 530, true, .generations = 3}, 1, 34, fate_of_own_job);
    assert_launched("life/soups/global");
    for (int trial = 0; trial < 3; trial++) {
        const int settled =
            check_soups(job_for(trial, "B5678/S45678", 1100, 300, 150), 9, 3, fate_of_own_job);
        assert_count(settled, trial > 0 ? 3 : 0);
    }
}

DEVICE_TEST(life_soups, the_last_generation_allowed_may_be_the_one_that_settles)
{
    for (int trial = 1; trial < 30; trial += trial % 3) {
        soup_job job = job_for(trial, "B3/S23", 9, 8, 400);
        job.generations = plain_fate_of(job, (uint64_t)trial).generations;
        assert_count(check_soups(job, (uint64_t)trial, 1, plain_fate_of), 1);
        job.generations--;
        assert_count(check_soups(job, (uint64_t)trial, 1, plain_fate_of), 0);
    }
}

DEVICE_TEST(life_soups, rows_stay_in_order_when_their_ring_wraps)
{
    enum {
        SOUPS = (1 << 20) + 3000
    };
    const soup_job job = {"B3/S23", 3, 2, .torus = false};
    engine_run(text_of("{%s,'soups':%d,'files':['soups.csv']}", members_of(job, 0), SOUPS), 0);
    const char *row = strchr(engine_file("soups.csv").bytes, '\n') + 1;
    int wrong = 0;
    for (uint64_t seed = 0; seed < SOUPS; seed++, row = strchr(row, '\n') + 1) {
        const char *const expected = seed % 997 == 0 ? row_of(job, seed, plain_fate_of(job, seed)) : "";
        wrong += strtoull(row, NULL, 10) != seed || strncmp(row, expected, strlen(expected)) != 0;
    }
    assert_count(wrong, 0);
    assert_text(row, "");
}
