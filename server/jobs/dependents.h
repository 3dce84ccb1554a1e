/*
 * Jobs that need a file which another job has yet to write. The queue holds each until that job has
 * ended; it is then checked as a new one would be, and is released or fails.
 */
#pragma once

#include "server/jobs/queue.h"

typedef struct dependents dependents;

dependents *dependents_open(service *owner);
void dependents_close(dependents *self);

/* Passes a job that the store has as queued to the queue: at once if it has `needs`, else in due course. */
void dependents_enqueue(dependents *self, const job_row *row, const job_needs *needs);

/* The same for one, not a sweep's parent, that the queue already holds. */
void dependents_admit(dependents *self, const job_row *row, const job_needs *needs);
