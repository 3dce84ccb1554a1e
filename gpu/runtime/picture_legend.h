/* What a PNG or a GIF says of itself in its comment, so that a viewer can give it a colour scale and frame
 * it. */
#pragma once

#include "protocol/formats/picture.h"

/* Pixels from (left, top) up to (right, bottom). All 0 for none. */
typedef struct {
    int64_t left;
    int64_t top;
    int64_t right;
    int64_t bottom;
} picture_region;

/* The least region that holds both. */
picture_region picture_region_union(picture_region one, picture_region other);

/* The bounding box of what is not background; none if the palette has no background. */
picture_region picture_foreground(const uint8_t *pixels, picture_size size, const picture_palette *palette);

/* JSON for the caller to free, as docs/dashboard.md describes it; NULL if the shades stand for no quantity.
 */
char *picture_legend(const picture_palette *palette, picture_region foreground);
