/* A job's output files. Each has a temporary name until all of them are whole and on disk. */
#pragma once

#include "gpu/runtime/disk_meter.h"
#include "protocol/job/kind.h"

#include <stdio.h>

/* What lies behind an output's stream. */
typedef struct {
    disk_meter *meter;
    int descriptor;
    int64_t length; /* without what the stream has buffered */
} output_file;

typedef struct {
    const output_kind *kinds;
    const char *folder; /* made when the first file is opened */
    bool has_folder;
    disk_meter *meter;
    FILE *open[MAX_OUTPUTS]; /* which can only be appended to */
    output_file behind[MAX_OUTPUTS];
} outputs;

FILE *outputs_open(outputs *files, int output, failure *why);

/* Gives an open output a second name, if the file system can. */
bool outputs_link_as(const outputs *files, int output, const char *path);

/* Discards what an output holds, and opens it as a second name of this file, if the file system can. */
bool outputs_reopen_from(outputs *files, int output, const char *path);

/* Keeps and counts so much of an output that has just been opened, and perhaps filled through its descriptor.
 */
bool outputs_set_length(outputs *files, int output, int64_t length, failure *why);

/* Whether every write so far has succeeded. */
bool outputs_check(const outputs *files, failure *why);

/* Syncs and renames the files, and returns them as a job's `files`; or NULL. */
json_t *outputs_commit(outputs *files, failure *why);

/* Removes any that were not committed. */
void outputs_discard(outputs *files);
