/*
 * The device that a worker owns, a GPU or the CPU, behind one interface.
 *
 * Work is queued on a stream, and may still be running when a call returns. A stream remembers its
 * first failure, so a caller checks only where it needs an answer: an allocation, a read or a wait.
 */
#pragma once

#include "gpu/device/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * How many GPUs there are. With none, `why` has FAIL_NOT_FOUND on a machine that has no GPU or no driver, and
 * FAIL_UNSUPPORTED in a build without CUDA. Any other code is an error, which a new process may not meet.
 */
int device_count_gpus(failure *why);

/* Opens the process's one device, and tests it. FAIL_UNSUPPORTED means that trying again cannot help. */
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

/* These wait for all that is queued, and return whether the stream is free of faults. */
bool device_read(device_stream *stream, void *to, const void *from, size_t bytes);
bool device_wait(device_stream *stream);

/* The device's own time for what is queued between the two. Stopping waits. */
void device_start_timer(device_stream *stream);
bool device_stop_timer(device_stream *stream, double *seconds);

#ifdef __cplusplus
}
#endif
