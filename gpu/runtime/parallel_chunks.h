/* Work on the host, such as formatting a file, whose pieces are made on several cores and taken in order. */
#pragma once

#include "gpu/runtime/simulation.h"

/* On any thread, beside other pieces. What it writes is held in memory until it is taken. */
typedef void chunk_producer(void *context, int64_t piece, FILE *bytes);

/* On the job's own thread, unless the piece is empty. The bytes are aligned for any type. */
typedef void chunk_consumer(void *context, int64_t piece, const void *bytes, size_t length);

/* False if the run has failed, or is not to keep going. */
bool run_parallel_chunks(job_run *run, int64_t count, chunk_producer *make, chunk_consumer *take,
                         void *context);
