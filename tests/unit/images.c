#include "tests/support/images.h"
#include "protocol/base/memory.h"
#include "protocol/formats/half.h"
#include "protocol/formats/image.h"
#include "tests/support/checks.h"

#include <png.h>
#include <tiffio.h>
#include <unistd.h>

enum {
    WIDTH = 37,
    HEIGHT = 19
};

typedef struct {
    image_layout layout;
    unsigned char *samples;
    int64_t count;
    int parts;
    const char *refusal; /* or empty */
} image;

static bool gather(void *context, const image_part *part, failure *why)
{
    (void)why;
    image *const self = context;
    const size_t width = image_sample_bytes(self->layout.type);
    assert_count(part->first, self->count);
    cr_assert((size_t)part->count * width <= IMAGE_PART_BYTES);
    self->count += part->count;
    self->parts++;
    self->samples = must_resize(self->samples, (size_t)self->count * width);
    memcpy(self->samples + (size_t)part->first * width, part->samples, (size_t)part->count * width);
    return true;
}

static image load(blob file)
{
    const source_location location = {.path = write_scratch("image", file)};
    image read = {.refusal = ""};
    failure why = {0};
    if (image_describe(&location, &read.layout, &why) &&
        image_read(&location, (image_visitor){gather, &read}, &why)) {
        assert_count(read.count, image_sample_count(&read.layout));
    } else {
        read.refusal = text_of("%s: %s", failure_name(why.code), why.detail);
    }
    kept(read.samples);
    return read;
}

static double sample_at(const image *read, int64_t i)
{
    const void *const samples = read->samples;
    switch (read->layout.type) {
    case IMAGE_UINT8:
        return ((const uint8_t *)samples)[i];
    case IMAGE_INT8:
        return ((const int8_t *)samples)[i];
    case IMAGE_UINT16:
        return ((const uint16_t *)samples)[i];
    case IMAGE_INT16:
        return ((const int16_t *)samples)[i];
    case IMAGE_UINT32:
        return ((const uint32_t *)samples)[i];
    case IMAGE_INT32:
        return ((const int32_t *)samples)[i];
    case IMAGE_FLOAT32:
        return ((const float *)samples)[i];
    default:
        return ((const double *)samples)[i];
    }
}

/* Each says what a file made from test_pixel should give at a place. */
typedef double expectation(int x, int y, int z, int bits);

static double as_unsigned(int x, int y, int z, int bits)
{
    return (double)test_pixel(x, y, z, 0, bits);
}

static double as_signed(int x, int y, int z, int bits)
{
    return (double)((int64_t)(test_pixel(x, y, z, 0, bits) << (64 - bits)) >> (64 - bits));
}

static double as_real(int x, int y, int z, int bits)
{
    const union {
        uint64_t bits;
        float single;
        double real;
    } value = {test_pixel(x, y, z, 0, bits)};
    if (bits == 16) {
        return half_as_double(value.bits);
    }
    return bits == 32 ? value.single : value.real;
}

static double as_colour(int x, int y, int z, int bits)
{
    uint64_t colour = 0;
    for (int channel = 0; channel < 3; channel++) {
        colour = 256 * colour + (test_pixel(x, y, z, channel, bits) >> (bits - 8));
    }
    return (double)colour;
}

static double as_plane(int x, int y, int z, int bits)
{
    return (double)test_pixel(x, y, 0, z, bits);
}

static void assert_pixels(const image *read, expectation *expected, int bits)
{
    const int *const cells = read->layout.cells;
    assert_text(read->refusal, "");
    int64_t i = 0;
    for (int z = 0; z < cells[2]; z++) {
        for (int y = 0; y < cells[1]; y++) {
            for (int x = 0; x < cells[0]; x++, i++) {
                if (sample_at(read, i) != expected(x, y, z, bits)) {
                    cr_assert_fail("%d bits: %g at (%d, %d, %d)", bits, sample_at(read, i), x, y, z);
                }
            }
        }
    }
}

static image_sample_type assert_image(blob file, int slices, expectation *expected, int bits)
{
    const image read = load(file);
    assert_pixels(&read, expected, bits);
    cr_assert(read.layout.cells[0] == WIDTH && read.layout.cells[1] == HEIGHT && read.layout.top_row_first);
    assert_count(read.layout.cells[2], slices);
    assert_count(read.layout.dimensions, slices > 1 ? 3 : 2);
    return read.layout.type;
}

#define TIFF_OF(...) tiff_of((tiff_recipe){.width = WIDTH, .height = HEIGHT, __VA_ARGS__})

Test(images, a_tiff_gives_integers_of_every_width_in_either_byte_order)
{
    for (int bits = 1; bits <= 32; bits++) {
        const size_t bytes = bits <= 8 ? 1 : (bits <= 16 ? 2 : 4);
        const image_sample_type type = assert_image(TIFF_OF(.bits = bits), 1, as_unsigned, bits);
        assert_count(image_sample_bytes(type), bytes);
        assert_image(TIFF_OF(2, bits, .mode = "wb", .tags = {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT}}), 2,
                     as_signed, bits);
    }
    assert_count(assert_image(TIFF_OF(.bits = 64), 1, as_unsigned, 64), IMAGE_FLOAT64);
    assert_image(TIFF_OF(.bits = 64, .tags = {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT}}), 1, as_signed, 64);
}

Test(images, a_tiff_gives_reals)
{
    for (int bits = 16; bits <= 64; bits *= 2) {
        const blob file =
            TIFF_OF(2, bits, .mode = "wb", .tags = {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP}});
        assert_count(assert_image(file, 2, as_real, bits), bits == 64 ? IMAGE_FLOAT64 : IMAGE_FLOAT32);
    }
}

Test(images, a_stack_is_the_same_however_it_is_stored)
{
    const blob files[] = {
        TIFF_OF(3, 16, .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}, {TIFFTAG_PREDICTOR, 2}}),
        TIFF_OF(3, 16, .strip_rows = 1000, .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}}),
        TIFF_OF(3, 16, .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS}}),
        TIFF_OF(3, 16, .mode = "w8", .tile_side = 16),
        TIFF_OF(3, 16, .tags = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE}}),
        TIFF_OF(3, 16, .has_thumbnails = true),
        TIFF_OF(3, 16, .description = "<OME><Pixels SizeC=\"1\" SizeT=\"1\" SizeZ=\"3\"/></OME>"),
        gzipped(TIFF_OF(3, 16)),
        imagej_stack_of(WIDTH, HEIGHT, 3, "ImageJ=1.54\nimages=3\nslices=3\n"),
        imagej_stack_of(WIDTH, HEIGHT, 3, "{\"shape\": [3, 19, 37], \"truncated\": true}"),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_image(files[i], 3, as_unsigned, 16);
    }
    assert_image(TIFF_OF(3, 1, .tile_side = 16, .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4}}), 3,
                 as_unsigned, 1);
    cr_assert(!load(TIFF_OF(.tags = {{TIFFTAG_ORIENTATION, ORIENTATION_BOTLEFT}})).layout.top_row_first);
}

Test(images, a_description_copied_from_a_larger_stack_is_ignored)
{
    const char *const hyperstack = "ImageJ=1.54\nimages=6\nchannels=2\nslices=3\n";
    assert_image(TIFF_OF(3, .description = hyperstack), 3, as_unsigned, 8);
    assert_image(TIFF_OF(1, .description = hyperstack), 1, as_unsigned, 8);
    assert_image(TIFF_OF(3, .description = "{\"shape\": [3, 38, 74]}"), 3, as_unsigned, 8);
    assert_contains(load(TIFF_OF(6, .description = hyperstack)).refusal,
                    "unsupported: the TIFF is a hyperstack");
}

Test(images, separate_planes_are_colours_or_slices)
{
    for (int bits = 8; bits <= 16; bits += 8) {
        tiff_recipe rgb = {WIDTH, HEIGHT, 2, bits, 3, .tags = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB}}};
        assert_count(assert_image(tiff_of(rgb), 2, as_colour, bits), IMAGE_UINT32);
        rgb.is_planar = true;
        rgb.tile_side = 16;
        assert_image(tiff_of(rgb), 2, as_colour, bits);
        rgb.pages = 1;
        rgb.description = "{\"shape\": [3, 19, 37]}";
        assert_image(tiff_of(rgb), 3, as_plane, bits);
    }
    assert_image(TIFF_OF(.channels = 5, .is_planar = true), 5, as_plane, 8);
}

Test(images, a_strip_too_large_to_hold_comes_in_parts)
{
    const image read = load(tiff_of((tiff_recipe){6000, 5600, .strip_rows = 5600,
                                                  .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS}}}));
    assert_text(read.refusal, "");
    assert_count(read.parts, 17);
    for (int y = 0; y < 5600; y++) {
        cr_assert(sample_at(&read, 6000 * y + y) == as_unsigned(y, y, 0, 8));
    }
}

Test(images, a_png_gives_its_stored_values)
{
    for (int interlace = 0; interlace < 2; interlace++) {
        for (int bits = 1; bits <= 16; bits *= 2) {
            assert_image(png_of(WIDTH, HEIGHT, bits, PNG_COLOR_TYPE_GRAY, interlace), 1, as_unsigned, bits);
            if (bits <= 8) {
                assert_image(png_of(WIDTH, HEIGHT, bits, PNG_COLOR_TYPE_PALETTE, interlace), 1, as_unsigned,
                             bits);
            }
            if (bits >= 8) {
                assert_image(png_of(WIDTH, HEIGHT, bits, PNG_COLOR_TYPE_GA, interlace), 1, as_unsigned, bits);
                assert_image(png_of(WIDTH, HEIGHT, bits, PNG_COLOR_TYPE_RGB, interlace), 1, as_colour, bits);
                assert_image(gzipped(png_of(WIDTH, HEIGHT, bits, PNG_COLOR_TYPE_RGBA, interlace)), 1,
                             as_colour, bits);
            }
        }
    }
}

Test(images, an_array_keeps_its_type_where_it_can)
{
    const struct {
        const char *dtype;
        const void *values;
        size_t bytes;
        image_sample_type type;
        double last;
    } cases[] = {
        {"|b1", (uint8_t[]){0, 255}, 2, IMAGE_UINT8, 1},
        {"|i1", (int8_t[]){0, -3}, 2, IMAGE_INT8, -3},
        {"<u2", (uint16_t[]){0, 258}, 4, IMAGE_UINT16, 258},
        {">u2", (uint16_t[]){0, 258}, 4, IMAGE_FLOAT64, 513},
        {"<i8", (int64_t[]){0, -5}, 16, IMAGE_FLOAT64, -5},
        {"<f4", (float[]){0, 0.5F}, 8, IMAGE_FLOAT32, 0.5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const image read = load(npy_of(cases[i].dtype, true, "2, 1, 1", cases[i].values, cases[i].bytes));
        assert_text(read.refusal, "");
        assert_count(read.layout.type, cases[i].type);
        cr_assert(read.layout.cells[2] == 2 && read.layout.fortran_order && !read.layout.top_row_first);
        cr_assert(sample_at(&read, 1) == cases[i].last);
    }
}

Test(images, a_sample_that_is_not_finite_is_refused_with_its_place)
{
    const double values[12] = {[7] = NAN};
    assert_text(load(npy_of("<f8", false, "2, 2, 3", values, sizeof values)).refusal,
                "invalid: the image holds NaN at column 1, row 0, slice 1 (counting from 0)");
    const float singles[6] = {[3] = -INFINITY};
    assert_contains(load(npy_of("<f4", true, "2, 3", singles, sizeof singles)).refusal,
                    "an infinity at column 1, row 1 (");
}

Test(images, a_file_cut_anywhere_is_refused)
{
    const blob files[] = {
        tiff_of((tiff_recipe){4, 9, .pages = 2}),
        tiff_of(
            (tiff_recipe){4, 9, .pages = 2, .mode = "w8", .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}}}),
        imagej_stack_of(4, 3, 2, "ImageJ=1.54\nimages=2\n"),
        png_of(4, 3, 8, PNG_COLOR_TYPE_GRAY, false),
        npy_of("|u1", false, "2, 3", "abcdef", 6),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_text(load(files[i]).refusal, "");
        for (size_t length = 4; length < files[i].length; length++) {
            const char *const refusal = load((blob){files[i].bytes, length}).refusal;
            const char *const cause = i == 4 && length < 6 ? "not a .npy" : "cut short";
            cr_assert(strncmp(refusal, "invalid", 7) == 0 && strstr(refusal, cause) != NULL,
                      "file %zu, cut to %zu: %s", i, length, refusal);
        }
    }
}

Test(images, pages_must_be_alike)
{
    TIFF_OF(1);
    assert_text(load(tiff_of((tiff_recipe){3, 2, .mode = "a"})).refusal,
                "invalid: page 2 of the TIFF is 3 x 2 pixels, but page 1 is 37 x 19");
    TIFF_OF(2);
    assert_contains(load(TIFF_OF(1, 16, .mode = "a")).refusal,
                    "page 3 of the TIFF differs from page 1 in its bit");
}

static blob with_byte(blob file, size_t place, char byte)
{
    file.bytes[place] = byte;
    return file;
}

Test(images, what_cannot_be_read_is_refused_with_the_reason)
{
    const struct {
        blob file;
        const char *refusal;
    } cases[] = {
        {blob_of(""), "invalid: the file is empty"},
        {blob_of("\xFF\xD8\xFF\xE0"), "invalid: the file is a JPEG"},
        {blob_of("1 2\n3 4\n"), "invalid: the file is of an unknown format"},
        {imagej_stack_of(100000, 100000, 0, "enormous"), "too_large: the image is 100000 x 100000 x 1"},
        {imagej_stack_of(100, 100, 1, "ImageJ=1\nimages=1000000"),
         "too_large: the image is 100 x 100 x 1000000"},
        {npy_of("|u1", false, "4096, 4096, 4096", "", 0), "too_large: the image is 4096 x"},
        {npy_of("|u1", false, "0, 4", "", 0), "invalid: the image has no pixels"},
        {npy_of("|u1", false, "2,", "ab", 2), "invalid: the array is 1-D"},
        {TIFF_OF(.channels = 4, .tags = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_SEPARATED}}), "(CMYK)"},
        {TIFF_OF(.channels = 2), "unsupported: the TIFF has 2 channels for each pixel"},
        {TIFF_OF(2, .channels = 2, .is_planar = true), "unsupported: the TIFF has 2 channels in each of"},
        {TIFF_OF(.bits = 64, .tags = {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_COMPLEXIEEEFP}}),
         "complex numbers"},
        {TIFF_OF(.bits = 40), "unsupported: the TIFF holds 40-bit integers"},
        {TIFF_OF(.tags = {{TIFFTAG_ORIENTATION, ORIENTATION_LEFTTOP}}),
         "unsupported: the TIFF is stored rotated"},
        {TIFF_OF(.tags = {{TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE}}), "marked as a thumbnail"},
        {with_byte(TIFF_OF(.tags = {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}}), 30, 0),
         "invalid: the TIFF is damaged"},
        {with_byte(png_of(WIDTH, HEIGHT, 8, PNG_COLOR_TYPE_GRAY, false), 60, 1),
         "invalid: the PNG is damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(load(cases[i].file).refusal, cases[i].refusal);
    }
}

Test(images, a_memo_spares_a_second_reading)
{
    const source_location location = {.path = write_scratch("image", TIFF_OF(3)),
                                      .memo = kept_json(json_object())};
    image_layout layout;
    failure why;
    cr_assert(image_describe(&location, &layout, &why) && image_check(&location, &why));
    cr_assert(unlink(location.path) == 0);
    layout = (image_layout){0};
    cr_assert(image_describe(&location, &layout, &why) && image_check(&location, &why));
    assert_count(layout.cells[2], 3);
}
