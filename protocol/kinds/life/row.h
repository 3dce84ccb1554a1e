/* A row that is drawn with one character for each cell, as several formats have it. */
#pragma once

#include "protocol/kinds/life/reader.h"

/* The characters that a pattern is drawn with. One that is 0 is learnt from the first row that has it. */
typedef struct {
    int dead;
    int live;
} life_symbols;

/* Reads a row up to its line's end, and gives its length. */
bool life_read_row(life_reader *reader, int64_t left, int64_t y, life_symbols *symbols, int64_t *length);

/* Whether a comment comes next: a line that starts with '!' or, before the first row, one like "#N name". */
bool life_at_comment(source *in, bool before_rows);

static inline bool life_at_line_end(source *in)
{
    const int next = source_peek(in);
    return next == '\n' || next == SOURCE_END;
}
