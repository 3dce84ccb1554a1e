/* Runs jobs in this process, as a worker does but in slices of random length. */
#pragma once

#include "gpu/runtime/runner.h"
#include "tests/support/checks.h"

/* Defines a test that runs on the CPU, and another that runs on the GPU or is skipped. */
#define DEVICE_TEST(suite, name)      \
    static void suite##_##name(void); \
    Test(suite, name##_on_cpu)        \
    {                                 \
        engine_open(BACKEND_CPU);     \
        suite##_##name();             \
    }                                 \
    Test(suite, name##_on_gpu)        \
    {                                 \
        engine_open(BACKEND_CUDA);    \
        suite##_##name();             \
    }                                 \
    static void suite##_##name(void)

void engine_open(backend type);
bool engine_is_gpu(void);
int engine_cpu_threads(void);

/* Of the open device, for a test of a back end by itself. */
device_stream *engine_stream(void);

/* The outcome of a job, which must end `done`. Each slice is asked for at most `max_steps`. */
json_t *engine_run(const char *spec, int64_t max_steps);

/* The outcome of a job, however it ends. */
json_t *engine_try(const char *spec);

/* engine_run on the CPU, whichever device is open. */
json_t *engine_run_on_cpu(const char *spec);

/* One attempt at a job. Its slices are counted from 1. */
typedef struct {
    const char *checkpoints;
    int64_t memory_bytes; /* reserved for it, or 0 */
    int64_t max_steps;    /* in a slice; at least 1 */
    bool is_on_cpu;       /* whichever device is open */
    int saves_after;      /* the slice that a periodic checkpoint follows, or 0 */
    interrupt_request interrupt;
    int interrupt_in;          /* a slice, or 0 for before the start */
    bool awaits_checkpoint;    /* instead, it is interrupted once the runner has chosen to save it */
    bool is_counted;           /* it begins with no memory reserved, and is granted just what it asks for */
    int64_t limits[RESOURCES]; /* of that; 0 for none */
    double park_grace_seconds;
    const simulation *(*find_simulation)(const job_kind *kind); /* NULL for the real kinds */

    /* What the attempt did. */
    int64_t max_asked[RESOURCES];
    int slices;
    double progress_at_start; /* reported before any slice; else 0 */
} attempt;

/* Its outcome, however it ends. The outputs of the attempt before are deleted first, as by the daemon. */
json_t *engine_attempt(const char *spec, attempt *plan);

/* The path of what later specs name as an upload under this key. */
void engine_give_file(const char *key, const char *path);

/* An output of the last job. */
blob engine_file(const char *name);
