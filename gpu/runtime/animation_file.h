/* Writes an output as an animated GIF that loops. Frames have a byte for each pixel, from the top row. */
#pragma once

#include "gpu/runtime/simulation.h"
#include "protocol/formats/picture.h"

typedef struct {
    picture_size size; /* each side is below 65536 */
    const picture_palette *palette;
    int64_t frames;
    void *context;

    /* Gets what a frame is drawn from, such as a part of a scratch file. On the job's thread, in order. */
    bool (*fetch)(void *context, int64_t frame, void *fetched);
    size_t source_bytes; /* the most that one takes */

    /* On any thread, beside other frames. NULL if what is fetched is the pixels. */
    void (*draw)(void *context, int64_t frame, const void *fetched, uint8_t *pixels);
} animation;

/*
 * Several frames are drawn and compressed at once, as host work. Those take at most ANIMATION_BATCH_BYTES of
 * the job's host memory, unless a single frame needs more: its source, and five bytes a pixel.
 */
bool run_write_animation(job_run *run, int output, const animation *film);
