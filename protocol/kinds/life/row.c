#include "protocol/kinds/life/row.h"

#include <inttypes.h>
#include <string.h>

static int64_t take_all(source *in, int byte)
{
    int64_t count = 0;
    for (; source_peek(in) == byte; count++) {
        source_take(in);
    }
    return count;
}

static bool is_live_symbol(const life_symbols *symbols, int byte)
{
    return symbols->dead == '0' ? byte == '1' : byte > 0 && strchr("OoX*#", byte) != NULL;
}

bool life_read_row(life_reader *reader, int64_t left, int64_t y, life_symbols *symbols, int64_t *length)
{
    source *const in = &reader->in;
    if (symbols->dead == 0) {
        symbols->dead = source_peek(in) == '0' || source_peek(in) == '1' ? '0' : '.';
    }
    int64_t x = take_all(in, symbols->dead);
    for (int next = source_peek(in); is_live_symbol(symbols, next); next = source_peek(in)) {
        if (symbols->live != 0 && symbols->live != next) {
            return source_fail(in, reader->why, "column %" PRId64 " has '%c', but live cells here are '%c'",
                               x + 1, next, symbols->live);
        }
        symbols->live = next;
        const int64_t run = take_all(in, next);
        if (!life_reader_add_run(reader, (life_run){left + x, y, run, 1})) {
            return false;
        }
        x += run + take_all(in, symbols->dead);
    }
    *length = x;
    if (life_at_line_end(in)) {
        return true;
    }

    const phrase next = source_name_next(in);
    source_skip_blanks(in);
    return life_at_line_end(in) ||
           source_fail(in, reader->why,
                       "column %" PRId64
                       " has %s; rows hold '.' for a dead cell and one of 'O', 'o', 'X', '*' "
                       "and '#' for a live one, or else '0' and '1'",
                       x + 1, next.text);
}

bool life_at_comment(source *in, bool before_rows)
{
    if (!before_rows || source_peek(in) != '#') {
        return source_peek(in) == '!';
    }
    source_line line;
    source_peek_line(in, &line);
    return life_is_hash_comment(line.text);
}
