/* What one directory of a TIFF says of its pixels, and whether they can be read. */
#pragma once

#include "protocol/formats/pixel_format.h"
#include "protocol/formats/tiff/file.h"

typedef enum {
    TIFF_TILES,
    TIFF_STRIPS,
    TIFF_SCANLINES /* of strips too large to decode at once */
} tiff_blocks;

typedef struct {
    uint32_t width;
    uint32_t height;
    pixel_format format;
    int planes; /* that are decoded for one slice: 3 for separate colours, or else 1 */
    int slices; /* more than 1 where each plane is a slice */
    bool top_row_first;

    /* A block is what one call of libtiff decodes. */
    tiff_blocks blocks;
    uint32_t block_width;
    uint32_t block_height;
    size_t block_row_bytes;
} tiff_page;

/* Whether the current directory is a thumbnail, a level of a pyramid or a transparency mask. */
bool tiff_page_is_auxiliary(const tiff_file *file);

/* Describes the current directory. `planes_are_slices` overrules its claim that they are colours. */
bool tiff_page_describe(tiff_file *file, bool planes_are_slices, tiff_page *page, failure *why);
