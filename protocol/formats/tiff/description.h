/* What ImageJ, tifffile and OME-TIFF say of a stack, in the ImageDescription of its first page. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t pages;          /* that the stack should have, or 0 if it does not say */
    int axes;               /* longer than 1, besides a page's own: depth, time, channels */
    bool planes_are_slices; /* tifffile saves an array of 3 or 4 slices as one page of separate colours */
} tiff_description;

/* `channels` are those of each of the page's pixels. */
tiff_description tiff_description_parse(const char *text, int64_t width, int64_t height, int channels);
