/* What a job is estimated to take. */
#pragma once

#include "protocol/job/backend.h"

#include <stdbool.h>
#include <stdint.h>

static const double SMALL_JOB_SECONDS = 0.002;

/* Rough figures, from the spec alone. */
typedef struct {
    double memory_bytes;             /* on the device that runs it */
    double extra_bytes;              /* more of that, which makes it faster; it may be given only a part */
    double host_bytes;               /* beside that, where it follows the job's size */
    double seconds[DEVICE_BACKENDS]; /* on a fast device; right to within a factor of ten */
} job_cost;

/* Whether a job is over so soon that it may run beside another instead of waiting for a turn. */
static inline bool cost_is_small(const job_cost *cost, backend type)
{
    return cost->seconds[type] <= SMALL_JOB_SECONDS;
}

/* What a job gets of its `extra_bytes`, where `room` is what the device has beyond its `memory_bytes`. */
static inline int64_t cost_grant_extra(int64_t wanted, int64_t room)
{
    const int64_t share = room > 0 ? room / 4 : 0; /* the rest is for other jobs */
    return wanted < share ? wanted : share;
}
