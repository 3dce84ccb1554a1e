/*
 * dadi's .fs format, for a site-frequency spectrum. After any comments, it has up to three lines:
 *
 *   3 2 unfolded "west" "east"    n + 1 for each axis. The old format has nothing more on this line
 *   0 12 7 5 2 0                  the cells, with the last axis varying fastest
 *   1 0 0 0 0 1                   1 for each cell that is masked. The old format has no mask
 */
#pragma once

#include "protocol/formats/source.h"

enum {
    FS_MAX_AXES = 5,
    FS_MAX_CELLS = 1 << 24,
    FS_MAX_NAME_BYTES = 255
};

static const double FS_MAX_SITES = 1e18; /* in a cell, so that no sum of cells overflows */

typedef struct {
    int axis_count;
    int64_t sides[FS_MAX_AXES]; /* the chromosomes of each axis, plus 1 */
    int64_t cells;
    bool is_folded;
    bool has_names;
    char names[FS_MAX_AXES][FS_MAX_NAME_BYTES + 1];
} fs_header;

/* Reads no further than the header. */
bool fs_read_header(const source_location *file, fs_header *header, failure *why);

/*
 * Returns the cells, or NULL. Masked ones are NaN, as the two corners always are, but those that folding
 * empties are 0.
 */
double *fs_read(const source_location *file, fs_header *header, failure *why);
void fs_free(const source_location *file, const fs_header *header, double *cells);

/* "20 x 16" for sides of 21 and 17. */
phrase fs_name_chromosomes(const fs_header *header);

/* "[3, 0]" */
phrase fs_name_cell(const fs_header *header, int64_t cell);

/* Whether a cell is one that folding has emptied, because it is past half of the whole sample. */
bool fs_is_folded_away(const fs_header *header, int64_t cell);
