/*
 * The unfinished outputs and scratch files that a checkpoint needs, which must outlast the attempt's own
 * folder.
 *
 * These files only grow. So the checkpoint's folder has a hard link to each (or a copy, where the file system
 * allows no link), and a checkpoint records just how much of it counts, and that part's checksum.
 */
#pragma once

#include "gpu/runtime/outputs.h"
#include "gpu/runtime/simulation.h"

/* The first bytes of a file. */
typedef struct {
    int64_t length;
    uint32_t checksum;
} file_prefix;

typedef struct {
    job_run *run;
    outputs *files;
    const char *folder;
    file_prefix prefixes[MAX_JOB_FILES];
    bool is_linked[MAX_JOB_FILES];
} checkpoint_outputs;

/* Where one of these fails without setting `flaw`, it is the job that has stopped. */

/* Syncs the files into the folder, and returns their lengths and CRCs; or NULL. */
json_t *checkpoint_outputs_save(checkpoint_outputs *self, failure *flaw);

/* Puts the outputs back as a record has them, in place of those that are open. */
bool checkpoint_outputs_restore(checkpoint_outputs *self, const json_t *record, failure *flaw);

/* The length and checksum of a whole file. */
bool file_prefix_of_all(file_prefix *whole, job_run *run, const char *path, failure *flaw);
