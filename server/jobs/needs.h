/* What the scheduler must know of a job, and what the daemon can offer one. */
#pragma once

#include "protocol/job/spec.h"
#include "server/base/settings.h"

/* A snapshot, so that any thread may read it. */
typedef struct {
    const settings *limits;
    backend default_backend;                           /* what "auto" means */
    char missing_gpu[sizeof((failure *)NULL)->detail]; /* why there is none, or empty */
    int64_t largest_memory[DEVICE_BACKENDS];
    int64_t host_memory;
    double disk_bytes;
} capacity;

typedef struct {
    bool is_known; /* not while it waits for another job's file */
    bool is_exclusive;
    bool small[DEVICE_BACKENDS];
    double seconds[DEVICE_BACKENDS];
    backend requested_backend;
    int priority;
    double timeout; /* or 0 */
    int64_t memory_bytes;
    int64_t extra_bytes;
    int64_t host_bytes;
} job_needs;

/* These fail for what this daemon could never run, or never store. */
bool needs_check(const capacity *offered, const job_spec *spec, failure *why);
bool needs_check_disk(const capacity *offered, double bytes, failure *why);

job_needs needs_of(const job_spec *spec);

/* The form in which the store keeps them; NULL for those that are not known. */
json_t *needs_to_json(const job_needs *needs);
job_needs needs_from_json(const json_t *stored);

bool fail_for_memory(failure *why, failure_code code, double needed, int64_t largest, backend type);
