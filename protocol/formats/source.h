/*
 * Reads a user's file as text, in constant memory. Whether it came inline, uploaded or gzipped, with a
 * byte-order mark or not, and with whichever line ends, the reader sees the same bytes and only '\n'.
 */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/base/text.h"

#include <stdint.h>

/* Text in memory, or else a file on this machine. */
typedef struct {
    const char *text;
    size_t length;
    const char *path;
    uint64_t max_bytes;                /* of content; 0 leaves only the limit on unpacking */
    bool (*keep_going)(void *context); /* polled for cancellation; may be NULL */
    /* Called before a reader's tables grow, and after they shrink. May be NULL. */
    bool (*count_memory)(void *context, int64_t change, failure *why);
    void *context;
    json_t *memo; /* an object for protocol/formats/memo.h, or NULL */
} source_location;

enum {
    SOURCE_END = -1,
    SOURCE_LOOKAHEAD = 4096
};

typedef struct {
    const unsigned char *next;
    const unsigned char *end;
    int64_t line; /* of the next byte, from 1 */
    struct source_buffer *buffer;
} source;

/* `location` must outlive the source. A text in UTF-16 is refused. */
bool source_open(source *in, const source_location *location, failure *why);

/* The same for a file that is not text: it is unpacked, but its bytes are left as they are. */
bool source_open_binary(source *in, const source_location *location, failure *why);

/* Says that the rest is values of `width` bytes each, which lets a gzipped file unpack that much further. */
void source_expect_values(source *in, size_t width);

/*
 * An error in the file itself (unreadable, damaged, too long) looks like the end of the file to the reader.
 * This then returns false, and replaces any failure that the reader reported because of that.
 */
bool source_close(source *in, failure *why);

/* Buffers at least SOURCE_LOOKAHEAD bytes, if the file has them, between `next` and `end`. */
void source_fill(source *in);

static inline int source_peek(source *in)
{
    if (in->next == in->end) {
        source_fill(in);
    }
    return in->next < in->end ? *in->next : SOURCE_END;
}

static inline int source_take(source *in)
{
    const int byte = source_peek(in);
    in->next += byte != SOURCE_END;
    in->line += byte == '\n';
    return byte;
}

/* Takes `count` bytes, or as many as are left, and returns how many. It does not count lines. */
size_t source_read(source *in, void *bytes, size_t count);

/* How many bytes of a binary file are left to read. UINT64_MAX if that is unknown, as for a gzipped one. */
uint64_t source_bytes_left(const source *in);

/* Skips spaces and tabs, and returns how many. */
int64_t source_skip_blanks(source *in);

/* Skips blanks and line ends, and returns whether anything follows them. */
bool source_skip_to_text(source *in);

/* Skips the rest of this line, and its end. */
void source_skip_line(source *in);

/* Reads on to the end, where a gzipped file has its checksum. */
void source_skip_rest(source *in);

typedef struct {
    char text[SOURCE_LOOKAHEAD];
    bool is_cut;   /* the line is longer than `text` */
    bool has_zero; /* it holds a zero byte, which is '?' in `text` */
} source_line;

/* The rest of this line, or as much as fits, less trailing blanks. Consumes nothing. */
void source_peek_line(source *in, source_line *line);

/* Whether these bytes come next. Consumes nothing. */
bool source_begins(source *in, const char *text);

/* The next character, for a message. Consumes nothing. */
phrase source_name_next(source *in);

/* Fails for a line that `has_zero`. */
bool source_refuse_zero(const source *in, failure *why);

/* Puts the current line before a failure already recorded. Returns false. */
bool source_blame_line(const source *in, failure *why);

/* Fails with FAIL_INVALID, naming the current line. */
bool source_fail(const source *in, failure *why, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
