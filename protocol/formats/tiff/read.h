/* A TIFF as an image, decoded by libtiff: one page is 2-D, and several are the slices of a volume. */
#pragma once

#include "protocol/formats/image_sink.h"

bool tiff_describe(const source_location *location, image_layout *layout, failure *why);
bool tiff_read(const source_location *location, image_sink *sink, failure *why);
