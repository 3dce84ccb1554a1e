/* This machine's devices, each with its worker. They are numbered as they are found: a GPU may come late. */
#pragma once

#include "server/executors/local/probe.h"
#include "server/executors/local/worker.h"

typedef struct {
    runtime *runtime;
    worker_listener listener;
    uv_timer_t watchdog;
    double checked_at;
    double resumed_at; /* time for which the daemon itself was suspended counts against no worker */
    probe *probe;      /* NULL where no GPU is looked for */
    int gpu_count;     /* as CUDA has it */
    int size;
    worker workers[MAX_DEVICES];
    device_load loads[MAX_DEVICES];
} worker_pool;

/* Starts the workers, and runs the loop until each is ready or has failed. NULL on failure. */
worker_pool *pool_open(runtime *daemon, worker_listener listener, failure *why);

/* Kills the workers, with no further callback. */
void pool_stop(worker_pool *self);
void pool_close(worker_pool *self);

/* What "auto" means now: a GPU once one has worked, even if it is down since. */
backend pool_default_backend(const worker_pool *self);

/* Whether there is a usable GPU, or an error that may hide one. */
bool pool_expects_gpu(const worker_pool *self);

/* As in server/jobs/executor.h. */
const char *pool_missing_gpu(const worker_pool *self);
json_t *pool_describe(const worker_pool *self);
bool pool_is_healthy(const worker_pool *self, failure *why);
