/* Detects a pattern's format from its content, and calls that format's reader. */
#include "protocol/kinds/life/pattern_read.h"

#include "protocol/base/text.h"
#include "protocol/kinds/life/formats.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool begins(const char *line, const char *start)
{
    return strncasecmp(line, start, strlen(start)) == 0;
}

/* The format whose signature begins the line, or NULL. */
static life_format *format_of_signature(const char *line)
{
    if (begins(line, "#Life 1.05") || begins(line, "#Life 1.06")) {
        return life_read_life105;
    }
    if (begins(line, "[M2]")) {
        return life_read_macrocell;
    }
    return begins(line, "\x93NUMPY") ? life_read_npy : NULL;
}

/* The format that the first line of data shows. */
static life_format *format_of_line(const char *line, bool after_plain_comment)
{
    if (life_is_rle_header(line)) {
        return life_read_rle;
    }
    const size_t digits = strspn(line, "0123456789");
    const size_t gap = strspn(line + digits, " \t,;-");
    if (digits > 0 && gap > 0 && isdigit((unsigned char)line[digits + gap])) {
        return life_read_competition;
    }
    /* A faulty row must get the plain reader's refusal: as RLE it might pass for another pattern. */
    const bool like_a_row =
        (strpbrk(line, ".*") != NULL || line[0] == '#') && strpbrk(line, "0123456789$!") == NULL;
    const bool has_no_dot = text_has_only(line, "OoX") || text_has_only(line, "01");
    return after_plain_comment || like_a_row || has_no_dot ? life_read_plain_text : life_read_rle;
}

static bool is_file_name(const char *line)
{
    static const char *const ENDINGS[] = {".rle",  ".cells", ".in",  ".txt", ".lif",
                                          ".life", ".mc",    ".npy", ".gz",  NULL};
    const char *const dot = strrchr(line, '.');
    for (const char *const *ending = ENDINGS; dot != NULL && *ending != NULL; ending++) {
        if (strcasecmp(dot, *ending) == 0) {
            return line[0] != '#' && strchr(line, '!') == NULL && !life_is_rle_header(line);
        }
    }
    return false;
}

/* Refuses a first line that shows the file to be none of the formats here. */
static bool check_line(const char *line, failure *why)
{
    if (begins(line, "#MCell")) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "MCell files are not offered; save the pattern as RLE");
    }
    return !is_file_name(line) ||
           fail(why, FAIL_INVALID, NULL,
                "\"%.60s\" is a file's name, not its content; upload the file (@%.60s in gpusimctl)", line,
                line + (*line == '@'));
}

static life_format *detect_format(source *in, failure *why)
{
    bool saw_plain_comment = false;
    bool saw_position = false; /* before rows, the mark of Life 1.05 without its first line */
    bool saw_hashes = false;   /* a row of plain text, or a dividing line among an RLE file's comments */
    for (; source_skip_to_text(in); source_skip_line(in)) {
        source_line line;
        source_peek_line(in, &line);
        life_format *const named = format_of_signature(line.text);
        if (line.text[0] == '!') {
            saw_plain_comment = true;
        } else if (text_has_only(line.text, "# \t")) {
            saw_hashes = true;
        } else if (named != NULL || !check_line(line.text, why)) {
            return named;
        } else if (life_is_hash_comment(line.text)) {
            saw_position |=
                strncmp(line.text, "#P ", 3) == 0 && text_has_only(line.text + 3, "0123456789+- ");
        } else {
            life_format *const shown = format_of_line(line.text, saw_plain_comment);
            return shown == life_read_plain_text && saw_position ? life_read_life105 : shown;
        }
    }
    if (!saw_hashes) {
        fail(why, FAIL_INVALID, NULL, "the file holds no pattern");
        return NULL;
    }
    return life_read_plain_text;
}

static bool read_text(life_reader *reader, life_format *format)
{
    if (!source_open(&reader->in, reader->location, reader->why)) {
        return false;
    }
    const bool read = format(reader);
    if (read) {
        source_skip_rest(&reader->in);
    }
    return source_close(&reader->in, reader->why) && read;
}

bool life_pattern_read(const source_location *location, life_state_meaning meaning,
                       const life_painter *painter, life_pattern *pattern, failure *why)
{
    *pattern = (life_pattern){0};
    source in;
    if (!source_open(&in, location, why)) {
        return false;
    }
    life_format *const format = detect_format(&in, why);
    if (!source_close(&in, why) || format == NULL) {
        return false;
    }
    life_reader reader = {
        .location = location, .meaning = meaning, .pattern = pattern, .painter = painter, .why = why};
    return format == life_read_npy ? format(&reader) : read_text(&reader, format);
}
