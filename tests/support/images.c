#include "tests/support/images.h"

#include "protocol/base/memory.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

uint64_t test_pixel(int64_t x, int64_t y, int64_t z, int channel, int bits)
{
    const uint64_t place = (uint64_t)(1 + x + 1009 * y + 1000003 * z + 77 * (int64_t)channel);
    const uint64_t mixed = place * UINT64_C(0x9E3779B97F4A7C15);
    const uint64_t top_exponent_bit = bits >= 16 ? UINT64_C(1) << 62 : 0;
    return (mixed & ~top_exponent_bit) >> (64 - bits);
}

/* Stores one of a row's values, with its high bit first, or else with its low byte first. */
static void put_value(unsigned char *row, size_t index, int bits, bool is_little_endian, uint64_t value)
{
    if (is_little_endian || bits == 8) {
        memcpy(row + index * (size_t)bits / 8, &value, (size_t)bits / 8);
        return;
    }
    for (int bit = 0; bit < bits; bit++) {
        const size_t place = index * (size_t)bits + (size_t)bit;
        row[place / 8] |= (unsigned char)((value >> (bits - 1 - bit) & 1) << (7 - place % 8));
    }
}

static void set_tags(TIFF *tiff, const tiff_recipe *recipe)
{
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, recipe->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, recipe->height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, recipe->bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, recipe->channels);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, recipe->is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (recipe->tile_side > 0) {
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, recipe->tile_side);
        TIFFSetField(tiff, TIFFTAG_TILELENGTH, recipe->tile_side);
    } else {
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, recipe->strip_rows);
    }
    if (recipe->description != NULL) {
        TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, recipe->description);
    }
    for (size_t i = 0; i < COUNT_OF(recipe->tags) && recipe->tags[i].tag != 0; i++) {
        TIFFSetField(tiff, recipe->tags[i].tag, recipe->tags[i].value);
    }
}

static void write_block(TIFF *tiff, const tiff_recipe *recipe, uint32_t left, uint32_t top, int z,
                        uint16_t plane)
{
    const bool is_tile = recipe->tile_side > 0;
    const uint32_t strip_rows =
        recipe->height - top < recipe->strip_rows ? recipe->height - top : recipe->strip_rows;
    const uint32_t rows = is_tile ? recipe->tile_side : strip_rows;
    const uint32_t columns = is_tile ? recipe->tile_side : recipe->width;
    const uint32_t channels = recipe->is_planar ? 1 : (uint32_t)recipe->channels;
    const size_t row_bytes = ((size_t)columns * channels * (size_t)recipe->bits + 7) / 8;
    unsigned char *const block = must_allocate(rows * row_bytes);
    for (uint32_t y = 0; y < rows; y++) {
        for (uint32_t i = 0; i < columns * channels; i++) {
            put_value(block + y * row_bytes, i, recipe->bits, recipe->bits % 8 == 0,
                      test_pixel(left + i / channels, top + y, z, plane + (int)(i % channels), recipe->bits));
        }
    }
    const tmsize_t size = (tmsize_t)(rows * row_bytes);
    const tmsize_t written =
        is_tile ? TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block, size)
                : TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, size);
    if (written < 0) {
        give_up("libtiff cannot write a block");
    }
    free(block);
}

static void write_page(TIFF *tiff, tiff_recipe recipe, int z)
{
    recipe.bits = recipe.bits > 0 ? recipe.bits : 8;
    recipe.channels = recipe.channels > 0 ? recipe.channels : 1;
    recipe.strip_rows = recipe.strip_rows > 0 ? recipe.strip_rows : 7;
    set_tags(tiff, &recipe);
    const uint32_t block_width = recipe.tile_side > 0 ? recipe.tile_side : recipe.width;
    const uint32_t block_height = recipe.tile_side > 0 ? recipe.tile_side : recipe.strip_rows;
    for (int plane = 0; plane < (recipe.is_planar ? recipe.channels : 1); plane++) {
        for (uint32_t top = 0; top < recipe.height; top += block_height) {
            for (uint32_t left = 0; left < recipe.width; left += block_width) {
                write_block(tiff, &recipe, left, top, z, (uint16_t)plane);
            }
        }
    }
    TIFFWriteDirectory(tiff);
}

blob tiff_of(tiff_recipe recipe)
{
    const char *const path = scratch_path("made.tif");
    TIFF *const tiff = TIFFOpen(path, recipe.mode != NULL ? recipe.mode : "w");
    if (tiff == NULL) {
        give_up("cannot write %s", path);
    }
    for (int z = 0; z == 0 || z < recipe.pages; z++) {
        if (recipe.has_thumbnails) {
            write_page(tiff, (tiff_recipe){3, 2, .tags = {{TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE}}}, z);
        }
        write_page(tiff, recipe, z);
    }
    TIFFClose(tiff);
    return read_whole(path);
}

static void put_big_endian(FILE *stream, uint64_t value, int bytes)
{
    for (int i = bytes - 1; i >= 0; i--) {
        fputc((int)(value >> 8 * i & 0xFF), stream);
    }
}

static blob close_blob(FILE *stream, const blob *file)
{
    fclose(stream);
    kept(file->bytes);
    return *file;
}

blob imagej_stack_of(uint32_t width, uint32_t height, int pages, const char *description)
{
    enum {
        ENTRIES = 6,
        DIRECTORY_END = 8 + 2 + 12 * ENTRIES + 4
    };
    const uint32_t text_bytes = (uint32_t)strlen(description) + 1;
    const uint32_t entries[ENTRIES][4] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, width},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, height},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, 16 << 16},
        {TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, text_bytes, DIRECTORY_END},
        {TIFFTAG_STRIPOFFSETS, TIFF_LONG, 1, DIRECTORY_END + text_bytes},
        {TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, 1, 2 * width * height},
    };
    blob file = {0};
    FILE *const stream = open_memstream(&file.bytes, &file.length);
    fwrite("MM\0*\0\0\0\x08", 1, 8, stream);
    put_big_endian(stream, ENTRIES, 2);
    for (int i = 0; i < ENTRIES; i++) {
        for (int field = 0; field < 4; field++) {
            put_big_endian(stream, entries[i][field], field < 2 ? 2 : 4);
        }
    }
    put_big_endian(stream, 0, 4);
    fwrite(description, 1, text_bytes, stream);
    for (int64_t i = 0; i < (int64_t)width * height * pages; i++) {
        put_big_endian(stream, test_pixel(i % width, i / width % height, i / width / height, 0, 16), 2);
    }
    return close_blob(stream, &file);
}

blob png_of(uint32_t width, uint32_t height, int bits, int colour_type, bool is_interlaced)
{
    blob file = {0};
    FILE *const stream = open_memstream(&file.bytes, &file.length);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_set_IHDR(png, info, width, height, bits, colour_type, is_interlaced, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (colour_type == PNG_COLOR_TYPE_PALETTE) {
        static const png_color BLACKS[256];
        png_set_PLTE(png, info, BLACKS, 1 << bits);
    }
    png_write_info(png, info);
    const uint32_t channels = png_get_channels(png, info);
    for (int passes = png_set_interlace_handling(png); passes > 0; passes--) {
        for (uint32_t y = 0; y < height; y++) {
            unsigned char *const row = must_allocate(png_get_rowbytes(png, info));
            for (uint32_t i = 0; i < width * channels; i++) {
                put_value(row, i, bits, false, test_pixel(i / channels, y, 0, (int)(i % channels), bits));
            }
            png_write_row(png, row);
            free(row);
        }
    }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    return close_blob(stream, &file);
}

blob npy_of(const char *dtype, bool fortran_order, const char *shape, const void *values, size_t bytes)
{
    const char *const header = text_of("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", dtype,
                                       fortran_order ? "True" : "False", shape);
    blob file = {0};
    FILE *const stream = open_memstream(&file.bytes, &file.length);
    fprintf(stream, "\x93NUMPY\1%c%c%c%s", 0, (int)strlen(header), 0, header);
    fwrite(values, 1, bytes, stream);
    return close_blob(stream, &file);
}
