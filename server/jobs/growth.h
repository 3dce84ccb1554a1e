/*
 * Estimates admit a job, and counters bound it. A worker counts what a job allocates and writes, and asks for
 * more before it passes the job's reservation, which grows here if the limits allow.
 */
#pragma once

#include "protocol/job/resource.h"
#include "server/jobs/job.h"

/* For a job that is running on this machine. */
resource_grant growth_of_memory(job *self, resource_request request);

/* Whether a job that was refused this could have it, with no other job running. */
bool growth_fits_alone(const job *self, resource_request refused);

/* Raises the reservation of such a job, between its leaving the device and its joining the queue. */
void growth_reserve_for_retry(job *self, resource_request refused);

typedef void growth_callback(job *self, resource_request request, const resource_grant *grant);

/* Calls back later, unless the attempt is over by then. */
void growth_of_disk(job *self, int64_t bytes, growth_callback *callback);
