#include "protocol/formats/source.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/*
 * Limits on decompression. A gzipped file may always expand to this many characters or values, enough for a
 * grid of 4096 by 4096 with its headers. Past that, it may expand by at most MAX_EXPANSION at every point, so
 * that a decompression bomb is refused early, however long it is.
 */
static const uint64_t ALWAYS_ALLOWED_VALUES = UINT64_C(17) << 20;
static const uint64_t MAX_EXPANSION = 64;

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

enum {
    CHUNK = 1 << 16
};

struct source_buffer {
    const source_location *location;
    gzFile file; /* zlib passes a file that is not gzipped through as it is */
    size_t value_width;
    uint64_t bytes_read;
    bool is_text;
    bool after_return; /* the last byte read was '\r' */
    bool ended;
    failure error;
    unsigned char bytes[SOURCE_LOOKAHEAD + CHUNK];
};

static size_t read_from_file(struct source_buffer *buffer, unsigned char *to)
{
    const int count = gzread(buffer->file, to, CHUNK);
    int error = Z_OK;
    gzerror(buffer->file, &error);
    if (error == Z_ERRNO) {
        fail_errno(&buffer->error, "cannot read the file");
    } else if (error != Z_OK) {
        fail(&buffer->error, FAIL_INVALID, NULL, "the gzipped file is %s",
             error == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    return count > 0 ? (size_t)count : 0;
}

static size_t read_from_text(const struct source_buffer *buffer, unsigned char *to)
{
    const size_t left = buffer->location->length - buffer->bytes_read;
    const size_t count = left < CHUNK ? left : CHUNK;
    memcpy(to, buffer->location->text + buffer->bytes_read, count);
    return count;
}

static bool expands_too_far(const struct source_buffer *buffer)
{
    return buffer->file != NULL && buffer->bytes_read > ALWAYS_ALLOWED_VALUES * buffer->value_width &&
           buffer->bytes_read > MAX_EXPANSION * (uint64_t)gzoffset(buffer->file);
}

static size_t read_chunk(struct source_buffer *buffer, unsigned char *to)
{
    const source_location *const location = buffer->location;
    const size_t count = buffer->file != NULL ? read_from_file(buffer, to) : read_from_text(buffer, to);
    buffer->bytes_read += count;
    if (location->max_bytes != 0 && buffer->bytes_read > location->max_bytes) {
        fail(&buffer->error, FAIL_TOO_LARGE, NULL, "the file's content passes %s, the most for an upload",
             phrase_of_bytes((double)location->max_bytes).text);
    } else if (expands_too_far(buffer)) {
        fail(&buffer->error, FAIL_TOO_LARGE, NULL,
             "the file's content passes %s, and %" PRIu64 " times its gzipped size; upload it unpacked",
             phrase_of_bytes((double)(ALWAYS_ALLOWED_VALUES * buffer->value_width)).text, MAX_EXPANSION);
    }
    if (location->keep_going != NULL && !location->keep_going(location->context)) {
        fail(&buffer->error, FAIL_CANCELLED, NULL, "reading was interrupted");
    }
    buffer->ended = count == 0 || buffer->error.code != FAIL_NONE;
    return count;
}

/* Turns "\r\n" and a lone '\r' into '\n', in place. */
static size_t normalise_line_ends(struct source_buffer *buffer, unsigned char *bytes, size_t count)
{
    if (!buffer->after_return && memchr(bytes, '\r', count) == NULL) {
        return count;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const unsigned char byte = bytes[i];
        if (byte != '\n' || !buffer->after_return) {
            bytes[kept++] = byte == '\r' ? '\n' : byte;
        }
        buffer->after_return = byte == '\r';
    }
    return kept;
}

void source_fill(source *in)
{
    struct source_buffer *const buffer = in->buffer;
    size_t held = (size_t)(in->end - in->next);
    if (held >= SOURCE_LOOKAHEAD || buffer->ended) {
        return;
    }
    memmove(buffer->bytes, in->next, held);
    while (held < SOURCE_LOOKAHEAD && !buffer->ended) {
        unsigned char *const chunk = buffer->bytes + held;
        const size_t count = read_chunk(buffer, chunk);
        held += buffer->is_text ? normalise_line_ends(buffer, chunk, count) : count;
    }
    in->next = buffer->bytes;
    in->end = buffer->bytes + held;
}

bool source_open_binary(source *in, const source_location *location, failure *why)
{
    gzFile file = NULL;
    if (location->text == NULL && location->path == NULL) {
        return fail(why, FAIL_INVALID, NULL, "the file that the spec names was not given");
    }
    if (location->text == NULL && (file = gzopen(location->path, "rbe")) == NULL) {
        return fail_errno(why, "cannot open the file");
    }
    struct source_buffer *const buffer = must_allocate(sizeof *buffer);
    buffer->location = location;
    buffer->file = file;
    buffer->value_width = 1;
    *in = (source){buffer->bytes, buffer->bytes, 1, buffer};
    return true;
}

bool source_open(source *in, const source_location *location, failure *why)
{
    if (!source_open_binary(in, location, why)) {
        return false;
    }
    in->buffer->is_text = true;
    source_fill(in);
    if (text_is_utf16((const char *)in->next, (size_t)(in->end - in->next))) {
        source_close(in, why);
        return fail(why, FAIL_INVALID, NULL, "the file is UTF-16; save it as UTF-8");
    }
    if (source_begins(in, BYTE_ORDER_MARK)) {
        in->next += strlen(BYTE_ORDER_MARK);
    }
    return true;
}

void source_expect_values(source *in, size_t width)
{
    in->buffer->value_width = width;
}

bool source_close(source *in, failure *why)
{
    struct source_buffer *const buffer = in->buffer;
    const bool ok = buffer->error.code == FAIL_NONE;
    if (!ok) {
        *why = buffer->error;
    }
    if (buffer->file != NULL) {
        gzclose(buffer->file);
    }
    free(buffer);
    return ok;
}

size_t source_read(source *in, void *bytes, size_t count)
{
    size_t taken = 0;
    while (taken < count && source_peek(in) != SOURCE_END) {
        const size_t held = (size_t)(in->end - in->next);
        const size_t part = held < count - taken ? held : count - taken;
        memcpy((unsigned char *)bytes + taken, in->next, part);
        in->next += part;
        taken += part;
    }
    return taken;
}

uint64_t source_bytes_left(const source *in)
{
    const struct source_buffer *const buffer = in->buffer;
    const uint64_t consumed = buffer->bytes_read - (uint64_t)(in->end - in->next);
    if (buffer->file == NULL) {
        return buffer->location->length - consumed;
    }
    struct stat status;
    const bool is_known =
        gzdirect(buffer->file) && stat(buffer->location->path, &status) == 0 && S_ISREG(status.st_mode);
    return is_known ? (uint64_t)status.st_size - consumed : UINT64_MAX;
}

int64_t source_skip_blanks(source *in)
{
    int64_t count = 0;
    for (int byte = source_peek(in); byte == ' ' || byte == '\t'; byte = source_peek(in)) {
        in->next++;
        count++;
    }
    return count;
}

bool source_skip_to_text(source *in)
{
    for (source_skip_blanks(in); source_peek(in) == '\n'; source_skip_blanks(in)) {
        source_take(in);
    }
    return source_peek(in) != SOURCE_END;
}

void source_skip_line(source *in)
{
    int byte = 0;
    do {
        byte = source_take(in);
    } while (byte != '\n' && byte != SOURCE_END);
}

void source_skip_rest(source *in)
{
    while (source_peek(in) != SOURCE_END) {
        in->next = in->end;
    }
}

void source_peek_line(source *in, source_line *line)
{
    source_fill(in);
    size_t length = 0;
    while (length + 1 < sizeof line->text && in->next + length < in->end && in->next[length] != '\n') {
        line->text[length] = (char)(in->next[length] != '\0' ? in->next[length] : '?');
        length++;
    }
    line->has_zero = memchr(in->next, '\0', length) != NULL;
    line->is_cut = in->next + length < in->end && in->next[length] != '\n';
    while (length > 0 && (line->text[length - 1] == ' ' || line->text[length - 1] == '\t')) {
        length--;
    }
    line->text[length] = '\0';
}

bool source_begins(source *in, const char *text)
{
    if (source_peek(in) != (unsigned char)*text) {
        return false;
    }
    source_fill(in);
    const size_t length = strlen(text);
    return (size_t)(in->end - in->next) >= length && memcmp(in->next, text, length) == 0;
}

phrase source_name_next(source *in)
{
    source_fill(in);
    if (in->next == in->end) {
        return (phrase){"the end of the file"};
    }
    return phrase_of_character((const char *)in->next, (size_t)(in->end - in->next));
}

bool source_refuse_zero(const source *in, failure *why)
{
    return source_fail(in, why, "text cannot hold %s", phrase_of_character("", 1).text);
}

bool source_blame_line(const source *in, failure *why)
{
    return fail(why, why->code, NULL, "line %" PRId64 ": %s", in->line, why->detail);
}

bool source_fail(const source *in, failure *why, const char *format, ...)
{
    char fault[sizeof why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return fail(why, FAIL_INVALID, NULL, "line %" PRId64 ": %s", in->line, fault);
}
