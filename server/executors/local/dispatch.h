/* Carries out the scheduler's decisions: loads a job's spec and sends it to a worker, or parks a job. */
#pragma once

#include "server/executors/local/streams.h"

/* Does nothing while the queue is paused or the daemon is stopping. */
void dispatch_jobs(local_executor *self);
