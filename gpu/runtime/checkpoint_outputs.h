/*
 * The unfinished outputs that a checkpoint needs, which must outlast the attempt's own folder.
 *
 * Outputs only grow. So the checkpoint's folder has a hard link to each (or a copy, where the file system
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
    file_prefix prefixes[MAX_OUTPUTS];
    output_set linked;
} kept_outputs;

/* Where one of these fails without setting `flaw`, it is the job that has stopped. */

/* Has all that is written so far on disk in the folder, and returns a record of it; or NULL. */
json_t *kept_outputs_save(kept_outputs *self, failure *flaw);

/* Puts the outputs back as a record has them, in place of those that are open. */
bool kept_outputs_restore(kept_outputs *self, const json_t *record, failure *flaw);

/* The whole of a file, as a prefix of it. */
bool file_prefix_of_all(file_prefix *whole, job_run *run, const char *path, failure *flaw);
