/* What the scheduler must know of a job, in the form in which the store keeps it across restarts. */
#pragma once

#include "server/devices/fleet.h"

/* Fails for a resolved spec that this daemon could never run. */
bool needs_check(service *owner, const job_spec *spec, failure *why);

json_t *needs_of(const job_spec *spec);

/* Fills in a ticket for the devices that there are now, and returns the timeout, or 0. */
double needs_to_ticket(const service *owner, const json_t *needs, ticket *place);

bool fail_for_memory(failure *why, failure_code code, double needed, int64_t largest, backend type);
