/* Run-length encoded patterns, with Golly's extensions. */
#include "protocol/base/text.h"
#include "protocol/kinds/life/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Reads "name =". Returns what follows, or NULL. */
static const char *read_label(const char *text, const char *name)
{
    if (strncasecmp(text, name, strlen(name)) != 0) {
        return NULL;
    }
    text = skip_blanks(text + strlen(name));
    return *text == '=' ? skip_blanks(text + 1) : NULL;
}

static bool read_side(const char *text, int64_t *side)
{
    const char *const rest = life_read_coordinate(text, side);
    return rest != NULL && *rest == '\0' && *side >= 0;
}

/* Ends a header's value, and returns the next key or "". A rule may hold commas, but never "name =". */
static char *cut_value(char *value)
{
    for (char *end = value;;) {
        end += strcspn(end, ", \t");
        char *const next = end + strspn(end, ", \t");
        if (*next == '\0' || life_is_rle_header(next)) {
            *end = '\0';
            return next;
        }
        end = next;
    }
}

/* Other programs add keys of their own, such as "h = 0, v = 0". */
static bool read_header(life_reader *reader, char *line)
{
    life_pattern *const pattern = reader->pattern;
    for (char *key = line, *next = NULL; *key != '\0'; key = next) {
        char *const value = strchr(key, '=') + 1;
        next = cut_value(value);
        int64_t *const side = read_label(key, "x")   ? &pattern->width
                              : read_label(key, "y") ? &pattern->height
                                                     : NULL;
        const bool hides_more = strpbrk(value, "=$!") != NULL; /* a key or cells, which would be lost */
        if (strncasecmp(key, "rule", 4) == 0) {
            life_reader_set_rule(reader, value);
        } else if (hides_more || (side != NULL && !read_side(value, side))) {
            return life_reader_refuse_line(reader,
                                           "an RLE header is a line like \"x = 3, y = 3, rule = B3/S23\"");
        }
    }
    return true;
}

static bool read_comment(life_reader *reader, const char *line)
{
    life_pattern *const pattern = reader->pattern;
    if (strncmp(line, "#r", 2) == 0 && line[2] != '\0' && strchr(" \t/0123456789", line[2]) != NULL) {
        life_reader_set_rule(reader, line + 2);
    }
    const char *const position = strncasecmp(line, "#CXRLE", 6) == 0 ? strcasestr(line, "Pos") : NULL;
    if (position == NULL) {
        return true;
    }
    const char *rest = read_label(position, "Pos");
    rest = rest != NULL ? life_read_coordinate(rest, &pattern->position_x) : NULL;
    pattern->has_position =
        rest != NULL && *rest == ',' && life_read_coordinate(rest + 1, &pattern->position_y) != NULL;
    return pattern->has_position ||
           life_reader_refuse_line(reader, "a position must be like \"#CXRLE Pos=-9,2\"");
}

/* Reads the comments and the header, and stops where the cells begin. */
static bool read_preamble(life_reader *reader, bool *saw_header)
{
    source *const in = &reader->in;
    for (; source_peek(in) != SOURCE_END; source_skip_line(in)) {
        source_skip_blanks(in);
        source_line line;
        source_peek_line(in, &line);
        if (line.text[0] == '#') {
            if (!read_comment(reader, line.text)) {
                return false;
            }
        } else if (life_is_rle_header(line.text)) {
            *saw_header = true;
            if (!read_header(reader, line.text)) {
                return false;
            }
        } else if (line.text[0] != '\0' && (*saw_header || line.text[0] != '!')) {
            break;
        }
    }
    return true;
}

static bool is_state_letter(int byte)
{
    return byte >= 'A' && byte <= 'X';
}

/* The state that a tag stands for, or -1. A state past 24 takes a second letter from the source. */
static int read_state(source *in, int tag)
{
    if (tag == 'b' || tag == '.') {
        return 0;
    }
    if (tag >= 'p' && tag <= 'y' && is_state_letter(source_peek(in))) {
        return 24 * (tag - 'p' + 1) + source_take(in) - 'A' + 1;
    }
    if (tag == 'o' || tag == 'x' || tag == 'y') {
        return 1;
    }
    return is_state_letter(tag) ? tag - 'A' + 1 : -1;
}

typedef struct {
    int64_t x;
    int64_t y;
} cursor;

static bool refuse_character(life_reader *reader, phrase character)
{
    return source_fail(
        &reader->in, reader->why,
        "%s has no meaning in RLE; a pattern is RLE, plain text, Life 1.05 or 1.06, macrocell, .npy or a "
        "competition file",
        character.text);
}

static bool apply_run(life_reader *reader, cursor *at, int tag, int64_t length)
{
    source *const in = &reader->in;
    if (length == 0) {
        return source_fail(in, reader->why, "a run cannot have a length of 0");
    }
    if (tag == '$') {
        *at = (cursor){0, at->y + length};
        return true;
    }
    const int state = read_state(in, tag);
    if (state < 0) {
        return refuse_character(reader, phrase_of_character(&(char){(char)tag}, 1));
    }
    if (state > 0 && !life_reader_add_run(reader, (life_run){at->x, at->y, length, state})) {
        return false;
    }
    at->x += length;
    return true;
}

static bool is_blank(int byte)
{
    return byte == '\n' || byte == ' ' || byte == '\t';
}

/* Takes the next byte, unless it begins a character outside ASCII, which is left for a message. */
static int take_ascii(source *in)
{
    const int byte = source_peek(in);
    return byte < 0x80 ? source_take(in) : byte;
}

/* Without a header, a '$' or a '!', several lines of letters are more likely the rows of a drawing. */
static bool read_cells(life_reader *reader, bool has_header)
{
    source *const in = &reader->in;
    const int64_t stated_rows = reader->pattern->height;
    const int64_t first_line = in->line;
    int64_t last_line = first_line;
    cursor at = {0, 0};
    int64_t count = 0;
    bool counted = false; /* line breaks may fall inside a count, or after it */
    int byte = take_ascii(in);
    for (int before = ' '; byte != '!' && byte != SOURCE_END; before = byte, byte = take_ascii(in)) {
        if (byte >= 0x80) {
            return refuse_character(reader, source_name_next(in));
        }
        if (byte >= '0' && byte <= '9') {
            count = 10 * count + byte - '0';
            counted = true;
        } else if (byte == '#' && (is_blank(before) || before == '#')) {
            source_skip_line(in);
        } else if (!is_blank(byte)) {
            if (!apply_run(reader, &at, byte, counted ? count : 1)) {
                return false;
            }
            last_line = in->line;
            count = 0;
            counted = false;
        }
        if (count > LIFE_MAX_COORDINATE || at.x > LIFE_MAX_COORDINATE || at.y > LIFE_MAX_COORDINATE) {
            return life_reader_refuse_too_far(reader);
        }
    }
    if (!has_header && byte != '!' && at.y == 0 && last_line > first_line) {
        return fail(
            reader->why, FAIL_INVALID, NULL,
            "line %lld: as RLE these lines would be one row; draw rows with '.' and 'O', or end RLE with '!'",
            (long long)first_line);
    }
    const int64_t rows = at.y + (at.x > 0);
    if (byte != '!' && rows < stated_rows) {
        return source_fail(in, reader->why,
                           "the pattern ends with no '!' after %" PRId64 " of its %" PRId64
                           " rows; it seems cut short",
                           rows, stated_rows);
    }
    return !counted || source_fail(in, reader->why, "the pattern ends with a count; it seems cut short");
}

bool life_read_rle(life_reader *reader)
{
    bool has_header = false;
    return read_preamble(reader, &has_header) && read_cells(reader, has_header);
}
