/* How a decoder's rows hold their pixels, and their conversion to an image's samples. */
#pragma once

#include "protocol/formats/image_layout.h"

typedef enum {
    PIXEL_UNSIGNED,
    PIXEL_SIGNED,
    PIXEL_REAL
} pixel_number;

/* Values of whole bytes are in native byte order. Others are packed, from each byte's high bit down. */
typedef struct {
    pixel_number number;
    int bits;       /* of a value: 1 to 32, or 64. A real has 16, 32 or 64, and a colour 8 or 16 */
    int channels;   /* values for each pixel of a row. Those after the grey, or the blue, are ignored */
    bool is_colour; /* with one channel, red, green and blue come in rows of their own */
} pixel_format;

image_sample_type pixel_sample_type(const pixel_format *format);

/* Converts the first `count` pixels of a row. Separate colours take a call each, with `plane` 0, 1 and 2. */
void pixel_convert_row(const pixel_format *format, int plane, const unsigned char *row, size_t count,
                       void *samples);
