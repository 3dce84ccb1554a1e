#include "protocol/formats/tiff/page.h"

#include <inttypes.h>

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t fallback)
{
    uint16_t value = fallback;
    TIFFGetField(tiff, tag, &value);
    return value;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t fallback)
{
    uint32_t value = fallback;
    TIFFGetField(tiff, tag, &value);
    return value;
}

bool tiff_page_is_auxiliary(const tiff_file *file)
{
    return (long_tag(file->tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
}

static bool check_compression(TIFF *tiff, failure *why)
{
    const uint16_t scheme = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    return TIFFIsCODECConfigured(scheme) ||
           fail(why, FAIL_UNSUPPORTED, NULL,
                "the TIFF has compression scheme %d, which cannot be read; save it with LZW, deflate or none",
                scheme);
}

static bool find_number(TIFF *tiff, pixel_format *format, failure *why)
{
    const int bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    format->bits = bits;
    switch (short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)) {
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID:
        format->number = PIXEL_UNSIGNED;
        break;
    case SAMPLEFORMAT_INT:
        format->number = PIXEL_SIGNED;
        break;
    case SAMPLEFORMAT_IEEEFP:
        format->number = PIXEL_REAL;
        return bits == 16 || bits == 32 || bits == 64 ||
               fail(why, FAIL_UNSUPPORTED, NULL,
                    "the TIFF holds %d-bit reals; they must have 16, 32 or 64 bits", bits);
    default:
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the TIFF holds complex numbers; it must hold integers or reals");
    }
    return (bits >= 1 && bits <= 32) || bits == 64 ||
           fail(why, FAIL_UNSUPPORTED, NULL,
                "the TIFF holds %d-bit integers; they must have 1 to 32 bits, or 64", bits);
}

static bool find_colour(TIFF *tiff, bool *is_colour, failure *why)
{
    const uint16_t model = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (model == PHOTOMETRIC_YCBCR && short_tag(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        short_tag(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG) {
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        *is_colour = true;
        return true;
    }
    *is_colour = model == PHOTOMETRIC_RGB;
    return model <= PHOTOMETRIC_PALETTE ||
           fail(why, FAIL_UNSUPPORTED, NULL,
                "the TIFF is not grey, palette or RGB, but has photometric interpretation %d%s", model,
                model == PHOTOMETRIC_SEPARATED ? " (CMYK)" : "");
}

static bool has_alpha(TIFF *tiff)
{
    uint16_t count = 0;
    const uint16_t *meanings = NULL;
    return TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &meanings) && count == 1 &&
           meanings[0] != EXTRASAMPLE_UNSPECIFIED;
}

static bool find_channels(TIFF *tiff, bool planes_are_slices, tiff_page *page, failure *why)
{
    pixel_format *const format = &page->format;
    const int channels = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    const bool is_planar =
        short_tag(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    if (!find_colour(tiff, &format->is_colour, why)) {
        return false;
    }
    const bool is_one_grey = !format->is_colour && channels == 1 + has_alpha(tiff);
    format->channels = is_planar ? 1 : channels;
    page->planes = 1;
    page->slices = 1;
    if (is_planar && (planes_are_slices || (!format->is_colour && !is_one_grey))) {
        format->is_colour = false;
        page->slices = channels;
        return true;
    }
    if (!format->is_colour || channels < 3) {
        return is_one_grey ||
               fail(why, FAIL_UNSUPPORTED, NULL,
                    "the TIFF has %d channels for each pixel; save just one of them", channels);
    }
    page->planes = is_planar ? 3 : 1;
    return (format->number == PIXEL_UNSIGNED && (format->bits == 8 || format->bits == 16)) ||
           fail(why, FAIL_UNSUPPORTED, NULL,
                "the TIFF is RGB, but not of unsigned 8-bit or 16-bit integers; save it as grey");
}

static bool find_orientation(TIFF *tiff, tiff_page *page, failure *why)
{
    const uint16_t orientation = short_tag(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    page->top_row_first = orientation == ORIENTATION_TOPLEFT;
    return page->top_row_first || orientation == ORIENTATION_BOTLEFT ||
           fail(why, FAIL_UNSUPPORTED, NULL,
                "the TIFF is stored rotated or mirrored (orientation %d); save it upright", orientation);
}

/* A reader holds one block as libtiff decodes it, and the samples of a whole row of blocks. */
static bool fits_buffers(const tiff_page *page)
{
    const double sample_bytes = (double)image_sample_bytes(pixel_sample_type(&page->format));
    const double row_bytes = (double)page->block_row_bytes + sample_bytes * page->width;
    return row_bytes * page->block_height <= IMAGE_BUFFER_BYTES;
}

static bool find_blocks(tiff_file *file, tiff_page *page, failure *why)
{
    TIFF *const tiff = file->tiff;
    if (long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) != 1 || long_tag(tiff, TIFFTAG_TILEDEPTH, 1) != 1) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the TIFF holds a volume in one page (ImageDepth); save a page for each slice");
    }
    if (TIFFIsTiled(tiff)) {
        page->blocks = TIFF_TILES;
        page->block_width = long_tag(tiff, TIFFTAG_TILEWIDTH, 0);
        page->block_height = long_tag(tiff, TIFFTAG_TILELENGTH, 0);
        page->block_row_bytes = TIFFTileRowSize64(tiff);
    } else {
        const uint32_t rows = long_tag(tiff, TIFFTAG_ROWSPERSTRIP, page->height);
        page->blocks = TIFF_STRIPS;
        page->block_width = page->width;
        page->block_height = rows < page->height ? rows : page->height;
        page->block_row_bytes = TIFFScanlineSize64(tiff);
        if (!fits_buffers(page) && page->planes == 1) {
            page->blocks = TIFF_SCANLINES;
            page->block_height = 1;
        }
    }
    if (page->block_width == 0 || page->block_height == 0 || page->block_row_bytes == 0) {
        return tiff_fail(file, why);
    }
    return fits_buffers(page) || fail(why, FAIL_TOO_LARGE, NULL,
                                      "decoding %" PRIu32 " rows of the TIFF at once needs over %s; save it "
                                      "with smaller tiles or strips",
                                      page->block_height, phrase_of_bytes(IMAGE_BUFFER_BYTES).text);
}

/* Finds a truncated file without decoding it. */
static bool check_extents(tiff_file *file, failure *why)
{
    TIFF *const tiff = file->tiff;
    const uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t bytes = TIFFGetStrileByteCount(tiff, i);
        if (bytes == 0) {
            return fail(why, FAIL_INVALID, NULL, "the TIFF is incomplete: a strip or tile has no data");
        }
        if (!tiff_check_extent(file, TIFFGetStrileOffset(tiff, i), bytes, why)) {
            return false;
        }
        if (bytes > TIFF_MAX_STRIP_BYTES) {
            return fail(why, FAIL_TOO_LARGE, NULL,
                        "a strip or tile of the TIFF passes %s; save it with smaller ones",
                        phrase_of_bytes(TIFF_MAX_STRIP_BYTES).text);
        }
    }
    return true;
}

bool tiff_page_describe(tiff_file *file, bool planes_are_slices, tiff_page *page, failure *why)
{
    TIFF *const tiff = file->tiff;
    *page = (tiff_page){.width = long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                        .height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0)};
    image_layout slice;
    return image_set_cells(&slice, page->width, page->height, 1, why) && check_compression(tiff, why) &&
           find_number(tiff, &page->format, why) && find_channels(tiff, planes_are_slices, page, why) &&
           find_orientation(tiff, page, why) && find_blocks(file, page, why) && check_extents(file, why);
}
