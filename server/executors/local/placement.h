/* Whether a job waits for a GPU or for the CPU. For "auto", that changes if a GPU comes up after the daemon.
 */
#pragma once

#include "server/executors/local/streams.h"

backend placement_choose(const local_executor *self, const job *subject);

/* After a change in the GPUs, moves the waiting jobs that belong elsewhere, and parks the running ones. */
void placement_review(local_executor *self);
