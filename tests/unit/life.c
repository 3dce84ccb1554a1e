#include "protocol/base/memory.h"
#include "tests/support/engine.h"
#include "tests/support/plain.h"
#include "tests/unit/launches.h"

#include <inttypes.h>
#include <png.h>
#include <stdlib.h>

#define GLIDER "bo$2bo$3o!"

typedef struct {
    plain_world world;
    int seed;
    double density;
    int generations;
} soup;

static char *digits_of(unsigned outcomes)
{
    char *text = text_of("%s", "");
    for (int neighbours = 0; neighbours <= 8; neighbours++) {
        text = outcomes >> neighbours & 1 ? text_of("%s%d", text, neighbours) : text;
    }
    return text;
}

static char *spec_of(soup job, const char *more)
{
    return text_of("{'kind':'life','width':%d,'height':%d,'boundary':'%s','rule':'B%s/S%s','seed':%d,"
                   "'density':%g,'generations':%d,%s}",
                   job.world.width, job.world.height, job.world.torus ? "torus" : "dead",
                   digits_of(job.world.born), digits_of(job.world.survives), job.seed, job.density,
                   job.generations, more);
}

/* Conway's rule, which has a circuit of its own, every other time. */
static soup random_soup(int64_t width, int64_t height, int64_t max_generations)
{
    const bool conway = random_between(0, 1);
    return (soup){{(int)width, (int)height, random_between(0, 1),
                   conway ? 1U << 3 : (unsigned)random_between(0, 511),
                   conway ? 3U << 2 : (unsigned)random_between(0, 511)},
                  (int)random_between(0, 1000000),
                  (double)random_between(2, 6) / 8,
                  (int)random_between(0, max_generations)};
}

static int *evolve_plainly(soup job)
{
    const size_t count = (size_t)job.world.width * (size_t)job.world.height;
    int *cells = kept(must_allocate(count * sizeof *cells));
    int *next = kept(must_allocate(count * sizeof *next));
    for (size_t i = 0; i < count; i++) {
        cells[i] = plain_soup_cell(i, (uint64_t)job.seed, job.density);
    }
    for (int generation = 0; generation < job.generations; generation++) {
        for (int y = 0; y < job.world.height; y++) {
            for (int x = 0; x < job.world.width; x++) {
                next[(size_t)y * (size_t)job.world.width + (size_t)x] =
                    plain_next_cell(&job.world, cells, x, y);
            }
        }
        int *const older = cells;
        cells = next;
        next = older;
    }
    return cells;
}

static int population_of(soup job, const int *cells)
{
    int population = 0;
    for (int i = 0; i < job.world.width * job.world.height; i++) {
        population += cells[i];
    }
    return population;
}

static char *rows_of(soup job, const int *cells)
{
    char *const text = kept(must_allocate((size_t)(job.world.width + 1) * (size_t)job.world.height + 1));
    char *next = text;
    for (int i = 0; i < job.world.width * job.world.height; i++) {
        *next++ = cells[i] ? '#' : '.';
        if ((i + 1) % job.world.width == 0) {
            *next++ = '\n';
        }
    }
    return text;
}

static void check_against_plain(soup job)
{
    const char *const spec = spec_of(job, "'files':['final.txt']");
    const json_t *const outcome = engine_run(spec, 64);
    const int *const cells = evolve_plainly(job);
    cr_assert(strcmp(engine_file("final.txt").bytes, rows_of(job, cells)) == 0, "%s", spec);

    uint64_t checksum = 0;
    for (int i = 0; i < job.world.width * job.world.height; i++) {
        checksum += cells[i] ? plain_mix((uint64_t)i) : 0;
    }
    assert_text(string_at(outcome, "result.checksum"), text_of("%016" PRIx64, checksum));
    assert_count(integer_at(outcome, "result.population"), population_of(job, cells));
}

DEVICE_TEST(life, small_grids_evolve_as_the_plain_loop_does)
{
    record_launches();
    for (int trial = 0; trial < 200; trial++) {
        check_against_plain(random_soup(random_size(300), random_size(300), 70));
    }
    assert_launched("life/tiles");
}

DEVICE_TEST(life, sides_near_a_whole_number_of_words_do_too)
{
    record_launches();
    for (int trial = 0; trial < 60; trial++) {
        const int64_t width = (32 << random_between(0, 7)) + random_between(-1, 1);
        check_against_plain(random_soup(width, random_between(1, 70), 40));
    }
    assert_launched("life/tiles");
}

DEVICE_TEST(life, long_thin_grids_do_too)
{
    for (int trial = 0; trial < 8; trial++) {
        const int64_t length = random_between(20000, 90000);
        const int64_t breadth = random_size(12);
        check_against_plain(trial % 2 ? random_soup(length, breadth, 20) : random_soup(breadth, length, 20));
    }
}

DEVICE_TEST(life, large_grids_do_too)
{
    record_launches();
    for (int trial = 0; trial < 4; trial++) {
        const int64_t least = !engine_is_gpu() ? 750 : trial < 3 ? 1800 : 5600;
        check_against_plain(random_soup(least + random_between(0, 500), least + random_between(0, 500), 20));
    }
    assert_launched("life/large-tiles");
    assert_launched("life/strips");
}

Test(life, grids_too_large_for_the_plain_loop_are_the_same_on_gpu_and_cpu)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int trial = 0; trial < 40; trial++) {
        const int64_t width = trial % 4 == 0 ? 4096 * random_between(1, 4) : random_between(500, 20000);
        const char *const spec = spec_of(random_soup(width, random_between(500, 20000), 100), "'files':[]");
        cr_assert(json_equal(at(engine_run(spec, 64), "result"), at(engine_run_on_cpu(spec), "result")), "%s",
                  spec);
    }
    assert_launched("life/strips");
}

Test(life, so_are_those_that_large_tiles_cover)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int trial = 0; trial < 20; trial++) {
        const int64_t width =
            trial % 4 == 0 ? 96 * random_between(5, 30) + trial % 3 : random_between(480, 9000);
        const char *const spec = spec_of(random_soup(width, 4000000 / width, 100), "'files':[]");
        cr_assert(json_equal(at(engine_run(spec, 64), "result"), at(engine_run_on_cpu(spec), "result")), "%s",
                  spec);
    }
    assert_launched("life/large-tiles");
}

DEVICE_TEST(life, a_grid_that_is_filled_and_counted_in_pieces_is_whole)
{
    const json_t *const full =
        engine_run("{'kind':'life','width':9,'height':4200000,'density':1,'generations':0,'files':[]}", 0);
    assert_count(integer_at(full, "result.population"), 9 * 4200000);
    assert_json(at(full, "result.bounding_box"), "[0, 0, 9, 4200000]");
}

DEVICE_TEST(life, records_are_taken_at_the_stated_generations)
{
    for (int trial = 0; trial < 30; trial++) {
        const soup job = random_soup(random_size(70), random_size(70), 30);
        const int every = (int)random_size(12);
        engine_run(spec_of(job, text_of("'every':%d,'files':['population.csv','frames.txt']", every)), 16);
        const char *table = "generation,population\n";
        const char *frames = "";
        for (int generation = 0; generation <= job.generations; generation++) {
            const bool recorded = generation % every == 0 || generation == job.generations;
            const int *const cells = evolve_plainly((soup){job.world, job.seed, job.density, generation});
            if (recorded) {
                table = text_of("%s%d,%d\n", table, generation, population_of(job, cells));
            }
            if (generation == 1 || (recorded && generation > 0)) {
                frames = text_of("%s%s", frames, rows_of(job, cells));
            }
        }
        assert_text(engine_file("population.csv").bytes, table);
        assert_text(engine_file("frames.txt").bytes, frames);
    }
}

/* After the two lines of its header, each has as many whole runs as fit in 70 columns. */
static void assert_full_lines(const char *rle)
{
    const char *line = strchr(strchr(rle, '\n') + 1, '\n') + 1;
    for (const char *end = NULL; (end = strchr(line, '\n')) != NULL; line = end + 1) {
        const size_t next_run = strspn(end + 1, "0123456789") + 1;
        cr_assert(end - line <= 70 && strchr("bo$!", end[-1]) != NULL, "%.80s", line);
        cr_assert(end[-1] == '!' || (size_t)(end - line) + next_run > 70, "%.80s", line);
    }
}

DEVICE_TEST(life, a_job_goes_on_exactly_from_anothers_rle)
{
    for (int trial = 0; trial < 40; trial++) {
        soup job = random_soup(random_size(200), random_size(200), 30);
        if (trial < 3) { /* written in many groups of rows, some of them empty */
            job = (soup){
                {(int)random_size(70), 60000, true, 1U << 3, 3U << 2}, trial, trial > 0 ? 1e-4 : 0.02, 0};
        }
        if (trial == 3 || trial == 4) { /* rows in several chunks, with runs across them and over them */
            job = (soup){{400000, 3, false, 1U << 3, 3U << 2}, trial, trial == 3 ? 0.4 : 5e-6, 0};
        }
        const json_t *const written =
            at(engine_run(spec_of(job, "'files':['final.rle']"), 16), "result.checksum");
        assert_full_lines(engine_file("final.rle").bytes);
        const char *const pattern =
            kept(json_dumps(kept_json(json_string(engine_file("final.rle").bytes)), JSON_ENCODE_ANY));
        assert_same_json(
            at(engine_run(text_of("{'kind':'life','generations':0,'files':[],'pattern':%s}", pattern), 0),
               "result.checksum"),
            written);
        const json_t *const continued =
            engine_run(text_of("{'kind':'life','generations':9,'files':[],'pattern':%s}", pattern), 16);
        job.generations += 9;
        const json_t *const unbroken = engine_run(spec_of(job, "'files':[]"), 16);
        assert_same_json(at(continued, "result.checksum"), at(unbroken, "result.checksum"));
        assert_same_json(at(continued, "result.bounding_box"), at(unbroken, "result.bounding_box"));
    }
}

DEVICE_TEST(life, a_pattern_with_no_size_lives_on_the_unbounded_plane)
{
    const json_t *const glider = engine_run("{'kind':'life','generations':400,'pattern':'" GLIDER "'}", 64);
    assert_json(at(glider, "result.bounding_box"), "[501, 501, 3, 3]");

    /* The R-pentomino is known to settle at generation 1103, with 116 cells. */
    const json_t *const pentomino =
        engine_run("{'kind':'life','generations':1103,'pattern':'b2o$2o$bo!'}", 0);
    assert_count(integer_at(pentomino, "result.population"), 116);
}

DEVICE_TEST(life, the_array_and_the_picture_show_the_grid)
{
    const soup job = random_soup(37, 21, 5);
    engine_run(spec_of(job, "'image_size':1480,'files':['final.npy','final.png']"), 0);
    const int *const cells = evolve_plainly(job);

    const blob array = engine_file("final.npy");
    const char *const states = array.bytes + array.length - (size_t)37 * 21;
    assert_contains(array.bytes + 10, "'shape': (21, 37, )");
    assert_count((states - array.bytes) % 64, 0);

    const blob file = engine_file("final.png");
    png_image picture = {.version = PNG_IMAGE_VERSION};
    static uint8_t pixels[840][1480]; /* enough to be drawn, read and deflated in several bands */
    cr_assert(png_image_begin_read_from_memory(&picture, file.bytes, file.length));
    cr_assert(picture.width == 1480 && picture.height == 840);
    picture.format = PNG_FORMAT_GRAY;
    cr_assert(png_image_finish_read(&picture, NULL, pixels, 0, NULL));
    cr_assert(picture.warning_or_error == 0, "%s", picture.message);
    for (int i = 0; i < 37 * 21; i++) {
        assert_count(states[i], cells[i]);
        assert_count(pixels[i / 37 * 40 + 39][i % 37 * 40] != pixels[0][0], cells[i] != cells[0]);
    }
}
