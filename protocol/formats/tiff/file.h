/* libtiff's handle on a user's file, with its complaints turned into failures. */
#pragma once

#include "protocol/formats/source.h"

#include <stdio.h>
#include <tiffio.h>

enum {
    TIFF_MAX_STRIP_BYTES = 1 << 27 /* as stored, since libtiff holds it whole. Also of a tile */
};

typedef struct {
    TIFF *tiff;
    const source_location *location;
    FILE *stream;
    uint64_t size;
    bool read_past_end;
    bool lost_link; /* the file ends where the next directory's offset should be, which libtiff lets pass */
    phrase error;   /* libtiff's first in this directory, or empty */
} tiff_file;

/* Opens the file at its first directory. `file` must not move, and after a failure needs no closing. */
bool tiff_open(tiff_file *file, const source_location *location, failure *why);
void tiff_close(tiff_file *file);

/* Moves to the next directory, of which there must be one, or back to the first. */
bool tiff_next_directory(tiff_file *file, failure *why);
bool tiff_rewind(tiff_file *file, failure *why);

/* Fails unless the file holds these bytes. */
bool tiff_check_extent(const tiff_file *file, uint64_t offset, uint64_t count, failure *why);

/* Fails for what libtiff reported. Returns false. */
bool tiff_fail(const tiff_file *file, failure *why);
