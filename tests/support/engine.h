/* Runs jobs in this process, as a worker does but in slices of random length. */
#pragma once

#include "protocol/backend.h"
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

/* The outcome of a job, which must end `done`. Each slice is asked for at most `most_steps`. */
json_t *engine_run(const char *spec, int64_t most_steps);

/* The outcome of a job, however it ends. */
json_t *engine_try(const char *spec);

/* engine_run on the CPU, whichever device is open. */
json_t *engine_run_on_cpu(const char *spec);

/* The path of what later specs name as an upload under this key. */
void engine_give_file(const char *key, const char *path);

/* An output of the last job. */
blob engine_file(const char *name);
