/* The shape and sample type of an image, and the parts in which its samples are handed over. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

/* In native byte order. Other widths are widened to the next of these, and 64-bit integers become reals. */
typedef enum {
    IMAGE_UINT8,
    IMAGE_INT8,
    IMAGE_UINT16,
    IMAGE_INT16,
    IMAGE_UINT32,
    IMAGE_INT32,
    IMAGE_FLOAT32,
    IMAGE_FLOAT64
} image_sample_type;

typedef struct {
    int dimensions; /* 2 or 3 */
    int cells[3];   /* along x, y and z, which has 1 in 2-D */
    image_sample_type type;
    bool fortran_order; /* x varies slowest in the file, and not fastest */
    bool top_row_first; /* each slice's rows run from the highest y down */
} image_layout;

enum {
    IMAGE_PART_BYTES = 1 << 21,  /* at most */
    IMAGE_BUFFER_BYTES = 1 << 26 /* the limit on what a format forces a reader to hold at once */
};

typedef struct {
    int64_t first; /* the index of samples[0], in the file's order */
    int64_t count;
    const void *samples; /* valid during the call */
} image_part;

typedef struct {
    bool (*visit)(void *context, const image_part *part, failure *why); /* false ends the reading */
    void *context;
} image_visitor;

size_t image_sample_bytes(image_sample_type type);
int64_t image_sample_count(const image_layout *layout);

/* Sets `cells` from the sides that a file claims, or refuses an image that is empty or enormous. */
bool image_set_cells(image_layout *layout, int64_t width, int64_t height, int64_t depth, failure *why);
