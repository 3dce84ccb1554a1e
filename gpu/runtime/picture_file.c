/*
 * libpng compresses on one core, which takes far longer than most jobs do. So bands of rows are deflated
 * apart, each ending on a whole byte, and together they are the one zlib stream that a PNG holds.
 */
#include "gpu/runtime/picture_file.h"

#include "gpu/runtime/parallel_chunks.h"
#include "gpu/runtime/picture_legend.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"

#include <arpa/inet.h>
#include <png.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    BAND_PIXELS = 1 << 16,
    ZLIB_MEMORY_LEVEL = 8 /* its default */
};

typedef struct {
    uint32_t checksum; /* of its filtered rows */
    int64_t length;
} band_summary;

typedef struct {
    const uint8_t *pixels;
    picture_size size;
    int64_t band_rows;
    band_summary *bands;
    char *legend; /* or NULL */
    png_structp png;
    uint32_t checksum;
} picture_writer;

static void filter_row(const picture_writer *writer, int64_t y, uint8_t *filtered)
{
    const int64_t width = writer->size.width;
    const uint8_t *const row = writer->pixels + y * width;
    *filtered++ = PNG_FILTER_VALUE_UP;
    for (int64_t x = 0; x < width; x++) {
        filtered[x] = (uint8_t)(row[x] - (y > 0 ? row[x - width] : 0));
    }
}

static void *allocate_for_zlib(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return must_resize(NULL, (size_t)count * size);
}

/*
 * A search for repeats is slow. Runs are found quickly, and in the difference from the row above they serve a
 * smooth field and an enlarged grid as well.
 */
static void deflate_rows(const uint8_t *filtered, int64_t length, bool are_last, FILE *to)
{
    z_stream stream = {.next_in = filtered, .avail_in = (unsigned)length, .zalloc = allocate_for_zlib};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, ZLIB_MEMORY_LEVEL, Z_RLE);
    do {
        uint8_t deflated[1 << 14];
        stream.next_out = deflated;
        stream.avail_out = sizeof deflated;
        deflate(&stream, are_last ? Z_FINISH : Z_SYNC_FLUSH);
        fwrite(deflated, 1, sizeof deflated - stream.avail_out, to);
    } while (stream.avail_out == 0);
    deflateEnd(&stream);
}

static void compress_band(void *context, int64_t band, FILE *to)
{
    static const uint8_t ZLIB_HEADER[] = {0x78, 0x01};
    const picture_writer *const writer = context;
    const int64_t top = band * writer->band_rows;
    const int64_t rows = lesser(writer->band_rows, writer->size.height - top);
    const int64_t row_bytes = 1 + writer->size.width;
    const int64_t length = rows * row_bytes;
    uint8_t *const filtered = must_allocate((size_t)length);
    for (int64_t k = 0; k < rows; k++) {
        filter_row(writer, top + k, filtered + k * row_bytes);
    }
    writer->bands[band] = (band_summary){(uint32_t)adler32(1, filtered, (unsigned)length), length};
    if (band == 0) {
        fwrite(ZLIB_HEADER, 1, sizeof ZLIB_HEADER, to);
    }
    deflate_rows(filtered, length, top + rows == writer->size.height, to);
    free(filtered);
}

static void write_band(void *context, int64_t band, const void *bytes, size_t length)
{
    picture_writer *const writer = context;
    const band_summary summary = writer->bands[band];
    writer->checksum = (uint32_t)adler32_combine(writer->checksum, summary.checksum, summary.length);
    png_write_chunk(writer->png, (png_const_bytep) "IDAT", bytes, length);
}

/* The runner checks the stream for write errors, so libpng can fail only to allocate. */
static void write_bytes(png_structp png, png_bytep bytes, size_t length)
{
    fwrite(bytes, 1, length, png_get_io_ptr(png));
}

static bool write_chunks(picture_writer *writer, job_run *run, png_infop header,
                         const picture_palette *palette)
{
    if (header == NULL || setjmp(png_jmpbuf(writer->png)) != 0) {
        return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL, "the host has no memory to write the picture");
    }
    png_set_IHDR(writer->png, header, (png_uint_32)writer->size.width, (png_uint_32)writer->size.height, 8,
                 PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_PLTE(writer->png, header, (png_const_colorp)palette->rgb, 256);
    if (writer->legend != NULL) {
        const png_text comment = {
            .compression = PNG_TEXT_COMPRESSION_NONE, .key = "Comment", .text = writer->legend};
        png_set_text(writer->png, header, &comment, 1);
    }
    png_write_info(writer->png, header);
    if (!run_parallel_chunks(run, divide_up(writer->size.height, writer->band_rows), compress_band,
                             write_band, writer)) {
        return false;
    }
    const uint32_t trailer = htonl(writer->checksum);
    png_write_chunk(writer->png, (png_const_bytep) "IDAT", (png_const_bytep)&trailer, sizeof trailer);
    png_write_chunk(writer->png, (png_const_bytep) "IEND", NULL, 0);
    return true;
}

bool run_write_host_picture(job_run *run, int output, const uint8_t *pixels, picture_size size,
                            const picture_palette *palette)
{
    FILE *const file = run_output(run, output);
    if (file == NULL) {
        return false;
    }
    picture_writer writer = {pixels, size, divide_up(BAND_PIXELS, size.width), .checksum = 1};
    writer.bands = must_allocate((size_t)divide_up(size.height, writer.band_rows) * sizeof *writer.bands);
    writer.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop header = png_create_info_struct(writer.png);
    png_set_write_fn(writer.png, file, write_bytes, NULL);
    run_begin_host_work(run);
    writer.legend = picture_legend(palette, picture_foreground(pixels, size, palette));
    const bool is_written = write_chunks(&writer, run, header, palette);
    png_destroy_write_struct(&writer.png, &header);
    free(writer.legend);
    free(writer.bands);
    return run_end_host_work(run) && is_written;
}

static bool read_pixels(job_run *run, uint8_t *pixels, const uint8_t *on_device, int64_t count)
{
    for (int64_t first = 0; first < count; first += PICTURE_PIXELS_AT_A_TIME) {
        const size_t bytes = (size_t)lesser(PICTURE_PIXELS_AT_A_TIME, count - first);
        if (!run_keep_going(run) || !device_read(run->stream, pixels + first, on_device + first, bytes)) {
            return false;
        }
    }
    return true;
}

bool run_write_picture(job_run *run, int output, const uint8_t *on_device, picture_size size,
                       const picture_palette *palette)
{
    uint8_t *const pixels = on_device != NULL ? run_allocate(run, size.width * size.height, 1) : NULL;
    const bool is_written = pixels != NULL && read_pixels(run, pixels, on_device, size.width * size.height) &&
                            run_write_host_picture(run, output, pixels, size, palette);
    run_free(run, pixels);
    return is_written;
}
