/* Tells a pattern's format from its content, and hands it to that format's reader. */
#include "protocol/life/formats.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

void life_reader_add_run(life_reader *reader, int64_t x, int64_t y, int64_t length)
{
    life_pattern *const pattern = reader->pattern;
    if (!pattern->has_cells) {
        pattern->has_cells = true;
        pattern->left = x;
        pattern->top = y;
    }
    pattern->left = x < pattern->left ? x : pattern->left;
    pattern->right = x + length - 1 > pattern->right ? x + length - 1 : pattern->right;
    pattern->bottom = y;
    pattern->width = pattern->right >= pattern->width ? pattern->right + 1 : pattern->width;
    pattern->height = y >= pattern->height ? y + 1 : pattern->height;
    if (reader->painter != NULL) {
        reader->painter->paint(reader->painter->context, x, y, length);
    }
}

static bool only(const char *text, const char *allowed)
{
    return text[strspn(text, allowed)] == '\0';
}

bool life_is_hash_comment(const char *line)
{
    const char *const words = line + strspn(line, "#");
    const bool like_a_row = only(words, "#.*Oox \t") && (strpbrk(words, "#.") != NULL || only(words, " \t"));
    return words > line && !like_a_row && *words != '.';
}

bool life_is_rle_header(const char *line)
{
    return tolower((unsigned char)line[0]) == 'x' && line[1 + strspn(line + 1, " \t")] == '=';
}

static const char *format_not_offered(const char *line)
{
    if (strncasecmp(line, "#Life 1.0", strlen("#Life 1.0")) == 0) {
        return "Life 1.05 and 1.06";
    }
    if (strncmp(line, "[M2]", strlen("[M2]")) == 0) {
        return "macrocell";
    }
    return strncmp(line, "\x93NUMPY", strlen("\x93NUMPY")) == 0 ? "NumPy" : NULL;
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
    return after_plain_comment || like_a_row || only(line, "O") ? life_read_plain_text : life_read_rle;
}

static bool is_file_name(const char *line)
{
    static const char *const ENDINGS[] = {".rle", ".cells", ".in", ".txt", ".gz", NULL};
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
    const char *const format = format_not_offered(line);
    if (format != NULL) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "%s files are not offered; save the pattern as RLE", format);
    }
    if (strncmp(line, "\xFF\xFE", 2) == 0 || strncmp(line, "\xFE\xFF", 2) == 0) {
        return fail(why, FAIL_INVALID, NULL, "the file is UTF-16; save it as UTF-8");
    }
    return !is_file_name(line) ||
           fail(why, FAIL_INVALID, NULL,
                "\"%.60s\" is a file's name, not its content; upload the file (@%.60s in gpusimctl)", line,
                line);
}

static life_format *find_format(source *in, failure *why)
{
    bool saw_plain_comment = false;
    bool saw_hashes = false; /* a row of plain text, or a rule drawn across an RLE file's comments */
    for (; source_peek(in) != SOURCE_END; source_skip_line(in)) {
        source_skip_blanks(in);
        const int first = source_peek(in);
        saw_plain_comment |= first == '!';
        if (first == '!' || first == '\n' || first == SOURCE_END) {
            continue;
        }
        source_line line;
        source_peek_line(in, &line);
        if (only(line.text, "# \t")) {
            saw_hashes = true;
        } else if (!check_line(line.text, why)) {
            return NULL;
        } else if (!life_is_hash_comment(line.text)) {
            return format_of_line(line.text, saw_plain_comment);
        }
    }
    if (!saw_hashes) {
        fail(why, FAIL_INVALID, NULL, "the file holds no pattern");
        return NULL;
    }
    return life_read_plain_text;
}

bool life_pattern_read(const source_location *location, const life_painter *painter, life_pattern *pattern,
                       failure *why)
{
    *pattern = (life_pattern){0};
    life_reader reader = {.pattern = pattern, .painter = painter, .why = why};
    if (!source_open(&reader.in, location, why)) {
        return false;
    }
    life_format *const format = find_format(&reader.in, why);
    if (!source_close(&reader.in, why) || format == NULL || !source_open(&reader.in, location, why)) {
        return false;
    }
    const bool read = format(&reader);
    if (read) {
        source_skip_rest(&reader.in);
    }
    return source_close(&reader.in, why) && read;
}
