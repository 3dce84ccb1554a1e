/* Sees a job through, whether or not the daemon restarts meanwhile. */
#pragma once

#include "client/server.h"

/* From now on Ctrl-C cancels the job that is being followed, and a second one ends the program. */
void follow_cancel_on_interrupt(void);

/* Submits a spec once only, even if the request must be repeated. Returns the reply, whatever it is. */
reply follow_submit(server *daemon, const char *spec, double wait_seconds);

/* Takes a reply that holds a job, and returns one that holds it ended. Shows progress on a terminal,
 * and anywhere the reason for an unusual wait. */
reply follow_to_end(server *daemon, reply job);

/* Writes a job's file to `out`, going on from where it was after an outage.
 * Returns the last reply, with the bytes of all attempts in `downloaded`. */
reply follow_download(server *daemon, json_int_t job, const char *name, FILE *out);
