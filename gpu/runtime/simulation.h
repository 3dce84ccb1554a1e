/*
 * A kind of job as a state machine, and what it may ask of the worker that drives it.
 *
 * The work is a number of steps, whose meaning is the kind's own. The worker asks for as many at a time
 * as make a slice, and the result must not depend on how it cuts them.
 */
#pragma once

#include "gpu/device/device.h"
#include "protocol/job/spec.h"

#include <stdio.h>

enum {
    MAX_SCRATCH_FILES = 16
};

typedef struct job_run {
    const job_spec *spec;
    const job_inputs *inputs;
    device_stream *stream;
    int64_t extra_bytes; /* what it may use of its cost's; the result must not depend on it */
    failure why;         /* where a function that returns failure says why, unless the stream has the fault */

    uint64_t steps; /* set by `create`; a kind that only estimates them revises this as it goes */
    double work;    /* set by the end, with its unit */
    const char *work_unit;
    json_t *interim; /* a few numbers by name, to show beside the progress; or NULL. The runtime frees it */

    /* The runtime's own. */
    struct run_control *control;
    struct allowance *host_memory;
    struct outputs *files;
    json_t *warnings;
} job_run;

/* A job's state on its way to the disk, or back. */
typedef struct checkpoint checkpoint;

typedef struct {
    const job_kind *kind;
    size_t state_size; /* the worker allocates the state, zeroed */

    bool (*create)(void *state, job_run *run);

    /*
     * Queues about `quota` steps, and at least one, after the first `done`. Returns how many. A failure
     * is left in `why` or in the stream.
     */
    uint64_t (*step)(void *state, job_run *run, uint64_t done, uint64_t quota);

    /* Writes what the slice just finished has left for the output files. May be NULL. */
    bool (*record)(void *state, job_run *run);

    /*
     * Passes all that steps change through the checkpoint: out of the state after a `record`, or into it
     * after `create`. The worker sees to `steps`, `work`, warnings, outputs and scratch files.
     */
    bool (*transfer)(void *state, job_run *run, checkpoint *saved);

    /*
     * Writes the remaining files, and returns the result, or NULL. With both a result and a failure in `why`,
     * the job fails but keeps its result and files.
     */
    json_t *(*finish)(void *state, job_run *run);

    /* Called whatever became of `create`. */
    void (*destroy)(void *state, job_run *run);
} simulation;

static inline bool run_wants(const job_run *run, int output)
{
    return output_in(run->spec->outputs, output);
}

/*
 * An output file that the spec wants, opened on first use; or NULL. It can only be appended to, and the
 * worker checks and closes it. Do not keep the pointer: restoring a checkpoint replaces it.
 */
FILE *run_output(job_run *run, int output);

/*
 * The same for a scratch file, numbered from 0 to MAX_SCRATCH_FILES - 1. Checkpoints cover it and the disk
 * quota counts it, like an output, but it is deleted when the job ends.
 */
FILE *run_scratch(job_run *run, int index);

/* Reads back bytes that were appended to a scratch file, as host work. */
bool run_read_scratch(job_run *run, int index, int64_t offset, void *bytes, size_t count);

/* Zeroed host memory that counts against the job's limit. NULL means that the job has failed. */
void *run_allocate(job_run *run, int64_t count, size_t size);

/* As realloc, for such memory or NULL. Any thread may call it, with a `why` of its own. */
void *run_resize(job_run *run, void *memory, size_t bytes, failure *why);

void run_free(job_run *run, void *memory);

/* For host memory that is allocated in another way: counts it before that, or uncounts it if negative. */
bool run_count_memory(job_run *run, int64_t bytes, failure *why);

/*
 * Call it now and then during any long work. False after a cancel, timeout or write error, and when the job
 * is to park without being saved. The kind must then return, and need not set `why`.
 */
bool run_keep_going(job_run *run);

/*
 * These enclose work that does not use the device, such as compiling or an optimiser. They may nest, in any
 * of a kind's functions but `destroy`. Meanwhile other jobs have the device, compute_ms does not grow, and
 * the hang timer is off until the job is due to stop. The timeout runs on, so call run_keep_going where the
 * work allows.
 *
 * Ending waits for the device again, and returns as run_keep_going does.
 */
void run_begin_host_work(job_run *run);
bool run_end_host_work(job_run *run);

void run_warn(job_run *run, const char *code, const char *format, ...) __attribute__((format(printf, 3, 4)));

bool checkpoint_is_restoring(const checkpoint *saved);

/* Each saves this memory, or restores it from bytes that have been verified. Stop at the first failure. */
bool checkpoint_host(checkpoint *saved, void *memory, size_t bytes);
bool checkpoint_device(checkpoint *saved, void *memory, size_t bytes);

/* For a kind whose back ends do not agree in every bit: on another, the job starts again. */
bool checkpoint_tie_to_backend(checkpoint *saved);
