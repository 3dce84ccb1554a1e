/* Makes image files. Their values come from test_pixel, so that a test can tell what each should be. */
#pragma once

#include "tests/support/basics.h"

/* A member that is left out gives the usual: one page of 8-bit unsigned grey, uncompressed. */
typedef struct {
    uint32_t width;
    uint32_t height;
    int pages;
    int bits;
    int channels;
    bool is_planar;
    bool has_thumbnails; /* one before each page */
    uint32_t tile_side;
    uint32_t strip_rows;
    const char
        *mode; /* of TIFFOpen: "wb" is big-endian, "w8" is BigTIFF, and "a" adds to the last one made */
    const char *description;
    struct {
        uint32_t tag; /* 0 ends the list */
        int value;
    } tags[4];
} tiff_recipe;

/* The bits of a value. Those of a real are always finite. */
uint64_t test_pixel(int64_t x, int64_t y, int64_t z, int channel, int bits);

blob tiff_of(tiff_recipe recipe);

/* A 16-bit big-endian stack with one directory, as ImageJ saves a large one. It has `pages` of those it
 * claims. */
blob imagej_stack_of(uint32_t width, uint32_t height, int pages, const char *description);

blob png_of(uint32_t width, uint32_t height, int bits, int colour_type, bool is_interlaced);

/* `shape` is the inside of a Python tuple. */
blob npy_of(const char *dtype, bool fortran_order, const char *shape, const void *values, size_t bytes);
