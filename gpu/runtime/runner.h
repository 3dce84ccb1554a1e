/* Drives one job from its spec to its outcome, in slices, on the calling thread. */
#pragma once

#include "gpu/runtime/job_request.h"
#include "gpu/runtime/job_slot.h"

/*
 * Returns "state", "result", "warnings", "error", "files", "timings" and "work", as a job has them.
 * After INTERRUPT_PARK the state may instead be "queued", with the "progress" that is saved, and "run_s".
 * After an error of `device_fault`, which is also left in `why`, the process can run nothing more.
 */
json_t *run_job(job_slot *slot, const job_request *request, failure *why);
