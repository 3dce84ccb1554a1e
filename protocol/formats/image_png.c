#include "protocol/formats/image_png.h"

#include "protocol/base/memory.h"
#include "protocol/formats/pixel_format.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

/* libpng reports an error by longjmp, so all that must then be freed is kept here. */
typedef struct {
    source in;
    png_structp png;
    png_infop info;
    pixel_format format;
    unsigned char *rows;
    void *samples;
    failure *why;
} png_decoder;

static bool refuse_truncated(failure *why)
{
    return fail(why, FAIL_INVALID, NULL, "the PNG is cut short");
}

static void on_error(png_structp png, png_const_charp message)
{
    const png_decoder *const decoder = png_get_error_ptr(png);
    fail(decoder->why, FAIL_INVALID, NULL, "the PNG is damaged: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, png_bytep bytes, size_t count)
{
    png_decoder *const decoder = png_get_io_ptr(png);
    if (source_read(&decoder->in, bytes, count) < count) {
        refuse_truncated(decoder->why);
        png_longjmp(png, 1);
    }
}

static bool is_interlaced(const png_decoder *decoder)
{
    return png_get_interlace_type(decoder->png, decoder->info) != PNG_INTERLACE_NONE;
}

static bool read_header(png_decoder *decoder, image_layout *layout)
{
    png_structp png = decoder->png;
    png_infop info = decoder->info;
    png_set_read_fn(png, decoder, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* image_set_cells has the clearer refusal */
    /* Skips the chunks that hold no pixels. Text and colour profiles can inflate enormously. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);

    const int channels = png_get_channels(png, info);
    decoder->format = (pixel_format){PIXEL_UNSIGNED, png_get_bit_depth(png, info), channels, channels >= 3};
    layout->dimensions = 2;
    layout->type = pixel_sample_type(&decoder->format);
    layout->top_row_first = true;
    const uint32_t height = png_get_image_height(png, info);
    if (!image_set_cells(layout, png_get_image_width(png, info), height, 1, decoder->why)) {
        return false;
    }
    if (is_interlaced(decoder) && png_get_rowbytes(png, info) * height > IMAGE_BUFFER_BYTES) {
        return fail(decoder->why, FAIL_TOO_LARGE, NULL,
                    "an interlaced PNG may hold %s of pixels; save it without interlacing",
                    phrase_of_bytes(IMAGE_BUFFER_BYTES).text);
    }
    return true;
}

/* Each pass over an interlaced file adds to all its rows, so those are held together. */
static bool read_rows(png_decoder *decoder, image_sink *sink)
{
    const size_t width = (size_t)sink->layout.cells[0];
    const size_t height = (size_t)sink->layout.cells[1];
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
        png_set_swap(decoder->png);
    }
    const int passes = png_set_interlace_handling(decoder->png);
    png_read_update_info(decoder->png, decoder->info);
    const size_t row_bytes = png_get_rowbytes(decoder->png, decoder->info);
    const size_t rows_held = is_interlaced(decoder) ? height : 1;
    decoder->rows = must_allocate(rows_held * row_bytes);
    decoder->samples = must_allocate(width * image_sample_bytes(sink->layout.type));

    for (int pass = 1; pass <= passes; pass++) {
        for (size_t y = 0; y < height; y++) {
            unsigned char *const row = decoder->rows + y % rows_held * row_bytes;
            png_read_row(decoder->png, row, NULL);
            if (pass < passes) {
                continue;
            }
            pixel_convert_row(&decoder->format, 0, row, width, decoder->samples);
            if (!image_sink_write(sink, decoder->samples, width, decoder->why)) {
                return false;
            }
        }
    }
    png_read_end(decoder->png, NULL);
    source_skip_rest(&decoder->in);
    return true;
}

static bool catch_errors(png_decoder *decoder, image_layout *layout, image_sink *sink)
{
    if (setjmp(png_jmpbuf(decoder->png)) != 0) {
        return false;
    }
    return read_header(decoder, layout) && (sink == NULL || read_rows(decoder, sink));
}

/* Reads the header, and the pixels too unless `sink` is NULL. */
static bool decode(const source_location *location, image_layout *layout, image_sink *sink, failure *why)
{
    png_decoder decoder = {.why = why};
    if (!source_open_binary(&decoder.in, location, why)) {
        return false;
    }
    decoder.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, on_error, ignore_warning);
    decoder.info = png_create_info_struct(decoder.png);
    const bool decoded = decoder.info != NULL ? catch_errors(&decoder, layout, sink)
                                              : fail(why, FAIL_OUT_OF_MEMORY, NULL, "cannot start libpng");
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    free(decoder.samples);
    free(decoder.rows);
    return source_close(&decoder.in, why) && decoded;
}

static void skip_bytes(source *in, uint64_t count)
{
    while (count > 0 && source_peek(in) != SOURCE_END) {
        const uint64_t held = (uint64_t)(in->end - in->next);
        const uint64_t skipped = held < count ? held : count;
        in->next += skipped;
        count -= skipped;
    }
}

/* Follows the chunks to the last, so that a truncated file is refused before a gigabyte is inflated. */
static bool check_complete(const source_location *location, failure *why)
{
    enum {
        SIGNATURE_BYTES = 8,
        CRC_BYTES = 4
    };
    source in;
    if (!source_open_binary(&in, location, why)) {
        return false;
    }
    skip_bytes(&in, SIGNATURE_BYTES);
    struct {
        unsigned char length[4];
        char type[4];
    } chunk;
    bool has_end = false;
    while (!has_end && source_read(&in, &chunk, sizeof chunk) == sizeof chunk) {
        has_end = memcmp(chunk.type, "IEND", sizeof chunk.type) == 0;
        skip_bytes(&in, (uint64_t)png_get_uint_32(chunk.length) + CRC_BYTES);
    }
    return source_close(&in, why) && (has_end || refuse_truncated(why));
}

bool image_png_describe(const source_location *location, image_layout *layout, failure *why)
{
    return decode(location, layout, NULL, why);
}

bool image_png_read(const source_location *location, image_sink *sink, failure *why)
{
    return check_complete(location, why) && decode(location, &sink->layout, sink, why);
}
