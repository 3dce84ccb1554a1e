/* Life 1.05, whose blocks of rows each follow a position, and Life 1.06, a list of cells. */
#include "protocol/base/text.h"
#include "protocol/kinds/life/formats.h"
#include "protocol/kinds/life/row.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    int64_t x;
    int64_t y;
} position;

static bool read_position(const char *text, position *found)
{
    const char *rest = life_read_coordinate(text, &found->x);
    if (rest == NULL || !isblank((unsigned char)rest[-1])) {
        return false;
    }
    rest = life_read_coordinate(rest, &found->y);
    return rest != NULL && *rest == '\0';
}

static bool refuse_hashes(life_reader *reader)
{
    return source_fail(&reader->in, reader->why, "a row of Life 1.05 has '*' for a live cell, not '#'");
}

/* "#N" alone means Conway's rule. With words after it, it is a name, as in RLE. "#P" alone moves nothing. */
static bool read_directive(life_reader *reader, const char *line, position *next_row)
{
    const int letter =
        isalpha((unsigned char)line[1]) && !isalpha((unsigned char)line[2]) ? toupper(line[1]) : 0;
    if (line[1] != '\0' && text_has_only(line, "#.*") && strpbrk(line, ".*") != NULL) {
        return refuse_hashes(reader);
    }
    if (letter == 'N' && line[2] == '\0') {
        life_reader_set_rule(reader, "B3/S23");
    } else if (letter == 'R') {
        life_reader_set_rule(reader, line + 2);
    } else if (letter == 'P' && line[2] != '\0') {
        return read_position(line + 2, next_row) ||
               life_reader_refuse_line(reader, "a block's position must be like \"#P -4 1\"");
    }
    return true;
}

static bool read_line(life_reader *reader, position *next_row)
{
    source *const in = &reader->in;
    const int first = source_peek(in);
    if (first == '.' || first == '*' || first == 'O') {
        life_symbols symbols = {.dead = '.'};
        int64_t length = 0;
        return life_read_row(reader, next_row->x, next_row->y++, &symbols, &length) &&
               (symbols.live != '#' || refuse_hashes(reader));
    }
    source_line line;
    source_peek_line(in, &line);
    if (first == '#') {
        return read_directive(reader, line.text, next_row);
    }
    position cell;
    if (!read_position(line.text, &cell)) {
        return life_reader_refuse_line(
            reader, "a line must be a row of '.' and '*' (Life 1.05), or a cell's x and y, as in "
                    "\"3 -1\" (Life 1.06)");
    }
    return life_reader_add_run(reader, (life_run){cell.x, cell.y, 1, 1});
}

bool life_read_life105(life_reader *reader)
{
    position next_row = {0, 0};
    for (; source_skip_to_text(&reader->in); source_skip_line(&reader->in)) {
        if (!read_line(reader, &next_row)) {
            return false;
        }
    }
    life_reader_fit_box(reader);
    return true;
}
