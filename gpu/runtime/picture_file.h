#pragma once

#include "gpu/runtime/simulation.h"
#include "protocol/formats/picture.h"

enum {
    PICTURE_PIXELS_AT_A_TIME = 1 << 20 /* to draw or copy, between two calls of run_keep_going */
};

/* Writes an output as PNG, from a byte for each pixel in the device's memory. */
bool run_write_picture(job_run *run, int output, const uint8_t *on_device, picture_size size,
                       const picture_palette *palette);

/* The same from the host's memory. */
bool run_write_host_picture(job_run *run, int output, const uint8_t *pixels, picture_size size,
                            const picture_palette *palette);
