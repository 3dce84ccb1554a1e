/*
 * A job's reservation of memory starts at its estimate. The worker counts what the job allocates, and asks
 * for more before it passes that. All of these are for a job that is running.
 */
#pragma once

#include "protocol/job/resource.h"
#include "server/executors/local/streams.h"

/* Grants the request if other jobs leave room for it. */
resource_grant reservation_grow(job *self, resource_request request);

/*
 * For a job that has run out of memory: requeues it with a larger reservation, or returns false if it cannot
 * fit even alone. `refused` is the request that it was denied, or NULL if the device itself had none left.
 */
bool reservation_retry_with_more(job *self, const json_t *refused);
