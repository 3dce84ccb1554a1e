/* A worker counts the bytes that a job writes, and asks for more before it passes the job's reservation. */
#pragma once

#include "protocol/job/resource.h"
#include "server/jobs/job.h"

typedef void disk_grant_callback(job *self, resource_request request, const resource_grant *grant);

/* Raises it to `bytes` if the user's quota allows. Calls back later, unless the attempt is over by then. */
void disk_reservation_grow(job *self, int64_t bytes, disk_grant_callback *callback);
