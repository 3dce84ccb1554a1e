/* What the store keeps about jobs that have been handed to Slurm. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/*
 * Commits that these jobs are in a submission. Takes the reference to `places`, a list of [id, task].
 * Gives {base}, and then {spec, inputs} for each job in order of ids. `inputs` is the text of a list of what
 * folders_input takes, each with its `key`.
 */
void slurm_jobs_add(store *self, const char *name, json_t *places, store_listener listener);

/* A job that has stopped running, but stays in its submission. */
void slurm_jobs_note_waiting(store *self, int64_t id);

/* Takes a job out of its submission. */
void slurm_jobs_release(store *self, int64_t id, double run_seconds);

/* Leaves a submission's folder in the trash, unless some job's end could not be recorded. */
void slurm_jobs_discard(store *self, const char *name);
