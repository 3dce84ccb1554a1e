/*
 * How long a job that is asked to park may go on where it cannot be saved: in its output phase, or in host
 * work within a slice. After that it is stopped, and loses what it did since its last checkpoint.
 *
 * Each such loss doubles the grace, so a job that is parked again and again still ends. The count is kept in
 * the checkpoint's folder, which may be NULL here.
 */
#pragma once

double park_grace_seconds(const char *folder, double first_seconds);

void park_grace_double(const char *folder);

/* A new checkpoint shows that the job is making progress. */
void park_grace_reset(const char *folder);
