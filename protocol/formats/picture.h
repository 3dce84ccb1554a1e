/* The sizes and colours of pictures, which have one byte a pixel. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Of host memory, for the frames that are compressed at once: room for 16 of the largest usual size. */
    ANIMATION_BATCH_BYTES = 448 << 20
};

typedef struct {
    int64_t width;
    int64_t height;
} picture_size;

/* Shades 0 to `last_shade` stand for values from `lowest` to `highest`, in even steps. */
typedef struct {
    const char *quantity; /* its name; NULL for a picture with no such scale */
    double lowest;
    double highest;
    int last_shade;
} picture_scale;

typedef struct {
    uint8_t rgb[256][3];
    picture_scale scale;
    bool has_background; /* shade 0 is empty space */
} picture_palette;

/* A grid's shape, scaled so that its longer side has this many pixels. */
picture_size picture_size_of(int64_t width, int64_t height, int64_t longer_side);

/* A grid's longer side, kept from 512 to 2048. */
int64_t picture_usual_side(int64_t width, int64_t height);

/* From deep violet through teal to yellow, in steps that look equal, and do so in grey too. Sets no scale. */
void picture_fill_uniform_palette(picture_palette *palette);
