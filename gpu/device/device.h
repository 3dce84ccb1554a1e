/*
 * The device that a worker owns, a GPU or the CPU, behind one interface.
 *
 * Work is queued on a stream, and may still be running when a call returns. A stream remembers its
 * first failure, so a caller checks only where it needs an answer: an allocation, a read or a wait.
 */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/job/backend.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const struct device_driver *driver;
    backend type;
    int index;
    char name[256];
    char pci_bus_id[32]; /* of a GPU */
    uint64_t memory_total;
    int processors;          /* multiprocessors, or cores */
    bool shares_page_tables; /* of a GPU, with the host */
} device;

typedef struct {
    const device *owner;
    bool fills_device; /* its slices take turns, so they may use all of the device */
    int processors;    /* as many as it may use */
    int host_threads;  /* for what its job does on the host */
    failure fault;

    struct allowance *memory;          /* of the job that has the stream, or NULL */
    struct device_allocation *counted; /* those that are taken from it */
    size_t counted_count;

    struct CUstream_st *cuda;
    struct CUevent_st *cuda_events[2];
    double started; /* the CPU's timer */
} device_stream;

/*
 * How many GPUs there are. With none, `why` has FAIL_NOT_FOUND on a machine that has no GPU or no driver, and
 * FAIL_UNSUPPORTED in a build without CUDA. Any other code is an error, which a new process may not meet.
 */
int device_count_gpus(failure *why);

/* One device a process. It has passed device_self_test. FAIL_UNSUPPORTED means that it never will. */
bool device_open(device *opened, backend type, int index, failure *why);

bool device_self_test(const device *tested, failure *why);

/* The memory that jobs can have in all, beside what other programs hold. */
uint64_t device_memory_available(const device *asked);

/* Gives the memory that no job holds back to other programs. */
void device_trim(const device *idle);

/* A stream that does not fill the device has priority over those that do. Only one thread uses it. */
bool device_stream_open(device_stream *stream, const device *owner, bool fills_device);
void device_stream_close(device_stream *stream);

/* Zeroed memory, which counts against the stream's allowance; or NULL. */
void *device_allocate(device_stream *stream, size_t bytes);
void device_release(device_stream *stream, void *memory);
void device_clear(device_stream *stream, void *memory, size_t bytes);

/* `from` may be reused at once. */
void device_write(device_stream *stream, void *to, const void *from, size_t bytes);

/* New memory that holds these bytes, or NULL. */
void *device_copy_of(device_stream *stream, const void *from, size_t bytes);

/* These wait for all that is queued, and return whether the stream is still sound. */
bool device_read(device_stream *stream, void *to, const void *from, size_t bytes);
bool device_wait(device_stream *stream);

/* The device's own time for what is queued between the two. Stopping waits. */
void device_start_timer(device_stream *stream);
bool device_stop_timer(device_stream *stream, double *seconds);

#ifdef __cplusplus
}
#endif
