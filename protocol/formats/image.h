/*
 * Reads a picture or a volume in bounded memory: a TIFF, a PNG or a .npy file, gzipped or not, told apart by
 * content. A sample is the value that the file stores: a palette's index, a grey level whether white is 0 or
 * not, or 65536 R + 256 G + B (of each channel's high byte). Transparency is ignored.
 */
#pragma once

#include "protocol/formats/image_layout.h"
#include "protocol/formats/source.h"

enum {
    IMAGE_SIGNATURE_BYTES = 4
};

/* Whether a file that starts with these bytes would be decoded by libtiff or libpng. */
bool image_needs_library(const char *start, size_t length);

/* Reads the headers, and decodes no pixel. The answer is kept in the location's memo. */
bool image_describe(const source_location *location, image_layout *layout, failure *why);

/* Hands every sample to the visitor, in the file's order. A NaN or an infinity is invalid. */
bool image_read(const source_location *location, image_visitor visitor, failure *why);

/* Whether image_read would succeed. The answer is kept in the location's memo. */
bool image_check(const source_location *location, failure *why);
