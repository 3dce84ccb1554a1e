/* A PNG as an image, decoded by libpng. */
#pragma once

#include "protocol/formats/image_sink.h"

bool image_png_describe(const source_location *location, image_layout *layout, failure *why);
bool image_png_read(const source_location *location, image_sink *sink, failure *why);
