/* Gathers a reader's samples into parts for a visitor, and refuses any that is not finite. */
#pragma once

#include "protocol/formats/image_layout.h"
#include "protocol/formats/source.h"

typedef struct {
    const source_location *location;
    image_visitor visitor;
    image_layout layout; /* set by the reader, before its first sample */
    int64_t delivered;   /* samples */
    size_t held;         /* bytes of `part` */
    unsigned char *part; /* IMAGE_PART_BYTES */
} image_sink;

/* Appends samples of the layout's type. */
bool image_sink_write(image_sink *sink, const void *samples, size_t count, failure *why);

/* Delivers the samples that are held. */
bool image_sink_flush(image_sink *sink, failure *why);
