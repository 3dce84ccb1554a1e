/* The rule families beyond two states and eight counted neighbours, against the plain loop and Golly. */
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "tests/support/automata.h"
#include "tests/support/engine.h"
#include "tests/support/process.h"
#include "tests/unit/launches.h"

#include <inttypes.h>
#include <png.h>

typedef struct {
    const char *rule;
    int64_t width;
    int64_t height;
    bool torus;
    int64_t seed;
    int64_t generations;
} soup;

static soup random_soup(const char *rule, int64_t width, int64_t height, int64_t max_generations)
{
    const bool torus = random_between(0, 1);
    const int64_t seed = random_between(0, 1000000);
    return (soup){rule, width, height, torus, seed, random_between(1, max_generations)};
}

static char *spec_of(soup job, const char *files)
{
    return text_of("{'kind':'life','rule':'%s:%c%" PRId64 ",%" PRId64 "','seed':%" PRId64
                   ",'generations':%" PRId64 ",'files':[%s]}",
                   job.rule, job.torus ? 'T' : 'P', job.width, job.height, job.seed, job.generations, files);
}

static uint8_t *evolve_plainly(soup job)
{
    const plain_automaton world = plain_automaton_of(job.rule, (int)job.width, (int)job.height, job.torus);
    const int count = world.width * world.height;
    uint8_t *const cells = kept(must_allocate((size_t)count));
    uint8_t *const next = kept(must_allocate((size_t)count));
    for (int i = 0; i < count; i++) {
        cells[i] = plain_soup_cell((uint64_t)i, (uint64_t)job.seed, 0.5);
    }
    for (int generation = 0; generation < job.generations; generation++) {
        for (int i = 0; i < count; i++) {
            next[i] = plain_next_state(&world, cells, i % world.width, i / world.width);
        }
        memcpy(cells, next, (size_t)count);
    }
    return cells;
}

/* Returns whether any cell is left, since an empty grid shows little. */
static bool check_against_plain(soup job)
{
    const char *const spec = spec_of(job, "'final.npy','population.csv'");
    const json_t *const outcome = engine_run(spec, 64);
    const uint8_t *const cells = evolve_plainly(job);
    const size_t count = (size_t)(job.width * job.height);
    const blob array = engine_file("final.npy");
    cr_assert(memcmp(array.bytes + array.length - count, cells, count) == 0, "%s", spec);

    uint64_t checksum = 0;
    int population = 0;
    for (size_t i = 0; i < count; i++) {
        checksum += cells[i] * plain_mix(i);
        population += cells[i] != 0;
    }
    assert_text(string_at(outcome, "result.checksum"), text_of("%016" PRIx64, checksum));
    assert_count(integer_at(outcome, "result.population"), population);
    assert_contains(engine_file("population.csv").bytes,
                    text_of("\n%" PRId64 ",%d\n", job.generations, population));
    return population > 0;
}

DEVICE_TEST(life_families, rules_of_range_one_evolve_as_the_plain_loop_does)
{
    record_launches();
    int lively = 0;
    for (int trial = 0; trial < 160; trial++) {
        const char *const rule = random_rule((rule_family)(trial % SQUARE_RULES), random_states(), 1);
        const int64_t width = trial % 5 == 0 ? 992 + random_between(-17, 17) : random_size(200);
        lively += check_against_plain(random_soup(rule, width, random_size(trial % 5 == 0 ? 8 : 100), 40));
    }
    cr_assert(lively > 80, "%d", lively);
    assert_launched("life/warp-tiles");
}

static const char *rule_without_survival(int trial)
{
    const char *births = "2";
    for (int count = 3; count <= 8; count++) {
        births = random_between(0, 1) ? text_of("%s%d", births, count) : births;
    }
    return text_of("/%s%s/%d", trial % 2 ? "1" : "", births, 3 + trial % 3);
}

DEVICE_TEST(life_families, rules_in_which_no_cell_survives_do_too)
{
    record_launches();
    for (int trial = 0; trial < 24; trial++) {
        const char *const rule = trial == 0 ? "/2/3" : rule_without_survival(trial);
        cr_assert(check_against_plain(random_soup(rule, random_between(30, 90), random_between(30, 60), 4)));
    }
    assert_launched("life/warp-tiles");
}

DEVICE_TEST(life_families, a_narrow_grid_evolves_the_same_when_transposed)
{
    int lively = 0;
    for (int trial = 0; trial < 2 * RULE_FAMILIES; trial++) {
        const char *const rule = random_rule((rule_family)(trial / 2), random_states(), 2);
        const int64_t width = trial == 0 ? random_between(65, 140) : random_size(20);
        lively += check_against_plain(random_soup(rule, width, random_between(4096, 4300), 3));
    }
    cr_assert(lively >= RULE_FAMILIES, "%d", lively);
}

DEVICE_TEST(life_families, a_cell_passes_through_every_state)
{
    static const int STATES[] = {3, 4, 5, 8, 9, 16, 17, 33, 128, 129, 255, 256};
    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        const soup job = {text_of("1234/12/%d", STATES[i]), 35, 9, true, 1, STATES[i] + 5};
        cr_assert(check_against_plain(job));
    }
}

DEVICE_TEST(life_families, larger_than_life_evolves_as_the_plain_loop_does)
{
    record_launches();
    int lively = 0;
    for (int trial = 0; trial < 90; trial++) {
        const int range = trial < 4 ? 50 : (int)random_size(50);
        const char *const rule =
            random_rule(trial % 2 ? SQUARE_RULES : DIAMOND_RULES, random_states(), range);
        const int64_t width = trial % 3 == 0 ? random_between(700, 1100) : random_size(150);
        const int64_t max_rows = greater(1, 400000 / width / range / range);
        lively += check_against_plain(random_soup(rule, width, random_size(lesser(max_rows, 120)), 3));
    }
    cr_assert(lively > 45, "%d", lively);
    assert_launched("life/ltl/square");
    assert_launched("life/ltl/diamond");
}

static void check_against_cpu(soup job)
{
    const char *const spec = spec_of(job, "");
    cr_assert(json_equal(at(engine_run(spec, 64), "result"), at(engine_run_on_cpu(spec), "result")), "%s",
              spec);
}

/* They are too long for warp tiles, and have fewer rows than a block holds. */
Test(life_families, long_thin_grids_are_the_same_on_gpu_and_cpu)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int trial = 0; trial < 60; trial++) {
        const char *const rule = trial < 6
                                     ? rule_without_survival(trial)
                                     : random_rule((rule_family)(trial % SQUARE_RULES), random_states(), 1);
        const int64_t length = 160 * 992 + random_between(-40, 40);
        check_against_cpu(trial % 7 == 0 ? random_soup(rule, random_size(40), length, 40)
                                         : random_soup(rule, length, random_size(40), 40));
    }
    assert_launched("life/blocks");
    assert_not_launched("life/warp-tiles");
}

Test(life_families, grids_too_large_for_the_plain_loop_are_the_same_on_gpu_and_cpu)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int trial = 0; trial < 90; trial++) {
        const rule_family family = (rule_family)(trial % RULE_FAMILIES);
        const char *const rule = random_rule(family, random_states(), (int)random_size(50));
        const int64_t width = random_between(500, 9000);
        check_against_cpu(
            random_soup(rule, width, random_between(200, 9000), family < SQUARE_RULES ? 50 : 4));
    }
    assert_launched("life/blocks");
    assert_launched("life/ltl/square");
    assert_launched("life/ltl/diamond");
}

static const json_t *run_file(const char *path, const char *more)
{
    engine_give_file("pattern", path);
    return engine_run(text_of("{'kind':'life','pattern':{'upload':1},'files':[],%s}", more), 16);
}

static const char *golly_algorithm(rule_family family, int states)
{
    if (family >= SQUARE_RULES) {
        return "Larger than Life";
    }
    return states > 2 ? "Generations" : "HashLife";
}

/* Golly's files lose their position, so they are put where the live cells should be. */
static void check_golly_file(const char *path, const json_t *expected)
{
    const bool is_empty = integer_at(expected, "population") == 0;
    const char *const place =
        is_empty ? ""
                 : text_of(",'at':[%" PRId64 ",%" PRId64 "]", integer_at(expected, "bounding_box.0"),
                           integer_at(expected, "bounding_box.1"));
    const json_t *const read = at(run_file(path, text_of("'generations':0%s", place)), "result");
    assert_same_json(at(read, "checksum"), at(expected, "checksum"));
    assert_same_json(at(read, "rule"), at(expected, "rule"));
}

DEVICE_TEST(life_families, golly_goes_on_from_our_rle_to_the_same_state)
{
    if (process_finish(process_start("bgolly", WORDS("-h"), NULL)).status == 127) {
        skip_without_tool("bgolly, from the package golly, is not installed");
    }
    int lively = 0;
    for (int trial = 0; trial < 72; trial++) {
        const rule_family family = (rule_family)(trial % RULE_FAMILIES);
        const int states = random_states();
        const int range = family < SQUARE_RULES ? 1 : (int)random_size(50);
        const int64_t width = 2 * range + random_between(3, 70);
        soup job =
            random_soup(random_rule(family, states, range), width, 2 * range + random_between(3, 70), 2);
        const char *const spelling = string_at(engine_run(spec_of(job, "'final.rle'"), 16), "result.rule");
        const char *const start = write_scratch("start.rle", engine_file("final.rle"));
        const char *const end =
            scratch_path(family < SQUARE_RULES && random_between(0, 1) ? "end.mc" : "end.rle");

        const int64_t more = random_between(1, family < SQUARE_RULES ? 20 : 3);
        const ending golly =
            process_finish(process_start("bgolly",
                                         WORDS("-a", golly_algorithm(family, states), "-q", "-q", "-m",
                                               text_of("%" PRId64, more), "-o", end, start),
                                         NULL));
        cr_assert(golly.status == 0, "%s: %s", job.rule, golly.err);
        assert_contains(read_whole(end).bytes, text_of(" %s:", spelling));

        job.generations += more;
        const json_t *const unbroken = at(engine_run(spec_of(job, ""), 16), "result");
        check_golly_file(end, unbroken);
        assert_same_json(at(run_file(start, text_of("'generations':%" PRId64, more)), "result.checksum"),
                         at(unbroken, "checksum"));
        lively += integer_at(unbroken, "population") > 0;
    }
    cr_assert(lively > 50, "%d", lively);
}

DEVICE_TEST(life_families, an_array_of_states_is_read_as_it_was_written)
{
    const soup job = {"23/23/200", 2100, 70, true, 1, 150};
    const json_t *const written = engine_run(spec_of(job, "'final.npy'"), 0);
    const char *const path = write_scratch("states.npy", engine_file("final.npy"));
    assert_same_json(at(run_file(path, "'generations':0,'rule':'23/23/200'"), "result.checksum"),
                     at(written, "result.checksum"));
    assert_contains(
        string_at(engine_try("{'kind':'life','pattern':{'upload':1},'generations':0}"), "error.detail"),
        "but the states of B3/S23 end at 1");
}

DEVICE_TEST(life_families, each_state_has_a_colour_that_fades_as_it_ages)
{
    engine_run(
        "{'kind':'life','pattern':'ABCDE.!','rule':'/2/6:P6,1','at':[0,0],'generations':0,'image_size':6,"
        "'files':['final.png','final.txt']}",
        0);
    assert_text(engine_file("final.txt").bytes, "#####.\n");
    const blob file = engine_file("final.png");
    png_image picture = {.version = PNG_IMAGE_VERSION};
    uint8_t pixels[6];
    cr_assert(png_image_begin_read_from_memory(&picture, file.bytes, file.length));
    cr_assert(picture.width == 6 && picture.height == 1);
    picture.format = PNG_FORMAT_GRAY;
    cr_assert(png_image_finish_read(&picture, NULL, pixels, 0, NULL));
    for (int x = 1; x < 6; x++) {
        cr_assert(pixels[x] + 10 < pixels[x - 1], "%d after %d", pixels[x], pixels[x - 1]);
    }
}

DEVICE_TEST(life_families, a_history_rule_runs_its_odd_states_as_live_cells)
{
    /* The cells in even states lie outside the grid. */
    static const char *const GLIDERS[] = {
        "'at':[0,0],'pattern':'x = 9, y = 3, rule = LifeHistory\\nBAB$2DC$EAC6B!'",
        "'at':[0,0],'pattern':'[M2]\\n#R LifeHistory\\n1 2 1 0 4\\n1 0 0 3 0\\n1 5 1 0 0\\n1 1 2 2 2\\n2 1 2 "
        "3 4\\n'",
    };
    for (size_t i = 0; i < COUNT_OF(GLIDERS); i++) {
        const json_t *const outcome = engine_run(
            text_of("{'kind':'life','width':3,'generations':0,'files':['final.txt'],%s}", GLIDERS[i]), 0);
        assert_text(engine_file("final.txt").bytes, ".#.\n..#\n###\n");
        assert_text(string_at(outcome, "result.rule"), "B3/S23");
        assert_text(string_at(outcome, "warnings.0.code"), "history_dropped");
    }
}
