/* Plain text (.cells): rows of dead and live cells, and comments. */
#include "protocol/kinds/life/formats.h"
#include "protocol/kinds/life/row.h"

bool life_read_plain_text(life_reader *reader)
{
    source *const in = &reader->in;
    life_pattern *const pattern = reader->pattern;
    life_symbols symbols = {0};
    int64_t first_indent = 0;
    for (int64_t y = 0; source_peek(in) != SOURCE_END; source_skip_line(in)) {
        const int64_t indent = source_skip_blanks(in);
        if (life_at_line_end(in)) {
            y += y > 0;
            continue;
        }
        if (life_at_comment(in, y == 0)) {
            continue;
        }
        if (y == 0) {
            first_indent = indent;
        } else if (indent != first_indent) {
            return source_fail(
                in, reader->why,
                "this row is indented unlike the first, so its blanks may be cells; write dead cells as '.'");
        }
        int64_t length = 0;
        if (!life_read_row(reader, 0, y, &symbols, &length)) {
            return false;
        }
        pattern->width = length > pattern->width ? length : pattern->width;
        pattern->height = ++y;
    }
    return true;
}
