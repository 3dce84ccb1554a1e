/*
 * Jobs that need a file which another job, their producer, has yet to write. The queue holds each until its
 * producer has ended. It is then validated as a new job would be, and is released or fails.
 */
#pragma once

#include "server/intake/context.h"

typedef struct dependents dependents;

dependents *dependents_open(const intake_context *intake);
void dependents_close(dependents *self);

/* Releases a job that the queue holds: at once if its `needs` are known, else when its files exist. */
void dependents_release_when_ready(dependents *self, const job_row *row, const job_needs *needs);
