#include "gpu/device/device.h"

#include "gpu/device/allowance.h"
#include "gpu/device/driver.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"

#include <omp.h>
#include <stdlib.h>

enum {
    MAX_HOST_THREADS = 16 /* since each running job may have as many */
};

struct device_allocation {
    const void *memory;
    int64_t bytes;
};

static const struct device_driver *driver_for(backend type, failure *why)
{
    static const struct device_driver *const DRIVERS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
        [BACKEND_CUDA] = &CUDA_DRIVER,
#endif
        [BACKEND_CPU] = &CPU_DRIVER,
    };
    if (DRIVERS[type] == NULL) {
        fail(why, FAIL_UNSUPPORTED, NULL,
             "this build has no CUDA, since nvcc was not found when it was made");
    }
    return DRIVERS[type];
}

static bool is_ok(const device_stream *stream)
{
    return stream->fault.code == FAIL_NONE;
}

int device_count_gpus(failure *why)
{
    const struct device_driver *const driver = driver_for(BACKEND_CUDA, why);
    return driver != NULL ? driver->count(why) : 0;
}

bool device_open(device *opened, backend type, int index, failure *why)
{
    *opened = (device){.driver = driver_for(type, why), .type = type, .index = index};
    if (opened->driver == NULL || !opened->driver->open(opened, why)) {
        return false;
    }
    text_make_utf8(opened->name);
    return device_self_test(opened, why);
}

bool device_self_test(const device *tested, failure *why)
{
    device_stream stream;
    uint32_t *const word =
        device_stream_open(&stream, tested, false) ? device_allocate(&stream, sizeof *word) : NULL;
    uint32_t answer = 0;
    if (word != NULL) {
        tested->driver->increment(&stream, word);
        if (device_read(&stream, &answer, word, sizeof answer) && answer != 1) {
            fail(&stream.fault, FAIL_DEVICE_FAULT, NULL, "the device's self-test gave a wrong answer");
        }
        device_release(&stream, word);
    }
    device_stream_close(&stream);
    *why = stream.fault;
    return is_ok(&stream);
}

uint64_t device_memory_available(const device *asked)
{
    return asked->driver->available != NULL ? asked->driver->available(asked) : asked->memory_total;
}

void device_trim(const device *idle)
{
    idle->driver->trim(idle);
}

bool device_stream_open(device_stream *stream, const device *owner, bool fills_device)
{
    *stream = (device_stream){.owner = owner,
                              .fills_device = fills_device,
                              .processors = owner->processors,
                              .host_threads = (int)lesser(omp_get_max_threads(), MAX_HOST_THREADS)};
    owner->driver->open_stream(stream);
    return is_ok(stream);
}

void device_stream_close(device_stream *stream)
{
    stream->owner->driver->close_stream(stream);
    free(stream->counted);
    stream->counted = NULL;
}

static void *allocate(device_stream *stream, size_t bytes)
{
    void *const memory = stream->owner->driver->allocate(stream, bytes);
    if (memory == NULL && (is_ok(stream) || stream->fault.code == FAIL_OUT_OF_MEMORY)) {
        fail(&stream->fault, FAIL_OUT_OF_MEMORY, NULL,
             "%s has not %s free; another program may be using its memory", stream->owner->name,
             phrase_of_bytes((double)bytes).text);
    }
    return memory;
}

void *device_allocate(device_stream *stream, size_t bytes)
{
    if (!is_ok(stream)) {
        return NULL;
    }
    if (stream->memory == NULL) {
        return allocate(stream, bytes);
    }
    if (!allowance_take(stream->memory, (int64_t)bytes, &stream->fault)) {
        return NULL;
    }
    void *const memory = allocate(stream, bytes);
    if (memory == NULL) {
        allowance_give_back(stream->memory, (int64_t)bytes);
        return NULL;
    }
    stream->counted = must_grow(stream->counted, stream->counted_count, sizeof *stream->counted);
    stream->counted[stream->counted_count++] = (struct device_allocation){memory, (int64_t)bytes};
    return memory;
}

static void stop_counting(device_stream *stream, const void *memory)
{
    for (size_t i = stream->counted_count; i-- > 0;) {
        if (stream->counted[i].memory == memory) {
            allowance_give_back(stream->memory, stream->counted[i].bytes);
            stream->counted[i] = stream->counted[--stream->counted_count];
            return;
        }
    }
}

void device_release(device_stream *stream, void *memory)
{
    if (memory != NULL) {
        stop_counting(stream, memory);
        stream->owner->driver->release(stream, memory);
    }
}

void device_clear(device_stream *stream, void *memory, size_t bytes)
{
    stream->owner->driver->clear(stream, memory, bytes);
}

void device_write(device_stream *stream, void *to, const void *from, size_t bytes)
{
    stream->owner->driver->copy(stream, to, from, bytes);
}

void *device_copy_of(device_stream *stream, const void *from, size_t bytes)
{
    void *const copy = device_allocate(stream, bytes);
    if (copy != NULL) {
        device_write(stream, copy, from, bytes);
    }
    return copy;
}

bool device_read(device_stream *stream, void *to, const void *from, size_t bytes)
{
    stream->owner->driver->copy(stream, to, from, bytes);
    return device_wait(stream);
}

bool device_wait(device_stream *stream)
{
    stream->owner->driver->wait(stream);
    return is_ok(stream);
}

void device_start_timer(device_stream *stream)
{
    stream->owner->driver->start_timer(stream);
}

bool device_stop_timer(device_stream *stream, double *seconds)
{
    *seconds = stream->owner->driver->stop_timer(stream);
    return is_ok(stream);
}
