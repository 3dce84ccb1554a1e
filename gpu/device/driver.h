/* What each kind of device implements. Failures go into the stream's `fault`. */
#pragma once

#include "gpu/device/types.h"

struct device_driver {
    int (*count)(failure *why);
    bool (*open)(device *opened, failure *why);
    uint64_t (*available)(const device *asked); /* NULL where it is all of the memory */
    void (*trim)(const device *idle);
    void (*open_stream)(device_stream *stream);
    void (*close_stream)(device_stream *stream);
    void *(*allocate)(device_stream *stream, size_t bytes);
    void (*release)(device_stream *stream, void *memory);
    void (*clear)(device_stream *stream, void *memory, size_t bytes);
    void (*copy)(device_stream *stream, void *to, const void *from, size_t bytes);
    void (*increment)(device_stream *stream, uint32_t *word); /* for the self-test */
    void (*wait)(device_stream *stream);
    void (*start_timer)(device_stream *stream);
    double (*stop_timer)(device_stream *stream);
};

extern const struct device_driver CPU_DRIVER;
extern const struct device_driver CUDA_DRIVER;
