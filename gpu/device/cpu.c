/* The CPU as a device. Its streams do their work at once, on the calling thread and OpenMP's. */
#include "gpu/device/driver.h"
#include "protocol/base/cgroup.h"
#include "protocol/base/clock.h"

#include <malloc.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static bool open_cpu(device *opened, failure *why)
{
    (void)why;
    uv_cpu_info_t *cores = NULL;
    int core_count = 0;
    const bool named = uv_cpu_info(&cores, &core_count) == 0 && core_count > 0;
    snprintf(opened->name, sizeof opened->name, "%s", named ? cores[0].model : "CPU");
    uv_free_cpu_info(cores, core_count);

    const uint64_t installed = uv_get_total_memory();
    const uint64_t allowed = (uint64_t)cgroup_memory_limit();
    opened->memory_total = allowed != 0 && allowed < installed ? allowed : installed;
    opened->processors = omp_get_max_threads();

    /* Under another allocator, glibc's is set up by its first trim, and two first trims at once crash. */
    malloc_trim(0);
    return true;
}

static void trim(const device *idle)
{
    (void)idle;
    malloc_trim(0);
}

static void open_stream(device_stream *stream)
{
    if (!stream->fills_device) {
        stream->processors = 1;
        stream->host_threads = 1;
    }
}

static void do_nothing(device_stream *stream)
{
    (void)stream;
}

static void *allocate(device_stream *stream, size_t bytes)
{
    (void)stream;
    return calloc(1, bytes);
}

static void release(device_stream *stream, void *memory)
{
    (void)stream;
    free(memory);
}

static void clear(device_stream *stream, void *memory, size_t bytes)
{
    (void)stream;
    memset(memory, 0, bytes);
}

static void copy(device_stream *stream, void *to, const void *from, size_t bytes)
{
    (void)stream;
    memcpy(to, from, bytes);
}

static void increment(device_stream *stream, uint32_t *word)
{
    (void)stream;
    ++*word;
}

static void start_timer(device_stream *stream)
{
    stream->started = clock_seconds();
}

static double stop_timer(device_stream *stream)
{
    return clock_seconds() - stream->started;
}

const struct device_driver CPU_DRIVER = {
    .open = open_cpu,
    .trim = trim,
    .open_stream = open_stream,
    .close_stream = do_nothing,
    .allocate = allocate,
    .release = release,
    .clear = clear,
    .copy = copy,
    .increment = increment,
    .wait = do_nothing,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};
