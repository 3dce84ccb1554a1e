/*
 * The files that a job appends to. An output has a temporary name until all are whole and on disk. A scratch
 * file is an output that is never committed; those are numbered from MAX_OUTPUTS on.
 */
#pragma once

#include "gpu/runtime/disk_meter.h"
#include "gpu/runtime/simulation.h"

#include <stdio.h>

enum {
    MAX_JOB_FILES = MAX_OUTPUTS + MAX_SCRATCH_FILES
};

/* The file under an output's stream. */
typedef struct {
    disk_meter *meter;
    int descriptor;
    int64_t length; /* without what the stream has buffered */
    bool is_scratch;
    char *buffer; /* the stream's */
} output_file;

typedef struct outputs {
    const output_kind *kinds;
    const char *folder; /* made when the first file is opened */
    bool has_folder;
    disk_meter *meter;
    FILE *open[MAX_JOB_FILES]; /* which can only be appended to */
    output_file backing[MAX_JOB_FILES];
} outputs;

/* Whether a number below MAX_JOB_FILES is that of a scratch file or of one of the kind's outputs. */
bool outputs_exists(const outputs *files, int output);
phrase outputs_name(const outputs *files, int output);

FILE *outputs_open(outputs *files, int output, failure *why);

/* Fails unless the file has all of these bytes. */
bool outputs_read(outputs *files, int output, int64_t offset, void *bytes, size_t count, failure *why);

/* Makes a hard link to an open output, if the file system can. */
bool outputs_link_as(const outputs *files, int output, const char *path);

/* Discards what an output holds, and opens it as a hard link to this file, if the file system can. */
bool outputs_reopen_from(outputs *files, int output, const char *path);

/* Truncates an output that has just been restored, and counts it against the quota. */
bool outputs_set_length(outputs *files, int output, int64_t length, failure *why);

/* Whether every write so far has succeeded. */
bool outputs_check(const outputs *files, failure *why);

/* Syncs and renames the files, and returns them as a job's `files`; or NULL. */
json_t *outputs_commit(outputs *files, failure *why);

/* Removes any that were not committed. */
void outputs_discard(outputs *files);
