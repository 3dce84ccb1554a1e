/* A mixed stream of jobs for a daemon that keeps dying, and the record of what it acknowledged. */
#pragma once

#include <stdbool.h>

/* Runs the long job once unbroken, for its answer. */
void workload_prepare(void);

/* Submits a job, or repeats one that got no reply, and looks at others. False if the daemon is gone. */
bool workload_step(void);

/* Waits for every job, and checks that each ended once, and rightly. */
void workload_verify(void);
