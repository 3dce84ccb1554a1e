/* The pictures of spectra. */
#include "gpu/genetics/plot/panels.h"
#include "protocol/base/memory.h"
#include "tests/support/engine.h"

#include <png.h>

typedef struct {
    uint8_t red, green, blue;
} colour;

typedef struct {
    int width, height;
    colour *pixels;
} picture;

static picture read_picture(const char *name)
{
    const blob file = engine_file(name);
    png_image image = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_memory(&image, file.bytes, file.length));
    image.format = PNG_FORMAT_RGB;
    colour *const pixels = kept(must_allocate((size_t)image.width * image.height * sizeof *pixels));
    cr_assert(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    return (picture){(int)image.width, (int)image.height, pixels};
}

/* The middle of a cell of a 3 x 3 map, whose first deme runs upwards. */
static colour cell_colour(picture drawn, panel_type panel, int first, int second)
{
    const int x = (int)panel * PANEL_WIDTH + 111 + 107 * second;
    const int y = 303 - 107 * first;
    return drawn.pixels[y * drawn.width + x];
}

static int brightness(colour of)
{
    return of.red + of.green + of.blue;
}

#define DEMES(more)                                                                                  \
    "'mutation_rate':1e-8,'demes':'{time_units: generations, defaults: {epoch: {start_size: 1e4}}, " \
    "demes: [{name: a}, {name: b, ancestors: [a], start_time: 5e3}" more "]}'"

Test(spectrum_picture, shows_each_cell_of_the_data_and_its_residual)
{
    engine_open(BACKEND_CPU);
    engine_run("{'kind':'fit'," DEMES("") ",'sites':'L','parameters':{'L':[1e4,1e9]},'starts':1,"
                                          "'data':'3 3\\n0 900 3 5000 0 200 100 200 0\\n1 0 0 0 0 1 0 0 1'}",
               0);
    const picture drawn = read_picture("fit.png");
    assert_count(drawn.width, 3 * PANEL_WIDTH);
    assert_count(drawn.height, PANEL_HEIGHT);

    const colour masked = cell_colour(drawn, PANEL_DATA, 1, 2);
    cr_assert(masked.red == masked.blue && masked.red == masked.green && masked.red < 200);
    assert_count(brightness(cell_colour(drawn, PANEL_DATA, 1, 1)), 3 * 255);
    cr_assert_gt(brightness(cell_colour(drawn, PANEL_DATA, 1, 0)),
                 brightness(cell_colour(drawn, PANEL_DATA, 0, 1)));
    cr_assert_gt(brightness(cell_colour(drawn, PANEL_DATA, 0, 1)),
                 brightness(cell_colour(drawn, PANEL_DATA, 0, 2)));

    /* The model treats the demes alike. */
    assert_count(brightness(cell_colour(drawn, PANEL_MODEL, 1, 0)),
                 brightness(cell_colour(drawn, PANEL_MODEL, 0, 1)));
    const colour too_few = cell_colour(drawn, PANEL_RESIDUALS, 1, 0);
    const colour too_many = cell_colour(drawn, PANEL_RESIDUALS, 0, 1);
    cr_assert(too_few.blue > too_few.red && too_many.red > too_many.blue);
}

Test(spectrum_picture, has_a_panel_for_each_pair_of_demes)
{
    engine_open(BACKEND_CPU);
    engine_run("{'kind':'spectrum','sites':1e6,'sample':2,'folded':true," DEMES(
                   ", {name: île, ancestors: [a], start_time: 1e3}") "}",
               0);
    const picture drawn = read_picture("spectrum.png");
    assert_count(drawn.width, 3 * PANEL_WIDTH);
    for (panel_type panel = 0; panel < 3; panel++) {
        const colour singletons = cell_colour(drawn, panel, 1, 0);
        const colour folded_away = cell_colour(drawn, panel, 2, 1);
        cr_assert(singletons.green != singletons.blue && folded_away.green == folded_away.blue);
    }
}
