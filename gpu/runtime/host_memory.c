/* A job's memory on the host, as simulation.h declares it. A block counts for its size in the C library. */
#include "gpu/device/allowance.h"
#include "gpu/runtime/simulation.h"
#include "protocol/base/text.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20
};

/* The sanitizers do not all take NULL, as the C library does. */
static int64_t size_of_block(void *memory)
{
    return memory != NULL ? (int64_t)malloc_usable_size(memory) : 0;
}

bool run_count_memory(job_run *run, int64_t bytes, failure *why)
{
    if (bytes > 0) {
        return allowance_take(run->host_memory, bytes, why);
    }
    allowance_give_back(run->host_memory, -bytes);
    return true;
}

/* Replaces the `counted` bytes by the size of the block that the allocator really gave. */
static void correct_count(job_run *run, int64_t counted, void *memory)
{
    allowance_give_back(run->host_memory, counted - size_of_block(memory));
}

static void fail_to_allocate(size_t bytes, failure *why)
{
    fail(why, FAIL_OUT_OF_MEMORY, NULL, "the host cannot spare %s", phrase_of_bytes((double)bytes).text);
}

/* With small pages, the faults of a new block take several times as long as filling it. */
static void ask_for_huge_pages(char *memory, size_t bytes)
{
    const size_t unaligned = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (bytes >= unaligned + HUGE_PAGE_BYTES) {
        madvise(memory + unaligned, (bytes - unaligned) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
}

void *run_allocate(job_run *run, int64_t count, size_t size)
{
    const size_t bytes = ((size_t)count + 1) * size;
    if (!run_count_memory(run, (int64_t)bytes, &run->why)) {
        return NULL;
    }
    void *const memory = calloc((size_t)count + 1, size);
    correct_count(run, (int64_t)bytes, memory);
    if (memory == NULL) {
        fail_to_allocate(bytes, &run->why);
        return NULL;
    }
    ask_for_huge_pages(memory, bytes);
    return memory;
}

void *run_resize(job_run *run, void *memory, size_t bytes, failure *why)
{
    const int64_t growth = (int64_t)bytes - size_of_block(memory);
    if (!run_count_memory(run, growth, why)) {
        return NULL;
    }
    void *const resized = realloc(memory, bytes);
    correct_count(run, (int64_t)bytes, resized != NULL ? resized : memory);
    if (resized == NULL) {
        fail_to_allocate(bytes, why);
    }
    return resized;
}

void run_free(job_run *run, void *memory)
{
    allowance_give_back(run->host_memory, size_of_block(memory));
    free(memory);
}
