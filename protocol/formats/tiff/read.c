#include "protocol/formats/tiff/read.h"

#include "protocol/base/memory.h"
#include "protocol/formats/tiff/stack.h"

#include <stdlib.h>

typedef struct {
    image_sink *sink;
    unsigned char *block; /* as libtiff decodes it */
    unsigned char *band;  /* the samples of a row of blocks */
} tiff_decoder;

static size_t sample_bytes_of(const tiff_page *page)
{
    return image_sample_bytes(pixel_sample_type(&page->format));
}

static void resize_buffers(tiff_decoder *decoder, const tiff_page *page)
{
    decoder->block = must_resize(decoder->block, page->block_row_bytes * page->block_height);
    decoder->band = must_resize(decoder->band, sample_bytes_of(page) * page->width * page->block_height);
}

static bool decode_block(tiff_file *file, const tiff_page *page, uint32_t x, uint32_t y, uint16_t plane,
                         unsigned char *block, failure *why)
{
    TIFF *const tiff = file->tiff;
    const tmsize_t size = (tmsize_t)(page->block_row_bytes * page->block_height);
    tmsize_t result = -1;
    switch (page->blocks) {
    case TIFF_TILES:
        result = TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), block, size);
        break;
    case TIFF_STRIPS:
        result = TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), block, size);
        break;
    case TIFF_SCANLINES:
        result = TIFFReadScanline(tiff, block, y, plane);
        break;
    }
    return (result > 0 && file->error.text[0] == '\0') || tiff_fail(file, why);
}

/* Decodes the row of blocks that starts at row `top` of one of the page's slices. */
static bool read_band(tiff_decoder *decoder, tiff_file *file, const tiff_page *page, int slice, uint32_t top,
                      failure *why)
{
    const size_t sample_bytes = sample_bytes_of(page);
    const size_t rows = page->height - top < page->block_height ? page->height - top : page->block_height;
    for (size_t left = 0; left < page->width; left += page->block_width) {
        const size_t columns =
            page->width - left < page->block_width ? page->width - left : page->block_width;
        for (int plane = 0; plane < page->planes; plane++) {
            if (!decode_block(file, page, (uint32_t)left, top, (uint16_t)(slice + plane), decoder->block,
                              why)) {
                return false;
            }
            for (size_t row = 0; row < rows; row++) {
                pixel_convert_row(&page->format, plane, decoder->block + row * page->block_row_bytes, columns,
                                  decoder->band + (row * page->width + left) * sample_bytes);
            }
        }
    }
    return image_sink_write(decoder->sink, decoder->band, rows * page->width, why);
}

static bool read_page(void *context, tiff_file *file, const tiff_page *page, failure *why)
{
    tiff_decoder *const decoder = context;
    resize_buffers(decoder, page);
    for (int slice = 0; slice < page->slices; slice++) {
        for (uint32_t top = 0; top < page->height; top += page->block_height) {
            if (!read_band(decoder, file, page, slice, top, why)) {
                return false;
            }
        }
    }
    return true;
}

static void swap_bytes(unsigned char *row, size_t bytes, int bits)
{
    const tmsize_t values = (tmsize_t)(8 * bytes) / bits;
    if (bits == 16) {
        TIFFSwabArrayOfShort((uint16_t *)row, values);
    } else if (bits == 24) {
        TIFFSwabArrayOfTriples(row, values);
    } else if (bits == 32) {
        TIFFSwabArrayOfLong((uint32_t *)row, values);
    } else if (bits == 64) {
        TIFFSwabArrayOfLong8((uint64_t *)row, values);
    }
}

static bool read_contiguous(tiff_decoder *decoder, tiff_file *file, const tiff_stack *stack, failure *why)
{
    const tiff_page *const page = &stack->first;
    const int64_t rows = (int64_t)page->height * stack->layout.cells[2];
    resize_buffers(decoder, page);
    if (fseeko(file->stream, (off_t)stack->offset, SEEK_SET) != 0) {
        return tiff_fail(file, why);
    }
    for (int64_t row = 0; row < rows; row++) {
        if (fread(decoder->block, page->block_row_bytes, 1, file->stream) != 1) {
            return tiff_fail(file, why);
        }
        if (TIFFIsByteSwapped(file->tiff)) {
            swap_bytes(decoder->block, page->block_row_bytes, page->format.bits);
        }
        pixel_convert_row(&page->format, 0, decoder->block, page->width, decoder->band);
        if (!image_sink_write(decoder->sink, decoder->band, page->width, why)) {
            return false;
        }
    }
    return true;
}

static bool read_stack(tiff_file *file, const tiff_stack *stack, image_sink *sink, failure *why)
{
    tiff_decoder decoder = {.sink = sink};
    sink->layout = stack->layout;
    bool read = false;
    if (stack->is_contiguous) {
        read = read_contiguous(&decoder, file, stack, why);
    } else {
        read = tiff_rewind(file, why) &&
               tiff_for_each_page(file, stack->planes_are_slices, read_page, &decoder, why);
    }
    free(decoder.band);
    free(decoder.block);
    return read;
}

bool tiff_describe(const source_location *location, image_layout *layout, failure *why)
{
    tiff_file file;
    if (!tiff_open(&file, location, why)) {
        return false;
    }
    tiff_stack stack;
    const bool described = tiff_stack_describe(&file, &stack, why);
    if (described) {
        *layout = stack.layout;
    }
    tiff_close(&file);
    return described;
}

bool tiff_read(const source_location *location, image_sink *sink, failure *why)
{
    tiff_file file;
    if (!tiff_open(&file, location, why)) {
        return false;
    }
    tiff_stack stack;
    const bool read = tiff_stack_describe(&file, &stack, why) && read_stack(&file, &stack, sink, why);
    tiff_close(&file);
    return read;
}
