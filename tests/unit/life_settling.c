/* `until`, against its definition and the published lifespans. */
#include "gpu/kinds/life/repeat.h"
#include "protocol/base/memory.h"
#include "tests/unit/launches.h"
#include "tests/unit/plain_fate.h"

#include <inttypes.h>

#define GLIDER "'pattern':'bo$2bo$3o!'"

static soup_job small_job(const char *until, int patience)
{
    return (soup_job){any_rule(),
                      (int)random_between(1, 14),
                      (int)random_between(1, 14),
                      random_between(0, 1),
                      (int)random_between(0, 300),
                      until,
                      patience};
}

static plain_fate check_fate(soup_job job, uint64_t seed)
{
    const char *const spec = text_of("{%s,'files':[]}", members_of(job, seed));
    const json_t *const result = at(engine_run(spec, 200), "result");
    const plain_fate fate = plain_fate_of(job, seed);
    const bool is_settled = json_is_true(at(result, "settled"));
    cr_assert(is_settled == (fate.period != 0), "%s", spec);
    cr_assert(integer_at(result, "generations") == fate.generations, "%s", spec);
    assert_json(at(result, "lifespan"), is_settled ? text_of("%d", fate.lifespan) : "null");
    assert_json(at(result, "period"), is_settled ? text_of("%d", fate.period) : "null");
    assert_text(string_at(result, "checksum"), text_of("%016" PRIx64, fate.checksum));
    return fate;
}

/* Each soup that settles is also given just enough generations, and one too few. */
static void check_fates(const char *until, int trials)
{
    /* Drawn before any runs, since slices draw their lengths too, and each device needs its own number. */
    soup_job *const jobs = kept(must_allocate((size_t)trials * sizeof *jobs));
    for (int trial = 0; trial < trials; trial++) {
        jobs[trial] = small_job(until, strcmp(until, "steady") == 0 ? (int)random_between(4, 60) : 0);
    }
    int periodic = 0;
    for (int trial = 0; trial < trials; trial++) {
        soup_job job = jobs[trial];
        const plain_fate fate = check_fate(job, (uint64_t)trial);
        periodic += fate.period > 1;
        for (int lacking = 0; lacking < 2 && fate.period != 0; lacking++) {
            job.generations = fate.generations - lacking;
            cr_assert((check_fate(job, (uint64_t)trial).period == 0) == lacking);
        }
    }
    cr_assert(periodic >= trials / 20, "%d", periodic);
}

DEVICE_TEST(life_settling, repeat_finds_the_least_lifespan_and_period)
{
    check_fates("repeat", 120);
}

DEVICE_TEST(life_settling, steady_finds_the_least_lifespan_and_period)
{
    check_fates("steady", 160);
}

DEVICE_TEST(life_settling, a_false_match_of_hashes_is_never_reported)
{
    life_search_weaken_hash(0);
    check_fates("repeat", 60);
    life_search_weaken_hash(0xF);
    check_fates("repeat", 60);
}

static void assert_fate(const char *members, const char *expected)
{
    const json_t *const result =
        at(engine_run(text_of("{'kind':'life','files':[],%s}", members), 0), "result");
    assert_json(
        kept_json(json_pack("[O, O, O, O, O]", at(result, "generations"), at(result, "lifespan"),
                            at(result, "period"), at(result, "displacement"), at(result, "population"))),
        expected);
}

DEVICE_TEST(life_settling, known_patterns_have_their_published_fates)
{
    assert_fate("'until':'repeat'," GLIDER, "[4, 0, 4, [1, 1], 5]");
    assert_fate("'until':'repeat','pattern':'bo2bo$o$o3bo$4o!'", "[4, 0, 4, [-2, 0], 9]");
    assert_fate("'until':'repeat','pattern':'10o!'", "[17, 2, 15, [0, 0], 18]");
    assert_fate("'until':'repeat','pattern':'6bo$2o$bo3b3o!'", "[131, 130, 1, [0, 0], 0]");
    assert_fate("'until':'repeat','pattern':'b!'", "[1, 0, 1, [0, 0], 0]");
    assert_fate("'until':'steady','pattern':'b2o$2o$bo!'", "[2128, 1103, 1, null, 116]");
    assert_fate("'until':'repeat','pattern':'ob2o$3o$bo!','generations':700", "[700, null, null, null, 28]");
}

DEVICE_TEST(life_settling, a_period_far_longer_than_the_gap_between_samples_is_found)
{
    assert_fate("'until':'repeat','width':101,'height':103," GLIDER, "[41612, 0, 41612, null, 5]");
    assert_fate("'until':'repeat','width':101,'height':103,'generations':41611," GLIDER,
                "[41611, null, null, null, 5]");
}

DEVICE_TEST(life_settling, records_end_where_the_run_does)
{
    static const char *const CONDITIONS[] = {"'until':'repeat'", "'until':'steady','patience':40"};
    static const char SOUP[] =
        "'kind':'life','width':24,'seed':3,'every':7,'files':['population.csv','frames.txt']";
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++) {
        const json_t *const settled = engine_run(text_of("{%s,%s}", SOUP, CONDITIONS[i]), 50);
        const blob table = engine_file("population.csv");
        const blob frames = engine_file("frames.txt");
        cr_assert(integer_at(settled, "result.lifespan") > 20);
        engine_run(text_of("{%s,'generations':%" PRId64 "}", SOUP, integer_at(settled, "result.generations")),
                   0);
        assert_text(table.bytes, engine_file("population.csv").bytes);
        assert_text(frames.bytes, engine_file("frames.txt").bytes);
    }
}

static void check_census(const char *rule, int64_t width, int64_t height, int64_t every)
{
    const char *const members =
        text_of("'kind':'life','rule':'%s:%c%" PRId64 ",%" PRId64 "','seed':1,'files':['population.csv']",
                rule, random_between(0, 1) ? 'T' : 'P', width, height);
    const int64_t generations = 3 * every + random_between(0, 20);
    engine_run(text_of("{%s,'generations':%" PRId64 ",'every':%" PRId64 "}", members, generations, every),
               40);
    const char *const table = engine_file("population.csv").bytes;
    for (int64_t generation = every; generation <= generations; generation += every * random_between(1, 8)) {
        const json_t *const alone =
            engine_run(text_of("{%s,'generations':%" PRId64 "}", members, generation), 0);
        assert_contains(table, text_of("\n%" PRId64 ",%" PRId64 "\n", generation,
                                       integer_at(alone, "result.population")));
    }
}

DEVICE_TEST(life_settling, populations_that_the_steppers_count_are_those_of_the_grid)
{
    record_launches();
    for (int trial = 0; trial < 40; trial++) {
        check_census(any_rule(), random_size(1200), random_size(100), random_size(40));
    }
    for (int trial = 0; trial < 6; trial++) {
        const int64_t side = !engine_is_gpu() ? 700 : trial % 3 == 0 ? 2000 : 6000;
        check_census(trial % 2 ? "B36/S23" : "B3/S23", side + random_between(0, 99), side, 1 + trial);
    }
    if (engine_is_gpu()) {
        check_census("/2/3", 6000, 6000, 5);
        check_census("/2/3", 6000, 6000, 20);
        check_census("B2-a/S12", 50001, 90, 3);
        check_census("345/2/20", 50001, 90, 7);
    }
    assert_launched("life/tiles/census");
    assert_launched("life/large-tiles/census");
    assert_launched("life/warp-tiles");
    assert_launched("life/blocks/census");
    assert_launched("life/strips/census");
}

DEVICE_TEST(life_settling, more_records_than_the_device_holds_are_all_written)
{
    /* A lightweight spaceship has 9 and 12 cells in turn. */
    engine_run("{'kind':'life','pattern':'bo2bo$o$o3bo$4o!','width':20,'generations':40000,'every':1}", 0);
    const char *row = strchr(engine_file("population.csv").bytes, '\n') + 1;
    for (int generation = 0; generation <= 40000; generation++) {
        char expected[32];
        const size_t length = (size_t)sprintf(expected, "%d,%d\n", generation, generation % 2 ? 12 : 9);
        cr_assert(strncmp(row, expected, length) == 0, "%.20s", row);
        row += length;
    }
    assert_text(row, "");
}
