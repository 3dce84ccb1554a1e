#include "gpu/runtime/parallel_chunks.h"

#include "protocol/base/portable.h"

#include <stdio_ext.h>
#include <string.h>

enum {
    CHUNKS_PER_BATCH = 64
};

typedef struct {
    job_run *run;
    char *bytes;
    size_t length;
    size_t capacity;
    failure why;
} chunk_buffer;

/* In place of open_memstream, which drops what it finds no room for and does not say so. */
static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    chunk_buffer *const buffer = cookie;
    if (buffer->why.code == FAIL_NONE && buffer->length + count > buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + count);
        char *const grown = run_resize(buffer->run, buffer->bytes, buffer->capacity, &buffer->why);
        buffer->bytes = grown != NULL ? grown : buffer->bytes;
    }
    if (buffer->why.code == FAIL_NONE) {
        memcpy(buffer->bytes + buffer->length, bytes, count);
        buffer->length += count;
    }
    return (ssize_t)count;
}

static void produce_chunk(chunk_buffer *buffer, chunk_producer *produce, void *context, int64_t chunk)
{
    buffer->length = 0;
    FILE *const bytes = fopencookie(buffer, "w", (cookie_io_functions_t){.write = append});
    if (bytes == NULL) {
        fail(&buffer->why, FAIL_OUT_OF_MEMORY, NULL, "the host has run out of memory");
        return;
    }
    __fsetlocking(bytes, FSETLOCKING_BYCALLER);
    produce(context, chunk, bytes);
    fclose(bytes);
}

static bool check_buffers(job_run *run, const chunk_buffer *buffers, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        if (buffers[k].why.code != FAIL_NONE) {
            run->why = buffers[k].why;
            return false;
        }
    }
    return true;
}

/* The buffers serve every batch, since touching new memory costs more than filling it. */
static bool run_in_batches(job_run *run, int64_t count, chunk_producer *produce, void *producer_context,
                           chunk_consumer *consume, void *consumer_context)
{
    chunk_buffer buffers[CHUNKS_PER_BATCH] = {0};
    bool is_going = true;
    for (int64_t first = 0; first < count && is_going; first += CHUNKS_PER_BATCH) {
        const int64_t chunks = lesser(CHUNKS_PER_BATCH, count - first);
        run_begin_host_work(run);
#pragma omp parallel for schedule(dynamic) num_threads(run->stream->host_threads) if (chunks > 1)
        for (int64_t k = 0; k < chunks; k++) {
            buffers[k].run = run;
            produce_chunk(&buffers[k], produce, producer_context, first + k);
        }
        is_going = run_end_host_work(run) && check_buffers(run, buffers, chunks);
        for (int64_t k = 0; k < chunks && is_going; k++) {
            if (buffers[k].length > 0) {
                consume(consumer_context, first + k, buffers[k].bytes, buffers[k].length);
            }
        }
    }
    for (int k = 0; k < CHUNKS_PER_BATCH; k++) {
        run_free(run, buffers[k].bytes);
    }
    return is_going;
}

bool run_parallel_chunks(job_run *run, int64_t count, chunk_producer *produce, chunk_consumer *consume,
                         void *context)
{
    return run_in_batches(run, count, produce, context, consume, context);
}

static void append_to_file(void *file, int64_t chunk, const void *bytes, size_t length)
{
    (void)chunk;
    fwrite(bytes, 1, length, file);
}

bool write_parallel_chunks(job_run *run, FILE *file, int64_t count, chunk_producer *produce, void *context)
{
    if (count == 1) {
        produce(context, 0, file);
        return true;
    }
    return run_in_batches(run, count, produce, context, append_to_file, file);
}
