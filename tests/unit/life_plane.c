/* The plane, against a fixed grid that is large enough; and animation.gif. */
#include "protocol/base/memory.h"
#include "tests/support/engine.h"
#include "tests/unit/launches.h"
#include "tests/unit/plain_fate.h"

#include <gif_lib.h>
#include <inttypes.h>
#include <png.h>

#define GLIDER "'kind':'life','pattern':'bo$2bo$3o!'"

static const char *file_as_json(const char *name)
{
    return kept(json_dumps(kept_json(json_string(engine_file(name).bytes)), JSON_ENCODE_ANY));
}

/* From after its position, and without the rule. */
static const char *size_and_cells_of_rle(void)
{
    const char *const size = strchr(engine_file("final.rle").bytes, '\n') + 1;
    return text_of("%.*s%s", (int)(strstr(size, "rule") - size), size, strchr(size, '\n'));
}

static const json_t *run_on_plane(const char *pattern, int64_t generations, const char *more)
{
    return at(
        engine_run(text_of("{'kind':'life','boundary':'plane','pattern':%s,'generations':%" PRId64 ",%s}",
                           pattern, generations, more),
                   100),
        "result");
}

DEVICE_TEST(life_plane, a_pattern_evolves_as_on_a_grid_whose_edges_it_cannot_reach)
{
    int lively = 0;
    for (int trial = 0; trial < 40; trial++) {
        engine_run(text_of("{'kind':'life','rule':'%s','width':%" PRId64 ",'height':%" PRId64
                           ",'boundary':'plane','seed':%d,'generations':0,'files':['final.rle']}",
                           any_rule(), random_size(80), random_size(80), trial),
                   0);
        const char *const pattern = file_as_json("final.rle");
        const int64_t generations = random_between(0, strstr(pattern, "= R") != NULL ? 30 : 150);
        const char *const files =
            text_of("'every':%" PRId64 ",'files':['final.rle','population.csv']", random_size(50));
        const json_t *const fixed = engine_run(text_of("{'kind':'life','pattern':%s,'width':400,'boundary':'"
                                                       "dead','at':[160,160],'generations':%" PRId64 ",%s}",
                                                       pattern, generations, files),
                                               0);
        const char *const cells = size_and_cells_of_rle();
        const char *const table = engine_file("population.csv").bytes;

        const json_t *const plane = run_on_plane(pattern, generations, text_of("'at':[160,160],%s", files));
        assert_same_json(at(plane, "bounding_box"), at(fixed, "result.bounding_box"));
        assert_text(size_and_cells_of_rle(), cells);
        assert_text(engine_file("population.csv").bytes, table);
        lively += integer_at(plane, "width") > 100;
    }
    cr_assert(lively >= 5, "%d", lively);
}

/* Five small soups, `apart` rows below one another, and spread over `breadth` columns. */
static const char *scattered_soups(int64_t breadth, int64_t apart)
{
    const char *pattern = "'#Life 1.06";
    for (int soup = 0; soup < 5; soup++) {
        const int64_t left = soup < 2 ? soup * breadth : random_between(0, breadth);
        const int64_t top = soup * apart + random_between(0, 47);
        for (int cell = 0; cell < 50; cell++) {
            pattern = text_of("%s\\n%" PRId64 " %" PRId64, pattern, left + random_between(0, 9),
                              top + random_between(0, 9));
        }
    }
    return text_of("%s'", pattern);
}

static void check_scattered(const char *rule, int64_t breadth, int64_t apart, int64_t generations)
{
    const char *const pattern = scattered_soups(breadth, apart);
    const char *const members =
        text_of("'rule':'%s','every':%" PRId64 ",'at':[300,300],'files':['population.csv','final.rle']", rule,
                random_size(20));
    const json_t *const fixed = engine_run_on_cpu(
        text_of("{'kind':'life','pattern':%s,'width':%" PRId64 ",'height':%" PRId64 ",'boundary':'dead',"
                "'generations':%" PRId64 ",%s}",
                pattern, breadth + 700, 4 * apart + 700, generations, members));
    const char *const cells = size_and_cells_of_rle();
    const char *const table = engine_file("population.csv").bytes;

    const json_t *const plane = run_on_plane(pattern, generations, members);
    assert_same_json(at(plane, "bounding_box"), at(fixed, "result.bounding_box"));
    assert_text(size_and_cells_of_rle(), cells);
    assert_text(engine_file("population.csv").bytes, table);
}

/* They are advanced only where they are. A narrow plane is transposed first. */
DEVICE_TEST(life_plane, scattered_cells_do_too)
{
    for (int trial = 0; trial < 6; trial++) {
        record_launches();
        const char *const rule = trial < 4 ? "B3/S23" : "B36/S125";
        const int64_t generations = random_between(100, 300);
        if (trial % 3 == 0) {
            check_scattered(rule, engine_is_gpu() ? 400 : 30, 5500, generations);
        } else {
            check_scattered(rule, engine_is_gpu() ? 6000 : 1500, 370, generations);
        }
        assert_launched("life/due-tiles");
    }
}

/* Each cell grows at the speed of light, and the box is measured again after 256 generations. */
DEVICE_TEST(life_plane, a_slice_ends_when_the_plane_fills_up_and_the_next_is_short)
{
    static const char GROWTH[] =
        "'kind':'life','rule':'B1/S012345678','boundary':'plane','generations':400,'files':[]";
    const json_t *const lone = engine_run(text_of("{%s,'pattern':'o!'}", GROWTH), 0);
    attempt unlimited = {.max_steps = 1000000000};
    const json_t *const pair = engine_attempt(text_of("{%s,'pattern':'o3000$3000bo!'}", GROWTH), &unlimited);
    assert_count(integer_at(pair, "result.population"), 2 * integer_at(lone, "result.population"));
    assert_count(unlimited.slices, 3);
}

Test(life_plane, a_gpu_skips_the_empty_parts_for_every_rule_of_range_one)
{
    engine_open(BACKEND_CUDA);
    static const char *const RULES[] = {"/2/3",    "345/2/4",  "345/3/20", "B2/S34H",
                                        "34/2/5H", "B2-a/S12", "12/2-a/3", "B3/S2-i34q"};
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        record_launches();
        check_scattered(RULES[i], 6000, 370, random_between(40, 90));
        assert_launched("life/due-tiles");
    }
}

/* The search looks at the grid between rounds, and goes back to earlier generations. */
DEVICE_TEST(life_plane, spaceships_far_apart_repeat_together)
{
    record_launches();
    const json_t *const fleet =
        run_on_plane("'bo$2bo$3o3000$3001bo$3002bo$3000b3o1000$o!'", 1000, "'until':'repeat','files':[]");
    assert_count(integer_at(fleet, "lifespan"), 1); /* when the lone cell has died */
    assert_count(integer_at(fleet, "period"), 4);
    assert_json(at(fleet, "displacement"), "[1, 1]");
    assert_launched("life/due-tiles");
}

DEVICE_TEST(life_plane, growth_at_the_speed_of_light_never_meets_an_edge)
{
    assert_json(at(run_on_plane("'o!'", 700, "'rule':'B1/S1','files':[]"), "bounding_box"),
                "[-700, -700, 1401, 1401]");
    assert_json(
        at(run_on_plane("'o!'", 9, "'rule':'R50,C0,M1,S1..10201,B1..10201,NM','files':[]"), "population"),
        "811801");
}

DEVICE_TEST(life_plane, the_result_and_the_files_are_those_of_the_box_and_a_job_goes_on_from_them)
{
    const json_t *const whole = run_on_plane("'b2o$2o$bo!'", 300, "'at':[-70,3],'files':['final.txt']");
    const json_t *const boxed = engine_run(
        text_of("{'kind':'life','generations':0,'width':%" PRId64 ",'height':%" PRId64 ",'pattern':%s}",
                integer_at(whole, "width"), integer_at(whole, "height"), file_as_json("final.txt")),
        0);
    assert_same_json(at(whole, "checksum"), at(boxed, "result.checksum"));

    run_on_plane("'b2o$2o$bo!'", 43, "'at':[-70,3]");
    assert_contains(engine_file("final.rle").bytes, "#CXRLE Pos=-89,-2\nx = 24, y = 9, rule = B3/S23\n");
    const json_t *const continued = run_on_plane(file_as_json("final.rle"), 257, "'files':[]");
    assert_same_json(at(continued, "checksum"), at(whole, "checksum"));
    assert_same_json(at(continued, "bounding_box"), at(whole, "bounding_box"));
}

DEVICE_TEST(life_plane, a_pattern_that_dies_leaves_empty_files)
{
    const json_t *const dead = run_on_plane("'o$bo$2bo!'", 9, "'files':['default','final.txt','final.npy']");
    assert_json(dead, "{'width':0,'height':0,'rule':'B3/S23','generations':9,'population':0,"
                      "'bounding_box':null,'checksum':'0000000000000000'}");
    assert_text(engine_file("final.txt").bytes, "");
    assert_contains(engine_file("final.npy").bytes + 10, "'shape': (0, 0, )");
    assert_text(engine_file("final.rle").bytes, "#CXRLE Pos=0,0\nx = 0, y = 0, rule = B3/S23\n!\n");
}

DEVICE_TEST(life_plane, memory_follows_the_box)
{
    attempt lone = {.max_steps = 5000, .is_counted = true};
    const json_t *const outcome =
        engine_attempt("{" GLIDER ",'boundary':'plane','generations':40000,'files':[]}", &lone);
    assert_json(at(outcome, "result.bounding_box"), "[10000, 10000, 3, 3]");
    cr_assert(lone.max_asked[RESOURCE_MEMORY] < 1 << 20);

    attempt growing = {.max_steps = 500, .is_counted = true, .limits = {[RESOURCE_MEMORY] = 1}};
    assert_text(string_at(engine_attempt("{'kind':'life','pattern':'o!','rule':'B1/S1','boundary':'plane',"
                                         "'generations':1e9,'files':[]}",
                                         &growing),
                          "error.code"),
                "out_of_memory");
}

DEVICE_TEST(life_plane, a_large_box_leaves_out_its_rle_unless_that_is_asked_for)
{
    static const char BLOCKS[] = "'kind':'life','boundary':'plane','generations':1,'image_size':8,"
                                 "'pattern':'2o$2o4096$4096b2o$4096b2o!'";
    const json_t *const unasked = engine_run(text_of("{%s}", BLOCKS), 0);
    assert_text(string_at(unasked, "warnings.0.code"), "file_skipped");
    assert_count(json_array_size(at(unasked, "files")), 1);
    engine_run(text_of("{%s,'files':['final.rle']}", BLOCKS), 0);
    assert_contains(engine_file("final.rle").bytes, "2o$2o4096$4096b2o$4096b2o!");
}

static GifFileType *open_film(void)
{
    GifFileType *const film = DGifOpenFileName(write_scratch("film.gif", engine_file("animation.gif")), NULL);
    cr_assert(film != NULL && DGifSlurp(film) == GIF_OK);
    return film;
}

static void assert_frame_is_the_picture(const GifFileType *film, int frame)
{
    const blob file = engine_file("final.png");
    png_image picture = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_memory(&picture, file.bytes, file.length));
    cr_assert((int)picture.width == film->SWidth && (int)picture.height == film->SHeight);
    picture.format = PNG_FORMAT_RGB;
    GifColorType *const colours = kept(must_allocate(PNG_IMAGE_SIZE(picture)));
    cr_assert(png_image_finish_read(&picture, NULL, colours, 0, NULL));
    int differing = 0;
    for (int i = 0; i < film->SWidth * film->SHeight; i++) {
        const GifColorType *const shown = &film->SColorMap->Colors[film->SavedImages[frame].RasterBits[i]];
        differing += memcmp(shown, &colours[i], sizeof *shown) != 0;
    }
    assert_count(differing, 0);
}

DEVICE_TEST(life_plane, each_frame_of_a_film_is_the_picture_of_its_record)
{
    static const int RECORDS[] = {0, 4, 8, 9};
    for (int side = 20; side < 200; side *= 7) { /* averaged down, and enlarged */
        const char *const soup =
            text_of("'kind':'life','rule':'345/2/4:T45,31','seed':1,'image_size':%d", side);
        engine_run(text_of("{%s,'generations':9,'every':4,'files':['animation.gif']}", soup), 3);
        GifFileType *const film = open_film();
        assert_count(film->ImageCount, COUNT_OF(RECORDS));
        for (int frame = 0; frame < film->ImageCount; frame++) {
            engine_run(text_of("{%s,'generations':%d}", soup, RECORDS[frame]), 0);
            assert_frame_is_the_picture(film, frame);
        }
        DGifCloseFile(film, NULL);
    }
}

DEVICE_TEST(life_plane, a_film_has_one_window_that_holds_every_frame)
{
    /* Until it is steady at generation 41, the glider crosses 13 by 14 cells. */
    engine_run("{" GLIDER
               ",'until':'steady','patience':40,'every':10,'image_size':70,'files':['animation.gif']}",
               7);
    GifFileType *const film = open_film();
    assert_count(film->ImageCount, 6);
    for (int frame = 0; frame < film->ImageCount; frame++) {
        engine_run(text_of("{" GLIDER ",'width':13,'height':14,'at':[0,0],'boundary':'dead','image_size':70,"
                           "'generations':%d}",
                           frame < 5 ? 10 * frame : 41),
                   0);
        assert_frame_is_the_picture(film, frame);
    }
    DGifCloseFile(film, NULL);
}

DEVICE_TEST(life_plane, a_film_that_proves_too_long_says_so)
{
    const json_t *const outcome =
        engine_try("{" GLIDER ",'width':101,'height':103,'until':'repeat','every':4,"
                   "'files':['animation.gif']}");
    assert_contains(string_at(outcome, "error.detail"), "10,000 frames, since the run takes at least 41612");
}
