/* A sweep's parent runs nothing: it counts its children's ends, cancels them, and ends after them. */
#pragma once

#include "server/jobs/job.h"

/* Once every child has ended, writes the sweep's results and then ends it. */
void sweep_parent_finish_if_complete(job *parent);

/* The job table's `on_child_end`. */
void sweep_parent_on_child_end(job *child);

void sweep_parent_cancel(job *parent);
