#include "protocol/kinds/tree/scanner.h"

#include "protocol/base/portable.h"
#include "protocol/kinds/tree/labels.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool scanner_blame(const scanner *self, scanner_position at)
{
    return fail(self->why, self->why->code, NULL, "line %" PRId64 ", column %" PRId64 ": %s", at.line,
                at.column, self->why->detail);
}

bool scanner_refuse(const scanner *self, scanner_position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->why->detail, sizeof self->why->detail, format, arguments);
    va_end(arguments);
    self->why->code = FAIL_INVALID;
    return scanner_blame(self, at);
}

bool scanner_skip_space(scanner *self)
{
    int64_t opened_on = 0;
    for (int64_t open = 0;; scanner_take(self)) {
        const int next = source_peek(self->in);
        if (next >= 0x80 && source_begins(self->in, TEXT_NO_BREAK_SPACE)) {
            scanner_take(self);
        } else if (open == 0 && next != '[' && next != ' ' && next != '\t' && next != '\n') {
            return true;
        }
        if (next == SOURCE_END) {
            return scanner_refuse(self, scanner_here(self),
                                  "the comment that opens on line %" PRId64 " has no ']'", opened_on);
        }
        opened_on = open == 0 ? self->in->line : opened_on;
        open += (next == '[') - (next == ']');
    }
}

static bool append(scanner *self, scanner_word *read, int byte)
{
    if (read->length == TREE_MAX_LABEL_LENGTH) {
        scanner_refuse(self, scanner_here(self), "a label may have at most %d bytes", TREE_MAX_LABEL_LENGTH);
        self->why->code = FAIL_TOO_LARGE;
        return false;
    }
    read->text[read->length++] = (char)byte;
    return true;
}

/* Two quotes in a row stand for one. */
static bool read_quoted(scanner *self, scanner_word *read)
{
    const int quote = scanner_take(self);
    while (!scanner_take_if(self, quote) || source_peek(self->in) == quote) {
        const int next = source_peek(self->in);
        const int shown = read->length < 60 ? (int)read->length : 60;
        if (next == '\n' || next == SOURCE_END) {
            return scanner_refuse(self, scanner_here(self), "the label %c%.*s has no closing %s on its line",
                                  quote, shown, read->text, quote == '"' ? "double quote" : "apostrophe");
        }
        if (next == '\0') {
            return source_refuse_zero(self->in, self->why);
        }
        if (!append(self, read, scanner_take(self))) {
            return false;
        }
    }
    return true;
}

static bool is_plain(int byte, scanner_syntax syntax)
{
    switch (byte) {
    case ',':
    case ';':
    case '[':
        return false;
    case '(':
    case ')':
    case ':':
    case ']':
        return syntax != SCANNER_NEWICK_LABEL;
    case '\n':
        return syntax == SCANNER_NEWICK_LABEL;
    case ' ':
    case '=':
        return syntax != SCANNER_NEXUS_TOKEN;
    default:
        return byte > ' ';
    }
}

/*
 * The bytes of nearly every name and number, which are plain in any syntax. It takes no branches, since a
 * processor could not predict them.
 */
static bool is_ordinary(unsigned char byte)
{
    const bool is_letter = (unsigned char)((byte | ' ') - 'a') <= 'z' - 'a';
    const bool is_of_number = (unsigned char)(byte - '-') <= '9' - '-';
    return is_letter | is_of_number | (byte == '_');
}

/* Begins a word with as many of those as are buffered. */
static void read_ordinary(scanner *self, scanner_word *read)
{
    const unsigned char *const bytes = self->in->next;
    const size_t most = (size_t)lesser(self->in->end - bytes, TREE_MAX_LABEL_LENGTH);
    size_t length = 0;
    for (; length < most && is_ordinary(bytes[length]); length++) {
        read->text[length] = (char)bytes[length];
    }
    read->length = length;
    self->in->next += length;
    self->column += (int64_t)length;
}

/* Spaces within it are its own. */
static bool read_plain(scanner *self, scanner_syntax syntax, scanner_word *read)
{
    read_ordinary(self, read);
    size_t spaces = 0; /* held back until more follows */
    while (is_plain(source_peek(self->in), syntax)) {
        const int byte = scanner_take(self);
        if (byte == ' ' || byte == '\n') {
            spaces += byte == ' ';
            continue;
        }
        for (; spaces > 0; spaces--) {
            if (!append(self, read, ' ')) {
                return false;
            }
        }
        if (!append(self, read, byte)) {
            return false;
        }
    }
    read->length = text_trimmed_length(read->text, read->length);
    return true;
}

bool scanner_read_word(scanner *self, scanner_syntax syntax, scanner_word *read)
{
    read->length = 0;
    read->was_quoted = source_peek(self->in) == '\'' || source_peek(self->in) == '"';
    const bool is_read = read->was_quoted ? read_quoted(self, read) : read_plain(self, syntax, read);
    read->text[read->length] = '\0';
    return is_read;
}

bool scanner_read_label(scanner *self, scanner_syntax syntax, scanner_word *read)
{
    const scanner_position start = scanner_here(self);
    return scanner_read_word(self, syntax, read) &&
           (tree_validate_label(read->text, read->was_quoted, self->why) || scanner_blame(self, start));
}
