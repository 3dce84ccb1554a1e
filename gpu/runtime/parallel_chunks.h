/* Host work, such as formatting a file, whose chunks are produced on several cores and consumed in order. */
#pragma once

#include "gpu/runtime/simulation.h"

/* On any thread, beside other chunks, and without the device. What it writes is buffered in memory. */
typedef void chunk_producer(void *context, int64_t chunk, FILE *bytes);

/* On the job's own thread, unless the chunk is empty. The bytes are aligned for any type. */
typedef void chunk_consumer(void *context, int64_t chunk, const void *bytes, size_t length);

/* False if the job has failed or must stop. */
bool run_parallel_chunks(job_run *run, int64_t count, chunk_producer *produce, chunk_consumer *consume,
                         void *context);

/* The same, for chunks that are only appended to `file`. A lone one is written straight there. */
bool write_parallel_chunks(job_run *run, FILE *file, int64_t count, chunk_producer *produce, void *context);
