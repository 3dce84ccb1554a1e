/* Submits a job, waits for it and downloads its files, retrying while the daemon restarts. */
#pragma once

#include "client/server.h"

/* From now on Ctrl-C cancels the job that job_wait is waiting for, and a second one ends the program. */
void job_cancel_on_interrupt(void);

/* An idempotency key keeps a repeated request from making a second job. Returns the reply, whatever it is. */
reply job_submit(server *daemon, const char *spec, double wait_seconds);

/* Takes a reply that holds a job, shows its progress, and returns a reply that holds it ended. */
reply job_wait(server *daemon, reply job);

/* Writes the file at a route to `out`, resuming after an outage. The last reply's `downloaded` counts all
 * attempts.
 */
reply download(server *daemon, const char *route, FILE *out);
