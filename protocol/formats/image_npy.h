/* A .npy file as an image: an array indexed [y, x] or [z, y, x]. */
#pragma once

#include "protocol/formats/image_sink.h"

bool image_npy_describe(const source_location *location, image_layout *layout, failure *why);
bool image_npy_read(const source_location *location, image_sink *sink, failure *why);
