/*
 * The layout of the state directory:
 *
 *   lock                    held by the daemon that has it open
 *   jobs.db                 the store
 *   jobs.db-reserve         room for it, for when the disk is full
 *   jobs/ID/ATTEMPT/NAME    output files
 *   jobs/ID/checkpoint/     of a job that has not ended
 *   uploads/ID              uploaded files
 *   incoming/               uploads and backups on their way in
 *   backup/                 a copy of the state directory; see snapshot.h
 *   kernels/                the workers' cache of compiled kernels
 *   slurm/NAME/             the files of one sbatch; see protocol/wire/task.h
 *
 * The caller frees every path.
 */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

typedef struct {
    char *root; /* absolute */
    int lock;
} folders;

/* Creates what is missing, and fails if another daemon has the directory. Close it in either case. */
bool folders_open(folders *opened, const char *path, failure *why);
void folders_close(folders *opened);

char *folders_path(const folders *state, const char *relative);
char *folders_job(const folders *state, int64_t job);
char *folders_attempt(const folders *state, int64_t job, int64_t attempt);
char *folders_checkpoints(const folders *state, int64_t job);
char *folders_output(const folders *state, int64_t job, int64_t attempt, const char *name);
char *folders_upload(const folders *state, int64_t upload);

/* The file that a row with `upload`, or with `producer`, `attempts` and `file`, stands for. */
json_t *folders_input(const folders *state, const json_t *row);

typedef struct {
    double total;
    double available;
} disk_space;

/* Infinite where the file system does not say. */
disk_space folders_space(const folders *state);
